"""What a change did, or is about to do."""

from dataclasses import dataclass
from typing import Literal

from lookabout.types import Photo


@dataclass(frozen=True)
class Step:
    """One photo's part in a change. `what` names the facts that differ, "file" or "picture"."""

    action: Literal["add", "change", "remove"]
    path: str
    what: tuple[str, ...] = ()


@dataclass(frozen=True)
class Report:
    added: int
    unchanged: int
    skipped: tuple[Photo, ...]
    changed: int = 0
    removed: int = 0
    steps: tuple[Step, ...] = ()  # of an add or a sync
    refitted: bool = False  # because the collection had outgrown its model
