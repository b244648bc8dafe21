"""The rows of a CSV file or a workbook."""

import csv
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from lookabout.errors import SourceError
from lookabout.photos.sources.table import HEADER_WITHIN_ROWS, MAX_ROWS, find_header, photos_of_rows
from lookabout.types import Photo

MAX_WORKBOOK_BYTES = 200_000_000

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


def read_workbook(table: Path) -> list[Photo]:
    """The one visible sheet that lists photos."""
    import python_calamine as calamine

    if table.stat().st_size > MAX_WORKBOOK_BYTES:
        limit = f"{MAX_WORKBOOK_BYTES // 10**6} MB"
        raise SourceError(f"{table} is larger than the limit of {limit}; save it as CSV")
    try:
        with calamine.CalamineWorkbook.from_path(table) as book:
            texts = {
                sheet.name: _cells(book.get_sheet_by_name(sheet.name, load_merged_cells=True))
                for sheet in book.sheets_metadata
                if sheet.visible == calamine.SheetVisibleEnum.Visible
                and sheet.typ == calamine.SheetTypeEnum.WorkSheet
            }
    except calamine.CalamineError as error:
        raise SourceError(f"{table} is not a readable workbook: {error}") from error
    listing = [name for name, rows in texts.items() if find_header(rows)[0]]
    if len(listing) > 1:
        names = ", ".join(listing)
        raise SourceError(f"{table} lists photos on several sheets ({names}); keep them on one")
    return photos_of_rows(table, texts[listing[0]] if listing else [])


def _cells(sheet: Any) -> list[list[str]]:
    """A cell that is merged down several rows holds for each of them."""
    rows = [list(map(as_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def as_text(value: object) -> str:
    """A workbook holds room 12 as 12.0."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
