"""What researchers take to other tools: the signatures command, and the pairs of locate."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import lookabout
from lookabout.cli.options import IndexFolder, Seconds
from lookabout.cli.terminal import progress_bars, say
from lookabout.errors import LookaboutError

if TYPE_CHECKING:
    from lookabout.cli.query_photos import QueryPhotos
    from lookabout.reports.pairs import PairList

_PHOTOS_AT_ONCE = 4096


def signatures(
    index: IndexFolder,
    file: Annotated[Path, typer.Argument(metavar="FILE.npz", help="The archive to write.")],
    queries: Annotated[
        list[Path] | None,
        typer.Option(metavar="PHOTO|FOLDER", help="Describe these too. It may be repeated."),
    ] = None,
    every: Seconds = 1.0,
) -> None:
    """Write the vectors that the index searches by, for NumPy."""
    from lookabout.cli.query_photos import QueryPhotos
    from lookabout.search.signature_file import QuerySignature, check_name, write_signatures

    check_name(file)
    opened, photos = lookabout.open(index), QueryPhotos(queries or (), every)
    described = []
    with progress_bars() as progress:
        for name, shot in photos.described(opened):
            described.append(QuerySignature.of(name, shot))
            progress("Describing", len(described), len(photos.names))
    with opened.reading() as snapshot:
        views = write_signatures(snapshot, file, described)
    say(f"Wrote {file}. Views: {views:,}." + f" Queries: {len(described):,}." * bool(queries))
    if not photos.are_all_read:
        raise typer.Exit(1)


def begin_pairs(
    file: Path, index: "lookabout.Index", photos: "QueryPhotos", root: Path | None
) -> "PairList":
    from lookabout.cli.query_photos import check_not_among
    from lookabout.reports.page import check_writable
    from lookabout.reports.pairs import PairList

    # In "--pairs *.jpg", the first photo would be written over.
    if file.suffix.lower() != ".txt":
        raise LookaboutError(f"cannot write {file}: name a .txt for the pairs")
    check_writable(file)
    check_not_among(file, photos.given)
    if photos.videos:
        raise _frames_error(str(photos.videos[0]))
    return PairList(photos.names, _files_of(index), root)


def _files_of(index: "lookabout.Index") -> dict[int, str]:
    """The index knows each file with its links resolved, but an image folder may be all links."""
    files = {}
    with index.reading() as snapshot:
        rows = snapshot.tables.photos
        ids = rows.ids()
        for start in range(0, len(ids), _PHOTOS_AT_ONCE):
            for number, file in rows.files("id", ids[start : start + _PHOTOS_AT_ONCE]).items():
                given, real = file.photo.path, file.absolute_path
                if file.photo.frame_s is not None:
                    raise _frames_error(given)
                is_there = given == real or os.path.realpath(given) == real
                files[number] = given if is_there else real
    return files


def _frames_error(name: str) -> LookaboutError:
    return LookaboutError(f"pairs name photo files, but {name} is video; save its frames as photos")
