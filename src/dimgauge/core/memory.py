"""Refusing a job that cannot fit in memory, before it starts."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from dimgauge.core.errors import InputError


@cache
def memory_limit() -> float:
    """Bytes of memory in this machine or container; infinite where the system does not say."""
    limit = float("inf")
    with suppress(AttributeError, ValueError):
        limit = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(OSError, ValueError):
        limit = min(limit, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return limit


def require_memory(cells: float, job: str, remedy: str) -> None:
    """Refuse `job` if `cells` float64 values do not fit."""
    if 8 * cells > memory_limit():
        raise InputError(
            f"{job} needs about {8 * cells / 1e9:,.0f} GB of memory, and this machine has "
            f"{memory_limit() / 1e9:,.0f} GB; {remedy}"
        )
