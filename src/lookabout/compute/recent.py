"""A small cache whose values are made by the caller, inside whatever transaction it has."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

Value = TypeVar("Value")


class Recent:
    """The values that were last asked for, up to a total size of `most`. Threads may share it."""

    def __init__(self, most: int, size_of: Callable[[Any], int] = lambda _: 1) -> None:
        self._room, self._size_of = most, size_of
        self._values: OrderedDict[Hashable, Any] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                return cast(Value, self._values[key])
        value = make()
        with self._lock:
            if key not in self._values:  # Another thread may have made it too.
                self._values[key] = value
                self._room -= self._size_of(value)
            while self._room < 0:
                self._room += self._size_of(self._values.popitem(last=False)[1])
        return value
