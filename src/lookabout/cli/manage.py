"""Commands that make, change and show an index."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import lookabout
from lookabout.cli.options import (
    CODEC,
    ENGINE,
    ClockOffset,
    Every,
    IndexFolder,
    Json,
    Model,
    Scheduler,
    Source,
    Track,
    Words,
)
from lookabout.cli.terminal import print_json, print_table, progress_bars, say

if TYPE_CHECKING:
    from lookabout.building.intake import Report


def build(
    source: Source,
    index: IndexFolder,
    engine: Annotated[str, ENGINE] = "auto",
    codec: Annotated[str, CODEC] = "anchors",
    words: Words = None,
    model: Model = None,
    track: Track = None,
    every: Every = None,
    clock_offset: ClockOffset = None,
    scheduler: Scheduler = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an index.")] = False,
    json: Json = False,
) -> None:
    """Make an index of photos."""
    with progress_bars() as progress:
        built = lookabout.build(
            source,
            index,
            engine,
            codec=codec,
            words=_parsed(words),
            model=model,
            walk=_walk(track, every, clock_offset),
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
        )
    if built.report:
        show_report(built, built.report, json)


def scan(
    source: Source,
    track: Track = None,
    every: Every = None,
    clock_offset: ClockOffset = None,
    json: Json = False,
) -> None:
    """Show what build would read. Builds nothing."""
    with progress_bars() as progress:
        photos = lookabout.scan(source, progress, walk=_walk(track, every, clock_offset))
    if json:
        for photo in photos:
            print_json(vars(photo) | {"panorama": photo.panorama is not None})
        return
    print_table(
        ("path", "lat", "lon", "heading", "label", "panorama", "skipped"),
        (
            (
                *(p.path, _rounded(p.lat, 6), _rounded(p.lon, 6), _rounded(p.heading, 1)),
                *(p.label, p.panorama and "yes", p.skipped),
            )
            for p in photos
        ),
    )


def add(
    index: IndexFolder,
    source: Source,
    track: Track = None,
    every: Every = None,
    clock_offset: ClockOffset = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Add photos to an index."""
    opened = lookabout.open(index)
    with progress_bars() as progress:
        report = opened.add(
            source, walk=_walk(track, every, clock_offset), scheduler=scheduler, progress=progress
        )
    show_report(opened, report, json)


def remove(
    index: IndexFolder,
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="As locate prints them.")],
    json: Json = False,
) -> None:
    """Remove photos from an index. Their files are left alone."""
    removed = lookabout.open(index).remove(paths)
    print_json({"removed": removed}) if json else say(f"Removed {_count(removed, 'photo')}.")


def refit(
    index: IndexFolder,
    engine: Annotated[str | None, ENGINE] = None,
    codec: Annotated[str | None, CODEC] = None,
    words: Words = None,
    model: Model = None,
    json: Json = False,
) -> None:
    """Fit a new model to the photos now in an index."""
    with progress_bars() as progress:
        lookabout.open(index).refit(
            engine=engine, codec=codec, words=_parsed(words), model=model, progress=progress
        )
    info(index, json)


def info(index: IndexFolder, json: Json = False) -> None:
    """Show what an index holds."""
    facts = lookabout.open(index).info()
    if json:
        print_json(asdict(facts))
        return
    say(f"{_count(facts.photos, 'photo')}, {_count(facts.views, 'view')}")
    say(f"Engine: {facts.engine}, because {facts.engine_reason}")
    say(f"Model:  {facts.fingerprint}, with the {facts.codec} codec")
    say(f"Size:   {facts.size_bytes / 1e6:.1f} MB, format {facts.format_version}")
    if facts.refit_due:
        say(
            f"A refit is due: the model has not seen {_count(facts.views_added_since_fit, 'view')}."
        )


def export(
    index: IndexFolder, folder: Annotated[Path, typer.Argument(help="Where to write them.")]
) -> None:
    """Write the encoder and channel files from which a client makes packets."""
    lookabout.open(index).export(folder)
    say(f"Wrote the downlink to {folder}.")


def show_report(index: "lookabout.Index", report: "Report", json: bool) -> None:
    if json:
        skipped = [{"path": photo.path, "reason": photo.skipped} for photo in report.skipped]
        counts = {"added": report.added, "unchanged": report.unchanged, "skipped": skipped}
        print_json(asdict(index.info()) | counts)
        return
    say(f"Added {_count(report.added, 'photo')}.")
    if report.unchanged:
        say(f"{report.unchanged:,} already in the index.")
    reasons = Counter(str(photo.skipped).partition(":")[0] for photo in report.skipped)
    for reason, count in reasons.most_common():
        say(f"Skipped {count:,}: {reason}.")
    info(index.folder)


def _parsed(words: str | None) -> "lookabout.WordsOptions | None":
    return lookabout.WordsOptions.parse(words) if words else None


def _walk(
    track: Path | None, every_m: float | None, offset_s: float | None
) -> "lookabout.Walk | None":
    if (track, every_m, offset_s) == (None, None, None):
        return None
    return lookabout.Walk(track, lookabout.Walk.every_m if every_m is None else every_m, offset_s)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)
