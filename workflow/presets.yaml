# Defaults that depend on the preset. A system's own settings override them.
quick:
  frames: 1200
  subsets: 3
  random_mappings: 1000
  annealing: {runs: 8, steps: 1000}
  surrogate: {networks: [embedding], labels: 2000, epochs: 30, members: 4, paper_epochs: 10}
  explore: {evaluations: 2400, final_ln_f: 1.0e-3, sweeps: 10000}
  landscape: {steps: 100}
standard:
  frames: 2000
  subsets: 20
  random_mappings: 4000
  annealing: {runs: 48, steps: 5000}
  surrogate: {networks: [embedding], labels: 16000, epochs: 50, members: 4, paper_epochs: 20}
  explore: {evaluations: 9600, final_ln_f: 1.0e-5, sweeps: 50000}
  landscape: {steps: 800}
paper:
  frames: 10000
  subsets: 1
  random_mappings: 500
  annealing: {runs: 48, steps: 20000, blocks: false}
  surrogate: {networks: [embedding, paper], labels: 500, epochs: 300, members: 16, paper_epochs: 10000}
  explore: {evaluations: 9600, final_ln_f: 1.0e-6, sweeps: 1000000}
  landscape: {steps: 3000}
