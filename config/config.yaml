# Every key is explained in docs/configuration.md. Paths are relative to the working directory.
preset: quick # quick, standard or paper

systems:
  chignolin:
    topology: config/example/chignolin.pdb
    trajectories: config/example/run*.xtc # a run per file; write [[a.xtc, b.xtc]] for one run in parts
    temperature: 340 # K

    # energies: {files: [e.txt], unit: kJ/mol}   # default: recomputed for the protein alone
    # start: 10 ns                               # drop equilibration
    # selection: resid 2-9                       # the atoms that a mapping may keep
    # sites: 10                                  # default: one per residue
    # scan: [5, 20]                              # further sizes
    # compare: {mine: name CB}                   # beside the built-in calpha and backbone
    # landscape: {lag: 0.1 ns}                   # or false; default: a lag from implied timescales

# cluster: {account: my-project, partition: cpu, gpu_partition: gpu, gpus: true}
