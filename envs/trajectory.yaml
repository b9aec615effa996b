channels:
  - conda-forge
dependencies:
  - python=3.11
  - numpy=2.4
  - mdanalysis=2.10
  - openmm=8.6
  - pyedr=0.8
  - scipy=1.17
