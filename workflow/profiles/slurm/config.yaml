# The account and partitions go under `cluster:` in the workflow's config.
executor: slurm
jobs: 200
cores: 1000
local-cores: 2
retries: 2
latency-wait: 60
rerun-incomplete: true
# sacct hangs without an accounting database, and squeue works everywhere.
slurm-status-command: squeue
