"""Describing photos on a Dask cluster."""

import operator
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from lookabout.compute.parallel import Mapper, in_parallel, results_in_order
from lookabout.errors import LookaboutError

_CONNECT_TIMEOUT_S = 30
_TASKS_PER_THREAD = 8


@contextmanager
def mapper(scheduler: str | None, source: str) -> Iterator[Mapper]:
    """Threads here, or the workers of `scheduler`, which must see `source` at the same path."""
    if scheduler is None:
        yield in_parallel
        return
    try:
        import distributed
    except ImportError as error:
        raise LookaboutError("a scheduler needs Dask: install lookabout[cluster]") from error
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
        client.wait_for_workers(1, timeout=_CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise LookaboutError(f"no Dask workers answer at {scheduler}: {error}") from error

    def on_workers(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        # A task's result, unlike scattered data, is made again if its worker dies.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            sent_once = client.submit(operator.itemgetter(0), [function], pure=False)
        futures = (client.submit(operator.call, sent_once, item, pure=False) for item in items)
        try:
            yield from results_in_order(
                futures, _TASKS_PER_THREAD * sum(client.nthreads().values())
            )
        except distributed.KilledWorker as error:
            raise LookaboutError("workers keep dying; run the command again to resume") from error

    with client:
        path = os.path.realpath(source)
        for worker, is_there in client.run(os.path.exists, path).items():
            if not is_there:
                raise LookaboutError(f"the worker {worker} cannot see {path}; mount it there too")
        yield on_workers
