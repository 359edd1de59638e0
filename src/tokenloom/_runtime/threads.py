"""How many threads a call may use, unless the user says."""

import math
import os
from collections.abc import Iterator


def default_threads() -> int:
    """TOKENLOOM_THREADS; or else the processors that this process may use, within its CPU quota."""
    if stated := os.environ.get("TOKENLOOM_THREADS", "").strip():
        if not (stated.isascii() and stated.isdecimal() and 0 < float(stated) < 2**31):
            raise ValueError(
                f"TOKENLOOM_THREADS={stated!r:.60} is not a number of threads; unset it, or set it "
                "to 1 or more"
            )
        return int(stated)
    has_affinity = hasattr(os, "sched_getaffinity")
    processors = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return min([processors, *cgroup_quotas()])


def cgroup_quotas(root: str = "") -> Iterator[int]:
    """The CPU quotas of this process's control group and of those above it, in whole processors.

    A container may see its own group as the top one, under the name that it has outside. So a
    group whose files are missing is passed over.
    """
    for line in _read(f"{root}/proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            mount, files = "", ["cpu.max"]  # Version 2.
        elif "cpu" in controllers.split(","):
            mount, files = "/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        names = group.rstrip("/").split("/")
        for depth in range(len(names), 0, -1):
            folder = f"{root}/sys/fs/cgroup{mount}{'/'.join(names[:depth])}"
            match " ".join(_read(f"{folder}/{file}") for file in files).split():
                case [quota, period] if quota.isdecimal():  # Otherwise "max", or -1.
                    yield math.ceil(int(quota) / int(period))


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:  # noqa: PTH123 (importing pathlib takes milliseconds)
            return os.fsdecode(file.read())
    except OSError:
        return ""
