"""A real Slurm with one node. Its daemons listen on every address, so they get only a loopback."""

import os
import socket
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory

from tests.cluster.namespaces import namespace
from tests.support import TIME_OUT, run, started

_CONFIGURATION = """
ClusterName=memm
SlurmctldHost={node}(127.0.0.1)
NodeName={node} NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes={node} Default=YES
SlurmdParameters=config_overrides  # Four CPUs, whatever the machine has.
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
AuthInfo=socket={folder}/munge.socket
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
"""


@contextmanager
def slurm():
    """Yields a `run` for Slurm's commands."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        folder.chmod(0o755)  # As munged demands.
        node = socket.gethostname().split(".")[0]
        (folder / "slurm.conf").write_text(_CONFIGURATION.format(node=node, folder=folder))
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))

        name = stack.enter_context(namespace())
        # Slurm resolves no address at all on a host that has only 127.0.0.1.
        run("ip", "-n", name, "address", "add", "127.0.0.2/8", "dev", "lo")
        inside, env = ("ip", "netns", "exec", name), {"SLURM_CONF": folder / "slurm.conf"}

        def daemon(*command):
            stack.enter_context(started(*inside, *command, env=env, stdout=DEVNULL, stderr=None))

        def client(*command, **options):
            return run(*inside, *command, env=env, **options)

        files = (f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed"))
        daemon("munged", "--foreground", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists)
        daemon("slurmctld", "-D")
        daemon("slurmd", "-D")
        wait_until(lambda: client("sinfo", "-ho", "%t", status=None).stdout == "idle\n")
        yield client


def wait_until(condition):
    deadline = time.monotonic() + TIME_OUT / 2
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
