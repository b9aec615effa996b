channels:
  - conda-forge
dependencies:
  - python=3.13
  - numpy=2.4
  - numba=0.68
  - platformdirs=4.13
  - psutil=7.2
  - pytorch=2.10=cuda*
  - pytorch_geometric=2.7
  - scipy=1.17
