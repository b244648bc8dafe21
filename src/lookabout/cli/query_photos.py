"""The photos that a command line names: one by one, or as folders, tables and videos."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lookabout.cli.terminal import warn
from lookabout.errors import LookaboutError, PhotoError
from lookabout.index import Index
from lookabout.photos import video
from lookabout.photos.decoding import PhotoLike
from lookabout.photos.suffixes import is_photo
from lookabout.types import Shot


class QueryPhotos:
    """All are listed at once, so that an empty folder is an error before the first search."""

    def __init__(self, given: Sequence[Path], every_s: float) -> None:
        self.given = given
        self._sources = [(path, *_named_pictures(path, every_s)) for path in given]
        self.names = [name for _, names, _ in self._sources for name in names]
        self.videos = [path for path in given if _is_video(path)]
        self.are_all_read = True

    def described(self, index: Index) -> Iterator[tuple[str, Shot]]:
        """One that cannot be read is reported, and the others go on."""
        for path, names, pictures in self._sources:
            left = len(names)
            for name, picture in zip(names, pictures, strict=False):
                left -= 1
                try:
                    shot = index.describe(picture)
                except PhotoError as error:
                    self._report(str(error))
                else:
                    yield name, shot
            if left:
                self._report(damage_of(path, left))

    def _report(self, problem: str) -> None:
        warn(f"lookabout: {problem}")
        self.are_all_read = False


def check_not_among(output: Path, given: Sequence[Path]) -> None:
    if any(output.resolve() == path.resolve() for path in given):
        raise LookaboutError(f"cannot write {output}: it lists the photos; choose another name")


def damage_of(path: Path, missing: int) -> str:
    return f"{path} is damaged: its last {missing} pictures cannot be read"


def _named_pictures(path: Path, every_s: float) -> tuple[list[str], Iterator[PhotoLike]]:
    if path.is_dir() or not is_photo(path):
        from lookabout.photos.sources import is_listing, research, sequences

        if path.is_dir() or is_listing(path) or _is_video(path):
            listed = sequences.pictures_of(research.part_of(path, "queries"), every_s)
            return listed.names, listed.pictures
    return [str(path)], iter([path])


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in video.SUFFIXES and path.is_file()
