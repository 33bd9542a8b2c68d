#!/usr/bin/env bash
# Runs scenario.py under a real systemd, which sees only a root, a network and a cgroup of its own.
# Needs root, and Debian's systemd and python3-venv. `make test-systemd` calls it.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

build_root() {
    local root=$1/root
    mkdir "$root"
    mount -t tmpfs -o mode=755 tmpfs "$root"
    cd "$root"
    mkdir -p usr opt/stationd opt/test out proc sys dev run tmp var/tmp var/lib root old \
        etc/systemd/system/stationd@.service.d
    chmod 1777 tmp var/tmp
    ln -s usr/bin usr/sbin usr/lib usr/lib64 .
    mount --bind -o ro /usr usr
    mount --bind -o ro "$1/venv" opt/stationd
    mount --bind -o ro "$here" opt/test
    mount --bind "$1/out" out
    mount -t proc proc proc
    mount --bind -o ro proc/sys proc/sys
    mount -t sysfs -o ro sysfs sys
    mount -t cgroup2 cgroup2 sys/fs/cgroup
    mount -t tmpfs -o mode=755 tmpfs run
    mount -t tmpfs -o mode=755 tmpfs dev
    mkdir dev/pts dev/shm
    mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
    ln -s pts/ptmx dev/ptmx
    cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom dev/

    echo 'root:x:0:0::/root:/bin/sh' >etc/passwd
    echo 'root:x:0:' >etc/group
    cp -L /etc/os-release /etc/ld.so.cache etc/
    systemd-id128 new >etc/machine-id
    cd etc/systemd/system
    for target in sysinit basic shutdown multi-user network-online; do
        printf '[Unit]\nDefaultDependencies=no\n' >"$target.target"
    done
    # There is no journald here.
    printf '[Service]\nStandardOutput=append:/out/daemon.log\n' >stationd@.service.d/log.conf
    cat >test.service <<UNIT
[Unit]
SuccessAction=exit-force
FailureAction=exit-force
[Service]
Type=oneshot
TimeoutStartSec=10min
StandardOutput=append:/out/scenario.log
ExecStart=/opt/stationd/bin/python -u /opt/test/scenario.py
UNIT
    cd "$root"
}

if [ "${1:-}" = inside ]; then
    build_root "$2"
    pivot_root . old
    cd /
    umount --lazy /old
    mount --make-rshared /
    exec setpriv --bounding-set=-sys_boot,-sys_module,-sys_time,-sys_rawio \
        env -i container=test SYSTEMD_GENERATOR_PATH= SYSTEMD_ENVIRONMENT_GENERATOR_PATH= \
        SYSTEMD_UNIT_PATH=/etc/systemd/system \
        /usr/lib/systemd/systemd --system --unit=test.service --log-target=null
fi

scratch=$(mktemp -d)
cgroup=$(findmnt -n -t cgroup2 -o TARGET | head -1)/stationd-test-$$
trap 'find "$cgroup" -depth -type d -delete; rm -rf --one-file-system "$scratch"' EXIT
mkdir "$cgroup" "$scratch/out"
/usr/bin/python3 -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet -c "$here/../../constraints.txt" "$here/../..[pylabrobot]"
(
    echo "$BASHPID" >"$cgroup/cgroup.procs"
    exec setsid --wait unshare --pid --fork --kill-child --mount --propagation private \
        --cgroup --net --uts --ipc bash "$here/boot.sh" inside "$scratch" </dev/null
) || true
cat "$scratch/out/scenario.log"
grep -qx passed "$scratch/out/scenario.log" || { cat "$scratch/out/daemon.log"; exit 1; }
