"""Rows that Dask's workers read and summarise where they lie."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

from dimgauge.core.errors import InputError
from dimgauge.core.progress import advance
from dimgauge.core.source import Block, Source, Summary

FAN_IN = 4
HEAVY_BYTES = 1 << 21
CONNECT_SECONDS = 10


@dataclass(frozen=True)
class DaskSource(Source):
    """A source whose parts, tuples that may hold delayed values, are read on workers.

    Without a `client` they go to Dask's current scheduler.
    """

    client: Any = None

    def __getstate__(self) -> dict[str, Any]:
        """Work that is sent to a worker often holds its table, and must not take every part along."""
        return vars(self) | {"parts": (), "client": None}

    def fold(self, summarise: Callable[[Block], Summary]) -> Summary:
        read = self.read
        return added_on_workers(lambda part: reduce(add, map(summarise, read(part))), self.parts, self.client)

    def blocks(self) -> Iterator[Block]:
        """The rows themselves, brought here a part at a time."""
        read = self.read
        for part in self.parts:
            for block in added_on_workers(lambda part: list(read(part)), [part], self.client):
                yield block
                advance(block.span.stop / max(self.rows, 1))


def added_on_workers(
    work: Callable[[Any], Summary], items: Sequence[tuple[Any, ...]], client: Any
) -> Summary:
    """`work` on each item, added in order as a tree, so that no machine receives more than a few results."""
    import cloudpickle
    import dask
    from threadpoolctl import threadpool_limits

    # Heavy work, such as holds a weight for each row, is sent once to each worker and not with each task.
    job = dask.delayed(work, traverse=False) if len(cloudpickle.dumps(work)) > HEAVY_BYTES else work
    # A delayed value inside a tuple would make Dask walk its whole graph once for each item.
    level = [dask.delayed(_attempt)(job, *item) for item in items]
    while len(level) > 1:
        level = [dask.delayed(_total)(*level[at : at + FAN_IN]) for at in range(0, len(level), FAN_IN)]
    # Fused with the task that makes them, rows cannot be moved to another worker to be summarised.
    # BLAS is held to one thread, since Dask's own threads already fill the cores.
    with dask.config.set({"optimization.fuse.delayed": True}), threadpool_limits(1, "blas"):
        total: Summary = level[0].compute(scheduler=client and client.get)
    if isinstance(total, InputError):
        raise total
    return total


def connect(scheduler: Any) -> Any:
    """A client of the scheduler at this address. A client, or None, is returned as it is."""
    if scheduler is None or hasattr(scheduler, "gather"):
        return scheduler
    try:
        from distributed import Client
    except ImportError:
        raise InputError('scheduler needs Dask; install it with: pip install ".[dask]" in a clone') from None
    try:
        return _Connection(Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False))
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {scheduler} ({error}); give the address that "
            "`dask scheduler` prints, such as tcp://host:8786"
        ) from None


class _Connection:
    """A client of our own, which is closed once no source uses it."""

    def __init__(self, client: Any) -> None:
        self.get = client.get
        weakref.finalize(self, client.close)


def _attempt(work: Callable[[Any], Any], *item: Any) -> Any:
    """Bad input comes back as a value. A worker would log it as a failure, even a mere missing cell."""
    try:
        return work(item)
    except InputError as error:
        return error


def _total(*summaries: Any) -> Any:
    errors = [summary for summary in summaries if isinstance(summary, InputError)]
    return errors[0] if errors else reduce(add, summaries)
