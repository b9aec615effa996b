channels:
  - conda-forge
dependencies:
  - python=3.11
  - numpy=2.4
  - deeptime=0.4.5
  - numba=0.68
  - platformdirs=4.13
  - psutil=7.2
  - pytorch=2.13=cuda*
  - pytorch_geometric=2.7
