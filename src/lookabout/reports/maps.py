"""A page with a map, in one file that fetches nothing."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lookabout.reports.page import data_url, write_page

_WEB = Path(__file__).parents[1] / "web"
_STYLES = ("vendor/leaflet.css", "map.css")


def write_map_page(
    path: Path, script: str, drawn: Sequence[Any], floors: Sequence[tuple[Any, bytes]], **page: Any
) -> None:
    """`script` names the module whose default class shows `drawn`, on the pictures of `floors`."""
    write_page(
        path,
        "map.html",
        script=f"{script}.js",
        drawn=drawn,
        floors=[asdict(one) | {"url": data_url("image/jpeg", jpeg)} for one, jpeg in floors],
        modules={f"{name}.js": _module(f"{name}.js") for name in ("dom", "map", script)},
        leaflet=data_url("text/javascript", (_WEB / "vendor" / "leaflet.js").read_bytes()),
        styles=[data_url("text/css", (_WEB / name).read_bytes()) for name in _STYLES],
        **page,
    )


def _module(name: str) -> str:
    """The operator's page draws with the same ones. Here an import map finds them by name."""
    return data_url("text/javascript", (_WEB / name).read_bytes().replace(b'from "./', b'from "'))
