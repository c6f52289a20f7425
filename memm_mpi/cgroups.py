"""The limits that containers and schedulers set on Linux, which `nproc` and `free` do not show.

A process is bound by its own control group and by each one above it. Version 1 has a tree of
groups for each controller, and version 2 one tree for all.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIP = Path("/proc/self/cgroup")
_MOUNT = Path("/sys/fs/cgroup")

# A group's device and inode. Its path would not do: each container sees its own group as the root.
GroupId = tuple[int, int]


def cpu_quotas() -> dict[GroupId, float]:
    """The cores' worth of time that each group allows to all of its processes together."""
    quotas = {}
    for folder, version in _groups("cpu"):
        names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if version == 1 else ["cpu.max"]
        with suppress(OSError, ValueError):  # No file, or "max": no limit at this level.
            fields = [field for name in names for field in (folder / name).read_text().split()]
            quota, period = map(int, fields)
            if quota > 0:  # Version 1 writes -1 for no limit.
                status = folder.stat()
                quotas[status.st_dev, status.st_ino] = quota / period
    return quotas


def free_memory() -> Iterator[int]:
    """The bytes left under each group's limit."""
    for folder, version in _groups("memory"):
        limit = "memory.limit_in_bytes" if version == 1 else "memory.max"
        held = "total_rss" if version == 1 else "anon"
        with suppress(OSError, ValueError, KeyError):  # There is no limit at this level.
            usage = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            yield int((folder / limit).read_text()) - int(usage[held])


def _groups(controller: str) -> Iterator[tuple[Path, int]]:
    """The folder and version of each group in which `controller` may limit this process."""
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers:
                tree, version = _MOUNT, 2
            elif controller in controllers.split(","):
                tree, version = _MOUNT / controller, 1
            else:
                continue
            own = Path(path).relative_to("/")
            for group in (own, *own.parents):
                yield tree / group, version
