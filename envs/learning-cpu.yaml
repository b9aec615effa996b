channels:
  - conda-forge
dependencies:
  - python=3.11
  - numpy=2.4
  - mdtraj=1.11
  - numba=0.68
  - platformdirs=4.13
  - psutil=7.2
  - pytorch=2.13=cpu*
  - pytorch_geometric=2.7
  - scipy=1.17
