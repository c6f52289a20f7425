"""A cluster on one Linux machine: each host is a network namespace. Needs root and iproute2.

with cluster(3, rate="1gbit") as hosts:
    subprocess.run([*hosts.mpirun(3), "memm-mpi", "doctor"], env=os.environ | hosts.environment)
    print(hosts.bytes_sent())
"""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

_NETWORK = "10.83.0"
_MPIRUN = Path(sys.executable).with_name("mpirun")

# What the launchers call in place of ssh. Like ssh, it leaves the environment behind.
_REMOTE_SHELL = """#!/bin/sh
while [ "${{1#-}}" != "$1" ]; do shift; done
host=$1
shift
exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME="$HOME" {enter} "$host" sh -c "$*"
"""
_ENTER = """#!/bin/sh
exec ip netns exec "$1" unshare --uts sh -ec \\
    'hostname "$1"; shift; mount --bind {hosts} /etc/hosts; exec "$@"' - "$@"
"""


@dataclass(frozen=True)
class Cluster:
    names: list[str]
    folder: Path

    @property
    def hostfile(self):
        return self.folder / "hostfile"

    @property
    def environment(self):
        """For MPICH and Open MPI alike: how to reach a host, and to talk over TCP alone."""
        remote_shell = str(self.folder / "remote-shell")
        return {
            "HYDRA_LAUNCHER": "rsh",
            "HYDRA_LAUNCHER_EXEC": remote_shell,
            "UCX_TLS": "tcp,self",  # Or MPICH finds that the hosts share memory.
            "UCX_NET_DEVICES": "eth0",
            "PRTE_MCA_plm_ssh_agent": remote_shell,
            "PRTE_MCA_rmaps_default_mapping_policy": "node:oversubscribe",
            "PRTE_MCA_hwloc_default_binding_policy": "none",  # Or all hosts pick the same core.
            "OMPI_MCA_pml": "ob1",
            "OMPI_MCA_btl": "self,tcp",
            "OMPI_MCA_btl_tcp_if_include": "eth0",
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        }

    def on_first_host(self, *command):
        return [str(part) for part in (self.folder / "enter", self.names[0], *command)]

    def mpirun(self, ranks=None, launcher=_MPIRUN):
        """A command line's start. Ranks go to the hosts in turn, by default one to each."""
        ranks = ranks or len(self.names)
        return self.on_first_host(launcher, "-hostfile", self.hostfile, "-n", ranks)

    def bytes_sent(self):
        """What each host has put on the wire so far."""
        links = (_run(f"ip -n {name} -json -stats link show eth0") for name in self.names)
        return [json.loads(link)[0]["stats64"]["tx"]["bytes"] for link in links]


@contextmanager
def cluster(count, rate=None):
    """`count` hosts on a switch. `rate`, such as "1gbit", limits what each can send."""
    with ExitStack() as stack:
        switch = stack.enter_context(namespace())
        _run(f"ip -n {switch} link add switch up type bridge")
        names = [stack.enter_context(namespace()) for _ in range(count)]
        addresses = ["127.0.0.1 localhost"]
        for number, name in enumerate(names, 1):
            port, address = f"port{number}", f"{_NETWORK}.{number}"
            _run(f"ip -n {name} link add eth0 up type veth peer name {port} netns {switch}")
            _run(f"ip -n {name} address add {address}/24 dev eth0")
            _run(f"ip -n {switch} link set {port} up master switch")
            if rate:
                _run(f"tc -n {name} qdisc add dev eth0 root tbf rate {rate} burst 256k limit 8m")
            addresses.append(f"{address} {name}")

        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "hosts").write_text("\n".join(addresses) + "\n")
        (folder / "hostfile").write_text("\n".join(names) + "\n")
        for name, script in [("enter", _ENTER), ("remote-shell", _REMOTE_SHELL)]:
            (folder / name).write_text(
                script.format(hosts=folder / "hosts", enter=folder / "enter")
            )
            (folder / name).chmod(0o755)
        yield Cluster(names, folder)


@contextmanager
def namespace():
    """A new namespace with only a loopback. What still runs in it at the end is killed."""
    name = f"memm-{secrets.token_hex(4)}"
    _run(f"ip netns add {name}")
    try:
        _run(f"ip -n {name} link set lo up")
        yield name
    finally:
        for pid in _run(f"ip netns pids {name}").split():
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        _run(f"ip netns delete {name}")


def _run(command):
    return subprocess.run(command.split(), check=True, stdout=subprocess.PIPE, text=True).stdout
