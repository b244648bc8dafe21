"""Working through many items: in batches, or in threads, since heavy libraries release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

from lookabout.types import Ints, Progress, no_progress

Item = TypeVar("Item")
Result = TypeVar("Result")


class Mapper(Protocol):
    """Like `map`, with results in order."""

    def __call__(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]: ...


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    pool = ThreadPoolExecutor(cores())
    try:
        yield from results_in_order((pool.submit(function, item) for item in items), 4 * cores())
    finally:
        pool.shutdown(cancel_futures=True)


def results_in_order(futures: Iterable[Any], most_waiting: int) -> Iterator[Any]:
    """Unlike an executor's own `map`, it draws on `futures` only as fast as results are used."""
    waiting: deque[Any] = deque()
    for future in futures:
        waiting.append(future)
        if len(waiting) > most_waiting:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def batches(
    items: Ints, size: int, stage: str = "", progress: Progress = no_progress
) -> Iterator[Ints]:
    for start in range(0, len(items), size):
        yield items[start : start + size]
        progress(stage, min(start + size, len(items)), len(items))
