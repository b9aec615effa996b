channels:
  - conda-forge
dependencies:
  - python=3.11
  - numpy=2.4
  - h5py=3.16
  - mdanalysis=2.10
  - mdtraj=1.11
  - numba=0.68
  - openmm=8.6
  - pandas=2.3
  - platformdirs=4.13
  - psutil=7.2
  - pyedr=0.8
  - pytables=3.11
  - scipy=1.17
