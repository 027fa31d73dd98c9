"""Keeping within memory, and refusing a job that cannot fit before it starts."""

import ctypes
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from dimgauge.core.errors import InputError

CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# The rest is left to the caller's data, the interpreter and other programs.
USABLE_SHARE = 0.75


@cache
def memory_limit() -> float:
    """Bytes that one job may take in this machine or container; infinite where the system does not say."""
    limits = [float("inf")]
    with suppress(AttributeError, ValueError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with suppress(ImportError):
        import resource

        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return USABLE_SHARE * min(limit for limit in limits if limit > 0)


def fits_in_memory(cells: float) -> bool:
    return 8 * cells <= memory_limit()


def require_memory(cells: float, job: str, remedy: str) -> None:
    """Refuse `job` if `cells` float64 values do not fit."""
    if not fits_in_memory(cells):
        raise InputError(
            f"{job} needs about {_size(8 * cells)} of memory, and {_size(memory_limit())} can be used here; "
            f"{remedy}"
        )


def release_freed_memory() -> None:
    """glibc keeps what a thread frees for that thread alone, so work that moves between threads piles up."""
    if sys.platform == "linux":
        with suppress(AttributeError):
            ctypes.CDLL(None).malloc_trim(0)


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
