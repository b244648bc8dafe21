"""Answers as a CSV table or as GeoJSON."""

import csv
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lookabout.errors import LookaboutError
from lookabout.types import Answer

_COLUMNS = ("photo", "found", "confidence", "lat", "lon", "heading", "label", "reference")
# A spreadsheet reads a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def check_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".geojson") or not path.parent.is_dir():
        raise LookaboutError(
            f"cannot write {path}: name a .csv or .geojson in a folder that exists"
        )


def write_answers(path: Path, answers: Sequence[tuple[str, Answer]]) -> None:
    """One row or feature for each (photo, answer), from its first candidate."""
    check_name(path)
    rows = [_row(photo, answer) for photo, answer in answers]
    try:
        if path.suffix.lower() == ".csv":
            _write_csv(path, rows)
        else:
            collection = {"type": "FeatureCollection", "features": list(map(_feature, rows))}
            path.write_text(json.dumps(collection), encoding="utf-8")
    except OSError as error:
        raise LookaboutError(f"cannot write {path}: {error.strerror}") from error


def _row(photo: str, answer: Answer) -> dict[str, Any]:
    row = dict.fromkeys(_COLUMNS)
    row |= {"photo": photo, "found": answer.found, "confidence": round(answer.confidence, 3)}
    for best in answer.candidates[:1]:
        row |= {"lat": best.lat, "lon": best.lon, "heading": best.heading}
        if best.x is not None:
            row |= {"x": best.x, "y": best.y, "floor": best.floor}
        row |= {"label": best.label, "reference": best.path}
        row |= {f"reference {name}" if name in row else name: v for name, v in best.extra.items()}
    return row


def _feature(row: dict[str, Any]) -> dict[str, Any]:
    point = {"type": "Point", "coordinates": [row["lon"], row["lat"]]}
    return {"type": "Feature", "geometry": None if row["lat"] is None else point, "properties": row}


def _write_csv(path: Path, rows: Sequence[dict[str, Any]]) -> None:
    names = list(dict.fromkeys([*_COLUMNS, *(name for row in rows for name in row)]))
    # Excel needs the byte order mark to read UTF-8. Quotes keep a semicolon from starting a cell.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        table = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        table.writerow(map(_as_text, names))
        table.writerows([_as_text(row.get(name)) for name in names] for row in rows)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
