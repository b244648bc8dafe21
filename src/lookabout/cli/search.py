"""The commands that search: for single photos, and along a walk."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

import lookabout
from lookabout.cli.options import Advisor, IndexFolder, Json, Seconds
from lookabout.cli.research import begin_pairs
from lookabout.cli.terminal import print_json, progress_bars, say, warn
from lookabout.errors import LookaboutError

_USUAL_CANDIDATES = 10


def locate(
    index: IndexFolder,
    photos: Annotated[
        list[Path],
        typer.Argument(metavar="PHOTO...", help="Or folders, tables and videos of them."),
    ],
    near: Annotated[str | None, typer.Option(metavar="LAT,LON", help="A GPS fix.")] = None,
    accuracy: Annotated[float | None, typer.Option(help="The fix's 95% radius, in metres.")] = None,
    bits: Annotated[int | None, typer.Option(help="Search from a packet of this size.")] = None,
    context: Annotated[str | None, typer.Option(help="The category that it is in.")] = None,
    advisor: Advisor = "expected",
    top: Annotated[int | None, typer.Option(metavar="K", help="List the K best photos.")] = None,
    export: Annotated[Path | None, typer.Option(help="Write a .csv or .geojson too.")] = None,
    pairs: Annotated[
        Path | None, typer.Option(metavar="FILE.txt", help="Write pairs for hloc or COLMAP too.")
    ] = None,
    image_root: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Where the names in --pairs start.")
    ] = None,
    every: Seconds = 1.0,
    json: Json = False,
) -> None:
    """Say where photos were taken, or what they show. Each is one search."""
    # A look's products are small. More threads would only spin, and on a busy machine stall it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from lookabout.cli.query_photos import QueryPhotos, check_not_among
    from lookabout.engines.plain import expecting
    from lookabout.search.inputs import checked_hints, parsed_fix
    from lookabout.search.runners_up import with_runners_up

    if top is not None and top < 1:
        raise LookaboutError(f"--top must be 1 or more, not {top}")
    if image_root and not pairs:
        raise LookaboutError("--image-root is for --pairs; give that too")
    position, near_m = (None, None) if near is None else parsed_fix(near)
    accuracy = near_m if accuracy is None else accuracy
    hints = checked_hints(position, accuracy, context)
    opened, queries = lookabout.open(index), QueryPhotos(photos, every)
    if export:
        from lookabout.cli import answer_files

        answer_files.check_name(export, opened, is_walk=False)
        check_not_among(export, photos)
    paired = begin_pairs(pairs, opened, queries, image_root) if pairs else None
    count = top or _USUAL_CANDIDATES
    # One more for pairs, since a photo that the index has finds itself.
    asked = count + bool(pairs)
    rows, lengths = [], []
    for name, shot in queries.described(opened):
        session = opened.session(
            position, accuracy, bits, context=context, advisor=advisor, candidates=asked
        )
        with expecting(len(queries.names)):
            answer = ranked = session.look(shot)
        # A packet's ranking must not gain from the whole photo.
        if (top or pairs) and bits is None:
            with opened.reading() as snapshot:
                ranked = with_runners_up(snapshot, answer, shot, hints, asked)
        lengths.append(len(ranked.candidates))
        if paired is not None:
            paired.add(name, (one.photo_id for one in ranked.candidates), count)
        answer = replace(answer, candidates=(ranked if top else answer).candidates[:count])
        if export and top:
            rows += answer_files.ranked_rows(name, answer)
        elif export:
            rows.append(answer_files.row_of_photo(name, answer))
        _show(name, answer, None if answer.found else session.advice(), bool(top), json)
    if export:
        answer_files.write_rows(export, rows, opened)
    if top or pairs:
        _warn_of_short_lists(lengths, min(count, opened.info().photos))
    if pairs and paired is not None:
        paired.write(pairs)
        warn(f"Wrote {pairs}. Pairs: {len(paired):,}. Image folder: {paired.root}")
    if not queries.are_all_read:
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
    every: Seconds = 1.0,
    json: Json = False,
) -> None:
    """Place every photo or frame of a walk or a drive, without its GPS."""
    from lookabout.cli import answer_files
    from lookabout.cli.query_photos import check_not_among, damage_of
    from lookabout.photos.sources.sequences import pictures_of

    opened = lookabout.open(index)
    for path in export or ():
        answer_files.check_name(path, opened, is_walk=True)
        check_not_among(path, [source])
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
        warn(f"lookabout: {damage_of(source, missing)}")
    for path in export or ():
        answer_files.write_rows(path, rows, opened)
    if not json:
        say(answer_files.walk_summary(rows))


def _show(
    name: str,
    answer: "lookabout.Answer",
    advice: "lookabout.Advice | None",
    is_ranked: bool,
    json: bool,
) -> None:
    if json:
        print_json({"photo": name, **asdict(answer), "advice": advice and asdict(advice)})
        return
    say(f"{name}: {summary(answer)}")
    for line in _details(answer):
        say(f"  {line}")
    if advice:
        say(f"  {advice.text}")
    for rank, one in enumerate(answer.candidates if is_ranked else (), start=1):
        say(f"  {rank}. {_subject(one)} ({one.path}, score {one.score:.3f})")


def _warn_of_short_lists(lengths: Sequence[int], count: int) -> None:
    if short := [length for length in lengths if length < count]:
        warn(
            f"lookabout: {len(short):,} of {len(lengths):,} photos have fewer than {count:,} "
            f"candidates, the least {min(short):,}: their search reached no more"
        )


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


def _subject(candidate: "lookabout.Candidate") -> str:
    return " at ".join(filter(None, (candidate.label, _place(candidate))))


def summary(answer: "lookabout.Answer") -> str:
    if not answer.candidates:
        return "not found"
    best = answer.candidates[0]
    notes = [best.path, f"{answer.confidence:.0%} sure"]
    if answer.bytes_sent:
        notes.append(f"{answer.bytes_sent} bytes sent")
    verdict = "found" if answer.found else "not found; best guess"
    return f"{verdict} {_subject(best)} ({', '.join(notes)})"
