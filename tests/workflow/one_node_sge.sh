#!/usr/bin/env bash
# one_node_sge.sh STATE COMMAND...: run a command against a private one-node Grid Engine.
# It runs in new namespaces, so it has only loopback, leaves /var unchanged, and leaks no processes.
set -euo pipefail
if [[ $$ != 1 ]]; then
    for program in sge_qmaster sge_execd qconf csh ip unshare; do
        command -v "$program" >/dev/null || {
            echo "$program is missing; CONTRIBUTING.md says what to install" >&2
            exit 1
        }
    done
    exec unshare --net --mount --uts --pid --kill-child --mount-proc bash "$0" "$@"
fi
state="$1"
shift

hostname node
ip link set lo up
printf '127.0.0.1 localhost\n127.0.0.2 node\n' >"$state/hosts"
mount --bind "$state/hosts" /etc/hosts
ip address add 127.0.0.2/8 dev lo
ip route replace local 127.0.0.2 dev lo src 127.0.0.2 table local
export SGE_ROOT=/var/lib/gridengine SGE_CELL=default COUNTBRIDGE_SCHEDULER=sge # Slurm may be installed too
cp -a /var/spool/gridengine "$state/spool"
mount --bind "$state/spool" /var/spool/gridengine
cp -aL "$SGE_ROOT/default" "$state/cell"
mount --bind "$state/cell" "$SGE_ROOT/default"
echo node >"$SGE_ROOT/default/common/act_qmaster"
sge_qmaster
for _ in $(seq 30); do
    if qconf -sh >/dev/null 2>&1; then break; fi
    sleep 1
done

# edit OPTION SED-SCRIPT [NAME]: qconf opens an editor, and ignores a file with an unchanged mtime.
edit() {
    printf '#!/bin/sh\nsleep 1; sed -i -E "%s" "$1"\n' "$2" >"$state/editor"
    chmod +x "$state/editor"
    EDITOR="$state/editor" qconf "$1" "${@:3}" >/dev/null 2>&1
}
qconf -as node >/dev/null
edit -mconf 's/^(min_.id).*/\1 0/; s/^(load_report_time).*/\1 0:0:2/'
edit -msconf 's/^(schedule_interval).*/\1 0:0:1/; s/^(job_load_adjustments).*/\1 NONE/'
edit -ap 's/^(slots).*/\1 2/' smp
edit -aq 's/^(hostlist).*/\1 node/; s/^(slots).*/\1 2/; s/^(pe_list).*/\1 smp/
    s/^(load_thresholds).*/\1 NONE/; s,^(shell) .*,\1 /bin/csh,' test
sge_execd
"$@"
