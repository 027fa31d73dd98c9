"""Rows that Dask's workers read and summarise where they lie."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Any

from dimgauge.core.errors import InputError
from dimgauge.core.progress import advance
from dimgauge.core.source import Block, Source, Summary

FAN_IN = 4
CONNECT_SECONDS = 10


@dataclass(frozen=True)
class DaskSource(Source):
    """A source whose parts, which may hold delayed values, are read on workers.

    Without a `client` they go to Dask's current scheduler.
    """

    client: Any = None

    def _add_over_parts(self, work: Callable[[Any], Summary]) -> Summary:
        from dask import delayed

        level = _tasks(work, self.parts)
        while len(level) > 1:
            level = [delayed(_total)(*level[at : at + FAN_IN]) for at in range(0, len(level), FAN_IN)]
        total: Summary = _computed(level, self.client)[0]
        return total

    def blocks(self) -> Iterator[Block]:
        """The rows themselves, brought here a part at a time."""
        read = self.read
        for part in self.parts:
            for block in on_workers(lambda part: list(read(part)), [part], self.client)[0]:
                yield block
                advance(block.span.stop / max(self.rows, 1))


def on_workers(work: Callable[[Any], Any], items: Sequence[Any], client: Any) -> list[Any]:
    """`list(map(work, items))`."""
    return _computed(_tasks(work, items), client)


def connect(scheduler: Any) -> Any:
    """A client of the scheduler at this address. A client, or None, is returned as it is."""
    if scheduler is None or hasattr(scheduler, "gather"):
        return scheduler
    try:
        from distributed import Client
    except ImportError:
        raise InputError('scheduler needs Dask; install it with: pip install "dimgauge[dask]"') from None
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


def _tasks(work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    from dask import delayed

    # As a value in the graph, what `work` holds is sent once to each worker and not with each task.
    shared = delayed(partial(_attempt, work), traverse=False)
    return [delayed(_call)(shared, item) for item in items]


def _computed(tasks: list[Any], client: Any) -> list[Any]:
    import dask
    from threadpoolctl import threadpool_limits

    # Dask's own threads already fill the cores.
    with threadpool_limits(1, "blas"):
        results = list(dask.compute(*tasks, scheduler=client and client.get))
    for result in results:
        if isinstance(result, InputError):
            raise result
    return results


def _call(work: Callable[[Any], Any], item: Any) -> Any:
    return work(item)


def _attempt(work: Callable[[Any], Any], item: Any) -> Any:
    """Bad input comes back as a value. A worker would log it as a failure, even a mere missing cell."""
    try:
        return work(item)
    except InputError as error:
        return error


def _total(*summaries: Any) -> Any:
    errors = [summary for summary in summaries if isinstance(summary, InputError)]
    return errors[0] if errors else reduce(add, summaries)
