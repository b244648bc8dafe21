"""Query photos with their truth, described once however many methods look at them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from PIL import Image

from lookabout.building import intake
from lookabout.errors import PhotoError, SourceError
from lookabout.index import Index
from lookabout.photos import decoding, panoramas, sources, video
from lookabout.space import geo
from lookabout.space.answers import distance_table_m, same_answer
from lookabout.space.poses import Poses
from lookabout.types import Answer, Floats, Ints, Mask, Panorama, Photo, Pixels, Progress, Shot

GPS_NOISE_M = 50.0
GPS_ACCURACY_M = 122.0
QUERY_FOV_DEG = 55.0
VIEWS_PER_PANORAMA = 8


@dataclass(frozen=True)
class Query:
    """A plain photo, or one view of a panorama."""

    photo: Photo
    yaw_deg: float | None
    fix: tuple[float, float] | None  # the truth, with noise
    correct_ids: frozenset[int]

    @property
    def group(self) -> str:
        """Queries of one drive or one panorama fail together, so they are resampled together."""
        return self.photo.sequence or self.photo.path

    def is_answered_by(self, answer: Answer) -> bool:
        return bool(answer.candidates) and answer.candidates[0].photo_id in self.correct_ids


class QuerySet:
    def __init__(
        self,
        index: Index,
        source: Path,
        progress: Progress,
        most_photos: int | None = None,
        radius_m: float | None = None,
    ) -> None:
        self.index = index
        self.radius_m = radius_m or index.info().radius_m
        self.references = Poses.of_photos(index.photos().items())  # by rising id
        self.describe_times_s: list[float] = []
        self._described: dict[tuple[str, float | None], Shot] = {}
        self._panorama = lru_cache(maxsize=2)(_read_panorama)

        random = np.random.default_rng(0)
        self.queries: list[Query] = []
        photos = sources.scan(source, progress, role="queries")
        photos = photos[:: max(len(photos) // (most_photos or len(photos)), 1)]
        for done, photo in enumerate(photos):
            self.queries += self._queries_of(photo, random)
            progress("Describing queries", done + 1, len(photos))
        self.skipped = len({p.path for p in photos} - {q.photo.path for q in self.queries})
        if not any(query.correct_ids for query in self.queries):
            floor = ", on the same floor" if self.references.on_plan.any() else ""
            raise SourceError(
                f"no query in {source} has the label of a reference or, where it has no label, "
                f"is within {self.radius_m:g} m of one{floor}"
            )

    def poses_of(self, photo_ids: Sequence[int] | Ints) -> Poses:
        return self.references[np.searchsorted(self.references.photo, photo_ids)]

    def distances_m(self, query: Query, poses: Poses) -> Floats:
        """From where the query was taken. NaN for an unknown position or another floor."""
        return np.asarray(distance_table_m(_truth(query.photo), poses)[0])

    def is_judged_by_name(self, query: Query) -> bool:
        """Otherwise by distance."""
        has_items = (self.references.item >= 0).any()
        return bool(query.photo.item and (has_items or not query.photo.position))

    def pixels(
        self, query: Query, turned_deg: float = 0, side_px: int = decoding.WORKING_SIDE_PX
    ) -> Pixels:
        photo = query.photo
        if photo.panorama is None or query.yaw_deg is None:
            return decoding.read_pixels(video.picture(photo.path, photo.frame_s), side_px)
        whole = self._panorama(photo.path, photo.frame_s, photo.panorama)
        return panoramas.cut_view(whole, photo.panorama, query.yaw_deg + turned_deg, QUERY_FOV_DEG)

    def description(self, query: Query, turned_deg: float = 0) -> Shot:
        yaw_deg = None if query.yaw_deg is None else round(query.yaw_deg + turned_deg, 1) % 360
        key = (query.photo.path, yaw_deg)
        if key not in self._described:
            is_file = yaw_deg is None and query.photo.frame_s is None
            photo = key[0] if is_file else Image.fromarray(self.pixels(query, turned_deg))
            started = time.perf_counter()
            shot = self.index.describe(photo)
            self.describe_times_s.append(time.perf_counter() - started)
            # Pixels are read anew if they are wanted again: all of them would fill the memory.
            self._described[key] = replace(shot, read=partial(self.pixels, query, turned_deg))
        return self._described[key]

    def _queries_of(self, photo: Photo, random: np.random.Generator) -> list[Query]:
        if photo.skipped:
            intake.skip(photo, photo.skipped)
            return []
        fix = None
        if photo.lat is not None and photo.lon is not None:
            lat, lon = geo.moved(photo.lat, photo.lon, *random.normal(0, GPS_NOISE_M, 2)).tolist()
            fix = (lat, lon)
        yaws: list[float | None] = [None]
        if photo.panorama and photo.panorama.goes_round:
            start_deg = int(random.integers(360))
            yaws = [start_deg + 360 / VIEWS_PER_PANORAMA * n for n in range(VIEWS_PER_PANORAMA)]
        elif photo.panorama:
            yaws = list(panoramas.view_yaws(photo.panorama))
        correct_ids = frozenset(self.references.photo[self._correct(photo)].tolist())
        queries = [Query(photo, yaw_deg, fix, correct_ids) for yaw_deg in yaws]
        try:
            for query in queries:
                self.description(query)
        except PhotoError as error:
            intake.skip(photo, str(error))
            return []
        return queries

    def _correct(self, photo: Photo) -> Mask:
        """A query's label decides, unless no reference has one."""
        correct: Mask = same_answer(_truth(photo), self.references, self.radius_m)[0]
        named = self.references.item >= 0
        return correct & named if photo.item and named.any() else correct


def _read_panorama(path: str, frame_s: float | None, panorama: Panorama) -> Pixels:
    return panoramas.read_panorama(video.picture(path, frame_s), panorama)


def _truth(photo: Photo) -> Poses:
    return Poses.of_photos([(0, photo)])
