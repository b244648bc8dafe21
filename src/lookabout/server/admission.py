"""Sharing a worker's memory and cores between visitors' photos, so that none can stop the others.

A photo is charged for the bytes that have arrived, not for those that it promises. When room runs
out the largest gives way, and when a core comes free the smallest goes next. All of this runs on
the event loop.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import TypeVar

from fastapi import HTTPException

Result = TypeVar("Result")


def busy() -> HTTPException:
    return HTTPException(429, "the server is busy; try again", {"Retry-After": "1"})


@dataclass(eq=False)
class Guest:
    """One request's photo."""

    stay: asyncio.Timeout
    # One buffer that grew would leave ever larger holes in the heap.
    chunks: list[bytes] = field(default_factory=list)
    size_bytes: int = 0
    has_left: bool = False
    is_served: bool = False  # A thread has it, so it cannot be turned out.


class Room:
    def __init__(self, capacity_bytes: int) -> None:
        self._capacity_bytes = capacity_bytes
        self._guests: set[Guest] = set()
        self._held_bytes = 0

    @asynccontextmanager
    async def admit(self) -> AsyncIterator[Guest]:
        """The block ends with 429 if its photo has to give way."""
        guest = Guest(asyncio.timeout(None))
        self._guests.add(guest)
        try:
            async with guest.stay:
                yield guest
        except TimeoutError:
            raise busy() from None
        finally:
            self._release(guest)

    def take(self, guest: Guest, chunk: bytes) -> None:
        if guest in self._guests:
            guest.chunks.append(chunk)
            guest.size_bytes += len(chunk)
            self._held_bytes += len(chunk)
        self._make_room(guest)
        if guest not in self._guests:
            raise busy()

    @contextmanager
    def decoding(self, guest: Guest, spare_bytes: int) -> Iterator[None]:
        """A large photo needs the memory, so others have only `spare_bytes`. Then its file goes."""
        usual_bytes = self._capacity_bytes
        self._capacity_bytes = min(guest.size_bytes + spare_bytes, usual_bytes)
        self._make_room(guest)
        try:
            yield
        finally:
            self._capacity_bytes = usual_bytes
            self._held_bytes -= guest.size_bytes
            guest.size_bytes, guest.chunks = 0, []

    def _make_room(self, running: Guest) -> None:
        while self._held_bytes > self._capacity_bytes:
            if not (
                waiting := [one for one in self._guests if one.size_bytes and not one.is_served]
            ):
                return
            largest = max(waiting, key=lambda one: one.size_bytes)
            self._release(largest)
            if largest is not running:
                largest.stay.reschedule(-math.inf)

    def _release(self, guest: Guest) -> None:
        if guest in self._guests:
            self._guests.remove(guest)
            self._held_bytes -= guest.size_bytes
            guest.has_left, guest.chunks = True, []


class Lane:
    """Some threads, and a queue for them in order of size."""

    def __init__(self, threads: int, most_waiting: int) -> None:
        self._pool = ThreadPoolExecutor(threads)
        self._free_threads = threads
        self._most_waiting = most_waiting
        self._waiting: dict[Guest, asyncio.Event] = {}

    async def run(
        self,
        guest: Guest,
        work: Callable[[bytes], Result],
        during: AbstractContextManager[None] | None = None,
    ) -> Result:
        """`work` is given the guest's photo. `during` is entered when its turn has come."""
        if len(self._waiting) >= self._most_waiting:
            raise busy()
        turn = self._waiting[guest] = asyncio.Event()
        try:
            self._call_next()
            await turn.wait()
            guest.chunks = [b"".join(guest.chunks)]
            with during or nullcontext():
                return await asyncio.wrap_future(self._pool.submit(work, guest.chunks[0]))
        finally:
            self._waiting.pop(guest, None)
            self._free_threads += guest.is_served
            guest.is_served = False
            self._call_next()

    def _call_next(self) -> None:
        if self._free_threads and (ready := [one for one in self._waiting if not one.has_left]):
            guest = min(ready, key=lambda one: one.size_bytes)
            guest.is_served = True
            self._free_threads -= 1
            self._waiting.pop(guest).set()
