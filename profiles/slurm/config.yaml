# ./run --workflow-profile slurm. docs/clusters.md says what to adapt.
executor: slurm
jobs: 100
local-cores: 4
# The most threads of one job. With `all`, that would be the login node's core count.
cores: 1024
# A training goes on from its checkpoint. SLURM restarts a pre-empted one, and Snakemake others.
slurm-requeue: true
retries: 3
keep-going: true
latency-wait: 60
rerun-incomplete: true
nolock: true
quiet: [rules, host]
# Local rules have filled the caches, so compute nodes need no network.
precommand: export HF_HUB_OFFLINE=1
seconds-between-status-checks: 5
