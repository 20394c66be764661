#!/usr/bin/env bash
# one_node_slurm.sh STATE COMMAND...: run a command against a private one-node Slurm.
# It runs in new namespaces, so it has only loopback, leaves /etc unchanged, and leaks no processes.
set -euo pipefail
if [[ $$ != 1 ]]; then
    for program in slurmctld slurmd munged ip unshare; do
        command -v "$program" >/dev/null || {
            echo "$program is missing: apt-get install slurm-wlm munge iproute2" >&2
            exit 1
        }
    done
    exec unshare --net --mount --uts --pid --kill-child --mount-proc bash "$0" "$@"
fi
state="$1"
shift

hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, getaddrinfo sees no IPv4
mount -t tmpfs tmpfs /etc/slurm   # the plugin strips SLURM_CONF
mount -t tmpfs tmpfs /run
mkdir -p /run/munge "$state"/{controller,node}

cat >/etc/slurm/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldLogFile=$state/controller.log
SlurmdLogFile=$state/node.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
AccountingStorageType=accounting_storage/none
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
JobAcctGatherParams=OverMemoryKill
EnforcePartLimits=ALL
KillWait=5
MinJobAge=3600
ReturnToService=2
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=16000
PartitionName=test Nodes=localhost Default=YES MaxTime=INFINITE State=UP
CONF

(umask 077 && head -c 128 /dev/urandom >"$state/munge.key")
munged --force --key-file "$state/munge.key" --log-file "$state/munge.log" \
    --seed-file "$state/munge.seed"
slurmctld
slurmd
for _ in $(seq 60); do
    if [[ $(sinfo --noheader --format %t 2>/dev/null) == idle ]]; then
        "$@"
        exit
    fi
    sleep 1
done
echo "Slurm did not start" >&2
tail -n 20 "$state"/*.log >&2
exit 1
