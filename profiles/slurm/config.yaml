# ./run --profile profiles/slurm
default-resources:
  # The two lines to edit. Left out, the cluster's defaults apply.
  # slurm_account: my_account
  # slurm_partition: my_partition
  mem_mb: 1000

# Set this to a node's cores. Native training asks for that many, and no job asks for more.
max-threads: 16
set-threads:
  fit_exact: 32
  train_svd: 8
  count: 4
  count_shard: 4

executor: slurm
jobs: 100
local-cores: 1
retries: 2 # each asks for more memory and time
latency-wait: 60
slurm-status-command: squeue # works without accounting too
# Polls come up to 180 s apart. If squeue forgets jobs within three times this, sacct is asked.
slurm-init-seconds-before-status-checks: 70
