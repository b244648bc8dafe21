"""What the tables' readers share: lists as one parameter, and damage as a clear error."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from lookabout.errors import DamagedError
from lookabout.types import Ints

LISTED = "(SELECT value FROM json_each(?))"


def select(
    connection: sqlite3.Connection, query: str, column: str, values: Any, order: str
) -> sqlite3.Cursor:
    """The rows whose `column` has one of the `values`, or all rows for None."""
    if values is None:
        return connection.execute(f"{query} ORDER BY {order}")
    return connection.execute(
        f"{query} WHERE {column} IN {LISTED} ORDER BY {order}", (as_json(values),)
    )


def as_json(values: Iterable[Any]) -> str:
    return json.dumps(values.tolist() if isinstance(values, np.ndarray) else list(values))


def numbers(rows: Iterable[Sequence[int]]) -> Ints:
    with parsing("ids"):
        return np.fromiter((row[0] for row in rows), np.int64)


def damaged(part: str) -> DamagedError:
    return DamagedError(f"the index is damaged in its {part}; restore it or build it again")


@contextmanager
def parsing(part: str) -> Iterator[None]:
    """SQLite checks a page's structure, but not the values in it."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise damaged(part) from error
