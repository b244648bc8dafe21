"""The rows of a CSV file."""

import csv
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from lookabout.errors import SourceError
from lookabout.photos.sources.table import HEADER_WITHIN_ROWS, MAX_ROWS, find_header, photos_of_rows
from lookabout.types import Photo

_SEPARATORS = ",;\t|"


def read_csv(table: Path) -> list[Photo]:
    def rows(separator: str) -> Iterator[list[str]]:
        with table.open(encoding="utf-8-sig", newline="") as file:
            yield from csv.reader(file, delimiter=separator, skipinitialspace=True)

    def known_columns(separator: str) -> int:
        return find_header(list(islice(rows(separator), HEADER_WITHIN_ROWS)))[0]

    with table.open("rb") as file:
        lines = sum(block.count(b"\n") for block in iter(partial(file.read, 1 << 20), b""))
    if lines > MAX_ROWS:
        raise SourceError(f"{table} has more than the limit of {MAX_ROWS:,} rows; split it")
    try:
        return photos_of_rows(table, list(rows(max(_SEPARATORS, key=known_columns))))
    except UnicodeDecodeError as error:
        raise SourceError(f"{table} is not UTF-8 text; save it as 'CSV UTF-8'") from error
    except csv.Error as error:
        raise SourceError(f"{table} is not a readable table: {error}") from error
