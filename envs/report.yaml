channels:
  - conda-forge
dependencies:
  - python=3.11
  - numpy=2.4
  - jinja2=3.1
  - matplotlib-base=3.11
  - pandas=2.3
  - pip
  - pip:
      - chemiscope==1.1.0 # for its copy of 3Dmol.js; not on conda-forge
