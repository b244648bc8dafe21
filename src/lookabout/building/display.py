"""What visitors are shown besides photos: which columns, and the page's name and colour."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PIL import ImageColor

from lookabout.errors import LookaboutError
from lookabout.photos.columns import is_public
from lookabout.store.settings import Appearance, Columns
from lookabout.store.tables import changing, reading

_LONGEST_NAME = 200


def set_public(folder: Path, shown: Sequence[str], hidden: Sequence[str]) -> None:
    """Names are case-folded."""
    if always := [name for name in hidden if is_public(name, ())]:
        raise LookaboutError(f"visitors always see a column called {always[0]}; rename it")
    with reading(folder) as tables:  # A read-only replica may be started with the same options.
        public = set(tables.setting(Columns).public)
    if public.issuperset(shown) and public.isdisjoint(hidden):
        return
    with changing(folder) as tables:
        columns = tables.setting(Columns)
        tables.put_setting(replace(columns, public=sorted({*columns.public, *shown} - {*hidden})))


def set_appearance(folder: Path, name: str | None, colour: str | None) -> None:
    """None keeps what there is."""
    if name is not None and not 0 < len(name.strip()) <= _LONGEST_NAME:
        raise LookaboutError(f"a name has 1 to {_LONGEST_NAME} characters")
    if re.search("[\\ud800-\\udfff]", name or ""):
        raise LookaboutError("the name is not UTF-8; type it again")
    with reading(folder) as tables:
        old = tables.setting(Appearance)
    try:
        text = re.sub("^(?=[0-9a-fA-F]{6}$)", "#", (colour or old.colour).strip())
        rgb = bytes(ImageColor.getrgb(text)[:3])
    except ValueError:
        raise LookaboutError(f"{colour!r} is no colour; write it like #0b6bcb or teal") from None
    if (new := Appearance((name or old.name).strip(), f"#{rgb.hex()}")) != old:
        with changing(folder) as tables:
            tables.put_setting(new)
