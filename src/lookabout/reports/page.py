"""Writing a page from a template."""

import base64
from collections.abc import Sequence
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


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    plots: list[str] = field(default_factory=list)  # data URLs
    tables: list[Table] = field(default_factory=list)
    pictures: list[tuple[list[str], str]] = field(default_factory=list)  # data URLs, and a caption


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def check_writable(path: Path) -> None:
    """Before the long work, not after it."""
    if path.is_dir() or not path.parent.is_dir():
        raise LookaboutError(f"cannot write {path}: give a file name in a folder that exists")


def write_page(path: Path, template: str, **values: Any) -> None:
    write_text(path, _TEMPLATES.get_template(template).render(values))


def write_text(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8", errors="replace", newline="")
    except OSError as error:
        raise LookaboutError(f"cannot write {path}: {error.strerror}") from error
