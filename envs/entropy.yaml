channels:
  - conda-forge
dependencies:
  - python=3.11
  - numpy=2.4
  - numba=0.68
  - platformdirs=4.13
  - psutil=7.2
  - scipy=1.17
