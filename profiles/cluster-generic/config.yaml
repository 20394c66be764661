# ./run --profile profiles/cluster-generic
# Detects PBS, Torque, SGE or LSF automatically. Set COUNTBRIDGE_SCHEDULER to override.
default-resources:
  # Uncomment and edit these two lines, or leave them to use the cluster's defaults.
  # account: my_account
  # queue: my_queue
  mem_mb: 1000

# Set this to the number of cores per node. Native training requests that many; no job gets more.
max-threads: 16
set-threads:
  fit_exact: 32
  train_svd: 8
  count: 4
  count_shard: 4

executor: cluster-generic
jobs: 100
local-cores: 1
retries: 2 # each retry requests more memory and time
latency-wait: 60
max-status-checks-per-second: 4
cluster-generic-submit-cmd: submit.py
cluster-generic-status-cmd: status.py
cluster-generic-cancel-cmd: cancel.py
