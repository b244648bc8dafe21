"""The commands that search: for single photos, and along a walk."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import lookabout
from lookabout.cli.options import IndexFolder, Json
from lookabout.cli.terminal import print_json, progress_bars, say, warn
from lookabout.errors import PhotoError


def locate(
    index: IndexFolder,
    photos: Annotated[list[Path], typer.Argument(metavar="PHOTO...", help="Each is one search.")],
    near: Annotated[str | None, typer.Option(metavar="LAT,LON", help="A GPS fix.")] = None,
    accuracy: Annotated[float | None, typer.Option(help="The fix's 95% radius, in metres.")] = None,
    bits: Annotated[int | None, typer.Option(help="Search from a packet of this size.")] = None,
    context: Annotated[str | None, typer.Option(help="The category that it is in.")] = None,
    export: Annotated[Path | None, typer.Option(help="Write a .csv or .geojson too.")] = None,
    json: Json = False,
) -> None:
    """Say where photos were taken, or what they show."""
    from lookabout.cli import answer_files
    from lookabout.search.inputs import parsed_fix

    position, near_m = (None, None) if near is None else parsed_fix(near)
    accuracy = near_m if accuracy is None else accuracy
    opened = lookabout.open(index)
    if export:
        answer_files.check_name(export, opened, is_walk=False)
    rows = []
    for photo in photos:
        session = opened.session(position, accuracy, bits, context=context, candidates=10)
        try:
            answer = session.look(photo)
        except PhotoError as error:
            warn(f"lookabout: {error}")
            continue
        rows.append(answer_files.row_of_photo(str(photo), answer))
        advice = None if answer.found else session.advice()
        if json:
            print_json({"photo": str(photo), **asdict(answer), "advice": advice and asdict(advice)})
        else:
            say(f"{photo}: {summary(answer)}")
            for line in _details(answer):
                say(f"  {line}")
            if advice:
                say(f"  {advice.text}")
    if export:
        answer_files.write_rows(export, rows, opened)
    if len(rows) < len(photos):
        raise typer.Exit(1)


def track(
    index: IndexFolder,
    source: Annotated[
        Path, typer.Argument(metavar="VIDEO|FOLDER", help="A video, a folder of photos or a table.")
    ],
    export: Annotated[
        list[Path] | None,
        typer.Option(help="Write a .gpx, .geojson, .csv or a map as .html. It may be repeated."),
    ] = None,
    every: Annotated[float, typer.Option(metavar="S", help="Seconds between frames.")] = 1.0,
    json: Json = False,
) -> None:
    """Place every photo or frame of a walk or a drive, without its GPS."""
    from lookabout.cli import answer_files
    from lookabout.photos.sources.sequences import pictures_of

    opened = lookabout.open(index)
    for path in export or ():
        answer_files.check_name(path, opened, is_walk=True)
    walk, rows = pictures_of(source, every), []
    with progress_bars() as progress:
        # A damaged video ends before its last name.
        for name, time, answer in zip(
            walk.names, walk.times, opened.track(walk.pictures), strict=False
        ):
            rows.append(answer_files.row_of_walk(name, answer, time))
            progress("Placing", len(rows), len(walk.names))
            if json:
                print_json({"photo": name, **asdict(answer)})
            elif not export:
                where = _standing(answer) or summary(answer)
                say(f"{name}: {where if answer.found else 'not found'}")
    if missing := len(walk.names) - len(rows):
        warn(f"lookabout: {source} is damaged: its last {missing} pictures cannot be read")
    for path in export or ():
        answer_files.write_rows(path, rows, opened)
    if not json:
        say(answer_files.walk_summary(rows))


def _details(answer: "lookabout.Answer") -> Iterator[str]:
    if answer.found and (standing := _standing(answer)):
        yield f"taken {standing}"
    for thing in answer.objects if len(answer.objects) > 1 else ():
        corners = " ".join(f"{x:.0%},{y:.0%}" for x, y in thing.outline or ())
        yield f"in view: {thing.label}, with corners at {corners}"


def _standing(answer: "lookabout.Answer") -> str | None:
    if not (position := answer.position):
        return None
    facing = "" if position.heading is None else f", facing {position.heading:.0f}°"
    return f"within {position.radius_m:g} m of {_place(position)}{facing}"


def _place(place: "lookabout.Candidate | lookabout.Position") -> str | None:
    if place.x is not None:
        return f"x {place.x:g}, y {place.y:g}" + (f", floor {place.floor}" if place.floor else "")
    return None if place.lat is None else f"{place.lat:.6f},{place.lon:.6f}"


def summary(answer: "lookabout.Answer") -> str:
    if not answer.candidates:
        return "not found"
    best = answer.candidates[0]
    place = filter(None, (best.label, _place(best)))
    notes = [best.path, f"{answer.confidence:.0%} sure"]
    if answer.bytes_sent:
        notes.append(f"{answer.bytes_sent} bytes sent")
    verdict = "found" if answer.found else "not found; best guess"
    return f"{verdict} {' at '.join(place)} ({', '.join(notes)})"
