# ./run --profile profiles/slurm
default-resources:
  # The two lines to edit. Left out, the cluster's defaults apply.
  # slurm_account: my_account
  # slurm_partition: my_partition
  mem_mb: 1000

# These steps can use many cores. No job asks for more than max-threads: set it to a node's cores.
max-threads: 16
set-threads:
  train_native_word2vec: 32
  train_glove: 32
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
