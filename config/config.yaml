# Every key is explained in docs/configuration.md. Paths are relative to the working directory.
preset: quick # quick, standard or paper

systems:
  chignolin:
    topology: config/example/chignolin.pdb
    trajectories: config/example/run*.xtc # a run per file; write [[a.xtc, b.xtc]] for one run in parts
    temperature: 340 # K

    # energies: {files: [e.txt], unit: kJ/mol}   # default: recomputed for the protein alone
    # observable: structure                      # or slow, or {files: COLVAR, columns: [d1]}
    # solute: protein or resname LIG             # default: the protein
    # start: 10 ns                               # drop equilibration
    # selection: resid 2-9                       # the atoms that a mapping may keep
    # sites: 10                                  # default: one per residue
    # scan: [5, 20]                              # further sizes
    # compare: {mine: name CB}                   # beside the built-in mappings
    # landscape: {lag: 0.1 ns}                   # or false; default: chosen from the data

# comparisons: {binding: [apo, holo]} # two of the systems above
# cluster: {account: my-project, partition: cpu, gpu_partition: gpu, gpus: true}
