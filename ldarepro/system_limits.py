"""The memory and CPUs that this process may use: the minimum that the machine, a container and a scheduler allow."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

CGROUP_MEMBERSHIP_FILE, CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


class MemoryController(NamedTuple):
    """The memory interface of one cgroup version. Docker, Kubernetes and SLURM all set their limits through cgroups."""

    limit_file: str
    usage_file: str
    page_cache_keys: tuple[str, str]  # in memory.stat; the page cache is reclaimable


MEMORY_CONTROLLERS = {
    2: MemoryController("memory.max", "memory.current", ("active_file", "inactive_file")),
    1: MemoryController("memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")),
}
# By cgroup version, the files that hold the CPU time allowed in each period, and then the period.
CPU_QUOTA_FILES = {2: ("cpu.max",), 1: ("cpu.cfs_quota_us", "cpu.cfs_period_us")}


def get_available_memory() -> int:
    """Return the number of bytes that this process can still allocate."""
    return max(0, min([psutil.virtual_memory().available, *_read_cgroup_headrooms(), *_read_ulimit_headroom()]))


def count_cpus() -> int:
    """Return the number of CPUs in the affinity mask, or the smallest cgroup quota rounded up if that is lower."""
    return min([os.process_cpu_count() or 1, *map(math.ceil, _read_cpu_quotas())])


def _list_cgroups(controller: str) -> Iterator[tuple[int, Path]]:
    """Yield the version and directory of this process's cgroup and of each ancestor, whose limits also apply."""
    for line in CGROUP_MEMBERSHIP_FILE.read_text().splitlines() if CGROUP_MEMBERSHIP_FILE.exists() else []:
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            version, mount = (1, CGROUP_ROOT / controller) if controllers else (2, CGROUP_ROOT)
            cgroup = Path(path.lstrip("/"))
            for ancestor in cgroup, *cgroup.parents:
                yield version, mount / ancestor


def _read_cpu_quotas() -> Iterator[float]:
    for version, directory in _list_cgroups("cpu"):
        with suppress(OSError, ValueError):  # The cgroup is not readable, or its quota is "max".
            text = " ".join((directory / name).read_text() for name in CPU_QUOTA_FILES[version])
            quota, period = map(int, text.split())
            if quota > 0:  # Version 1 writes -1 for no quota.
                yield quota / period


def _read_cgroup_headrooms() -> Iterator[int]:
    for version, directory in _list_cgroups("memory"):
        with suppress(OSError, ValueError):  # The cgroup is not readable, or its limit is "max".
            yield _read_headroom(directory, MEMORY_CONTROLLERS[version])


def _read_headroom(directory: Path, controller: MemoryController) -> int:
    limit = int((directory / controller.limit_file).read_text())
    usage = int((directory / controller.usage_file).read_text())
    statistics = dict(line.split() for line in (directory / "memory.stat").read_text().splitlines())
    return limit - usage + sum(int(statistics.get(key, 0)) for key in controller.page_cache_keys)


def _read_ulimit_headroom() -> Iterator[int]:
    """Yield the unused bytes of RLIMIT_AS, if it is set, as it is by Grid Engine and LSF."""
    if psutil.LINUX:
        process = psutil.Process()
        limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if limit != psutil.RLIM_INFINITY:
            yield limit - process.memory_info().vms
