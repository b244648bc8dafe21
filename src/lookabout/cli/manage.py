"""Commands that make an index, and keep it in step with its photos."""

from typing import TYPE_CHECKING, Annotated

import typer

import lookabout
from lookabout.cli.options import (
    CODEC,
    ENGINE,
    QUALITY,
    IndexFolder,
    Json,
    Model,
    Public,
    Radius,
    Scheduler,
    Source,
    Words,
)
from lookabout.cli.reading import Reading, with_reading
from lookabout.cli.summaries import count, show_info, show_plan, show_report, warn_of_unknown
from lookabout.cli.terminal import print_json, print_table, progress_bars, say, warn

if TYPE_CHECKING:
    from lookabout.types import Photo


@with_reading
def build(
    source: Source,
    index: IndexFolder,
    engine: Annotated[str, ENGINE] = "auto",
    quality: Annotated[str, QUALITY] = "standard",
    codec: Annotated[str, CODEC] = "anchors",
    words: Words = None,
    model: Model = None,
    radius: Radius = None,
    public: Public = None,
    scheduler: Scheduler = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an index. Its uploads stay.")
    ] = False,
    json: Json = False,
    *,
    reading: Reading,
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
            radius_m=radius,
            quality=quality,
            public=public or (),
            **reading,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
        )
    warn_of_unknown(built.info(), public)
    if built.report:
        show_report(built, built.report, json)


@with_reading
def scan(source: Source, json: Json = False, *, reading: Reading) -> None:
    """Show what build would read. Builds nothing."""
    from lookabout.photos.sources.summary import summary_of

    with progress_bars() as progress:
        photos = lookabout.scan(source, progress, **reading)
    if json:
        for photo in photos:
            fields = {name: value for name, value in vars(photo).items() if name != "row"}
            print_json(fields | {"panorama": photo.panorama is not None})
    else:
        _print_photos(photos)
    for line in summary_of(photos):
        (warn if json else say)(line)


def _print_photos(photos: "list[Photo]") -> None:
    on_plan = any(photo.x is not None for photo in photos)

    def cells(photo: "Photo") -> tuple[object, ...]:
        on_earth = _rounded(photo.lat, 6), _rounded(photo.lon, 6)
        place = (photo.x, photo.y, photo.floor) if on_plan else on_earth
        heading = _rounded(photo.heading, 1)
        return photo.path, *place, heading, photo.item, photo.panorama and "yes", photo.skipped

    axes = ("x", "y", "floor") if on_plan else ("lat", "lon")
    print_table(("path", *axes, "heading", "label", "panorama", "skipped"), map(cells, photos))


@with_reading
def add(
    index: IndexFolder,
    source: Source,
    public: Public = None,
    scheduler: Scheduler = None,
    json: Json = False,
    *,
    reading: Reading,
) -> None:
    """Add photos to an index, and update those that it has."""
    opened = lookabout.open(index)
    with progress_bars() as progress:
        report = opened.add(
            source, **reading, public=public or (), scheduler=scheduler, progress=progress
        )
    warn_of_unknown(opened.info(), public)
    show_report(opened, report, json)


@with_reading
def sync(
    index: IndexFolder,
    source: Source,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would do.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Even if most photos are gone.")] = False,
    public: Public = None,
    scheduler: Scheduler = None,
    json: Json = False,
    *,
    reading: Reading,
) -> None:
    """Make an index agree with its source: add, change and remove."""
    opened = lookabout.open(index)
    with progress_bars() as progress:
        report = opened.sync(
            source,
            **reading,
            public=public or (),
            dry_run=dry_run,
            force=force,
            announce=(lambda planned: None) if json else show_plan,
            scheduler=scheduler,
            progress=progress,
        )
    if dry_run and not json:
        say("Nothing was changed.")
        return
    warn_of_unknown(opened.info(), public)
    show_report(opened, report, json, with_steps=True)


def remove(
    index: IndexFolder,
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="As locate prints them.")],
    json: Json = False,
) -> None:
    """Remove photos from an index. Their files are left alone, and uploads go to its bin."""
    opened = lookabout.open(index)
    in_bin = len(opened.bin())
    removed = opened.remove(paths)
    if json:
        print_json({"removed": removed})
        return
    say(f"Removed {count(removed, 'photo')}.")
    if binned := len(opened.bin()) - in_bin:
        say(f"{count(binned, 'upload')} went to the bin; 'lookabout bin' restores or purges.")


def refit(
    index: IndexFolder,
    engine: Annotated[str | None, ENGINE] = None,
    quality: Annotated[str | None, QUALITY] = None,
    codec: Annotated[str | None, CODEC] = None,
    words: Words = None,
    model: Model = None,
    radius: Radius = None,
    json: Json = False,
) -> None:
    """Fit a new model to the photos now in an index."""
    opened = lookabout.open(index)
    with progress_bars() as progress:
        opened.refit(
            engine=engine,
            codec=codec,
            words=_parsed(words),
            model=model,
            radius_m=radius,
            quality=quality,
            progress=progress,
        )
    show_info(opened.info(), json)


def _parsed(words: str | None) -> "lookabout.WordsOptions | None":
    return lookabout.WordsOptions.parse(words) if words else None


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)
