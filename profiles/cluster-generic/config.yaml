# ./run --profile profiles/cluster-generic
# PBS, Torque, SGE or LSF, whichever is found. Set COUNTBRIDGE_SCHEDULER to choose.
default-resources:
  # The two lines to edit. Left out, the cluster's defaults apply.
  # account: my_account
  # queue: my_queue
  mem_mb: 1000

# Set this to a node's cores. Native training asks for that many, and no job asks for more.
max-threads: 16
set-threads:
  fit_exact: 32
  train_svd: 8
  count: 4
  count_shard: 4

executor: cluster-generic
jobs: 100
local-cores: 1
retries: 2 # each asks for more memory and time
latency-wait: 60
max-status-checks-per-second: 4
cluster-generic-submit-cmd: submit.py
cluster-generic-status-cmd: status.py
cluster-generic-cancel-cmd: cancel.py
