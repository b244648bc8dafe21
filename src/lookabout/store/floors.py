"""The rows of the `floors` table: a picture for any floor of a plan."""

import sqlite3
from dataclasses import astuple, dataclass

from lookabout.space.poses import floor_code


@dataclass(frozen=True)
class FloorPicture:
    """Where a floor's picture lies on the plan, in metres."""

    floor: str | None
    left_m: float
    bottom_m: float
    right_m: float
    top_m: float


class FloorRows:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute

    def all(self) -> list[FloorPicture]:
        query = "SELECT name, left_m, bottom_m, right_m, top_m FROM floors ORDER BY name"
        return [FloorPicture(*row) for row in self._run(query)]

    def jpeg(self, floor: str | None) -> bytes | None:
        row = self._run("SELECT jpeg FROM floors WHERE code = ?", (floor_code(floor),)).fetchone()
        return None if row is None else bytes(row[0])

    def put(self, picture: FloorPicture, jpeg: bytes) -> None:
        values = (floor_code(picture.floor), *astuple(picture), jpeg)
        self._run("REPLACE INTO floors VALUES (?, ?, ?, ?, ?, ?, ?)", values)

    def remove(self, floor: str | None) -> bool:
        return bool(self._run("DELETE FROM floors WHERE code = ?", (floor_code(floor),)).rowcount)
