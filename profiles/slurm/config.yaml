# ./run --profile profiles/slurm
default-resources:
  # Uncomment and edit these two lines, or leave them to use the cluster's defaults.
  # slurm_account: my_account
  # slurm_partition: my_partition
  mem_mb: 1000

# Set this to the number of cores per node. Native training requests that many; no job gets more.
max-threads: 16
set-threads:
  fit_exact: 32
  train_svd: 8
  count: 4
  count_shard: 4

executor: slurm
jobs: 100
local-cores: 1
retries: 2 # each retry requests more memory and time
latency-wait: 60
slurm-status-command: squeue # also works without Slurm accounting
# Status checks can be up to 180 s apart. The executor falls back to sacct if squeue forgets
# finished jobs in less than three times this value.
slurm-init-seconds-before-status-checks: 70
