"""The locate command."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import lookabout
from lookabout.cli.options import IndexFolder, Json
from lookabout.cli.terminal import print_json, say, warn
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
    if export:
        answer_files.check_name(export)
    opened = lookabout.open(index)
    answers = []
    for photo in photos:
        session = opened.session(position, accuracy, bits, context=context, candidates=10)
        try:
            answer = session.look(photo)
        except PhotoError as error:
            warn(f"lookabout: {error}")
            continue
        answers.append((str(photo), answer))
        advice = None if answer.found else session.advice()
        if json:
            print_json({"photo": str(photo), **asdict(answer), "advice": advice and asdict(advice)})
        else:
            say(f"{photo}: {summary(answer)}")
            if advice:
                say(f"  {advice.text}")
    if export:
        answer_files.write_answers(export, answers)
    if len(answers) < len(photos):
        raise typer.Exit(1)


def summary(answer: "lookabout.Answer") -> str:
    if not answer.candidates:
        return "not found"
    best = answer.candidates[0]
    place = [best.label] if best.label else []
    if best.lat is not None:
        place.append(f"{best.lat:.6f},{best.lon:.6f}")
    elif best.x is not None:
        place.append(
            f"x {best.x:g}, y {best.y:g}" + (f", floor {best.floor}" if best.floor else "")
        )
    notes = [best.path, f"{answer.confidence:.0%} sure"]
    if answer.bytes_sent:
        notes.append(f"{answer.bytes_sent} bytes sent")
    verdict = "found" if answer.found else "not found; best guess"
    return f"{verdict} {' at '.join(place)} ({', '.join(notes)})"
