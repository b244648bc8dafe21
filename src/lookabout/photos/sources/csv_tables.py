"""The rows of a CSV file."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from lookabout.errors import SourceError
from lookabout.photos.sources.column_names import HEADER_WITHIN_ROWS, find_header
from lookabout.photos.sources.table import MAX_ROWS, photos_of_rows
from lookabout.photos.suffixes import is_photo
from lookabout.types import Photo

_SEPARATORS = ",;\t|"
# Those that Excel writes and that can be told apart from a few letters, which Cyrillic's cannot.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"),
    *("cp932", "gb18030", "cp949", "big5hkscs"),
)
# What other code pages look like when they are read as Windows-1252.
_MISREAD = re.compile(
    r"[À-ÿ]{5}|\b[À-ÿ]{3,}\b|[ˆ‡†ƒ‰‹›]\w|[\wŽŸ][ˆ‡†ƒ‰‹›Ÿ]|[a-z][ŽŠŒ]|[³¹¿¯£¥±¾][a-zà-ÿ]{2}(?<!¿..)"  # noqa: RUF001
)
# A last line of our own. A quotation mark that is still open swallows it, and so is seen.
_END = "\ufffe"


def read_csv(table: Path, crs: str | None = None) -> list[Photo]:
    with table.open("rb") as file:
        lines = sum(block.count(b"\n") for block in iter(partial(file.read, 1 << 20), b""))
    if lines > MAX_ROWS:
        raise SourceError(f"{table} has more than the limit of {MAX_ROWS:,} rows; split it")
    text_lines = [*io.StringIO(_text_of(table), newline=""), _END]

    def rows(separator: str) -> Iterator[list[str]]:
        return csv.reader(text_lines, delimiter=separator, skipinitialspace=True)

    def known_columns(separator: str) -> int:
        return find_header(list(islice(rows(separator), HEADER_WITHIN_ROWS)))[0]

    try:
        separator = max(_SEPARATORS, key=known_columns)
        *listed, _ = _with_closed_quotes(text_lines, separator, table)
    except csv.Error as error:
        raise SourceError(f"{table} cannot be read; is a quotation mark open? {error}") from error
    # GIS programs save a table's coordinate system beside it.
    if not crs and (beside := table.with_suffix(".prj")).is_file():
        crs = _text_of(beside).strip()
    return photos_of_rows(table, listed, crs)


def _text_of(file: Path) -> str:
    import chardet

    data = file.read_bytes()
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)[
        "encoding"
    ]
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeError as error:
        raise SourceError(f"{file} is not readable text; save it as 'CSV UTF-8'") from error
    if encoding == "Windows-1252" and _MISREAD.search(text):
        raise SourceError(f"{file} does not say which alphabet it has; save it as 'CSV UTF-8'")
    return text.removeprefix("\ufeff")


def _with_closed_quotes(lines: Sequence[str], separator: str, table: Path) -> Iterator[list[str]]:
    rows, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for number, row in enumerate(rows, start=1):
        spanned, start = lines[start : rows.line_num], rows.line_num
        if len(spanned) > 1 and _has_open_quote(spanned, separator):
            raise SourceError(f"{table}, row {number}: a quotation mark is opened and not closed")
        yield row


def _has_open_quote(lines: Sequence[str], separator: str) -> bool:
    """A cell may span lines if it ends as it should, and they are not each a row with a photo."""
    try:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    rows = [line.strip().split(separator) for line in lines if line.strip()]
    columns = zip(*rows, strict=False) if len({*map(len, rows)}) == 1 < len(rows[0]) else ()
    return any(all(is_photo(Path(cell.strip(' "'))) for cell in column) for column in columns)
