"""Writing a page from a template. Every value goes through Jinja's escaping."""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2

from lookabout.errors import LookaboutError

# A title, a header and rows of cells.
Table = tuple[str, Sequence[str], Sequence[Sequence[object]]]

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("lookabout.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
# Neither a number with its unit nor a cell such as "97.4 (92-100)" may break across lines.
_MEASURE = re.compile(r"(\d[\d,.]{0,15} (?:m|bits|bytes)\b)")
_FIGURE = re.compile(r"[-+\d.,()%° ]+")
_TEMPLATES.filters["split_at_measures"] = lambda text: _MEASURE.split(str(text))
_TEMPLATES.tests["figure"] = lambda cell: bool(_FIGURE.fullmatch(str(cell)))


@dataclass(frozen=True)
class Picture:
    url: str  # a data URL
    text: str


@dataclass(frozen=True)
class Figure:
    """Pictures side by side, under one caption."""

    pictures: list[Picture]
    title: str
    text: str


@dataclass(frozen=True)
class Section:
    title: str
    text: str | list[str] = ""  # one paragraph, or several
    plots: list[Picture] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    folded: list[Table] = field(default_factory=list)  # long ones, which open on a tap
    terms: Mapping[str, str] = field(default_factory=dict)


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def check_writable(path: Path) -> None:
    """Before the long work, not after it."""
    if path.is_dir() or not path.parent.is_dir():
        raise LookaboutError(f"cannot write {path}: give a file name in a folder that exists")


def write_page(path: Path, template: str, **values: Any) -> None:
    write_text(path, _TEMPLATES.get_template(template).render(values))


def write_text(path: Path, text: str) -> None:
    with explained_writing(path):
        path.write_text(text, encoding="utf-8", errors="replace", newline="")


@contextmanager
def explained_writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LookaboutError(f"cannot write {path}: {error.strerror}") from error
