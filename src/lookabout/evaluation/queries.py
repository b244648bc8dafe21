"""Query photos with their truth, described once however many methods look at them."""

import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from lookabout.building import intake
from lookabout.errors import PhotoError, SourceError
from lookabout.index import Index
from lookabout.photos import images, sources, video
from lookabout.space import geo
from lookabout.types import Answer, Description, Mask, Photo, Pixels, Progress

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
        seed: int = 0,
        most_photos: int | None = None,
    ) -> None:
        self.index = index
        references = index.photos()
        self.reference_ids = np.array(list(references), np.int64)
        self.reference_lat_lon = np.array(
            [(photo.lat, photo.lon) for photo in references.values()], np.float64
        ).reshape(-1, 2)
        self._reference_labels = np.array([photo.label or "" for photo in references.values()])
        self.describe_times_s: list[float] = []
        self._described: dict[tuple[str, float | None], Description] = {}
        self._panorama = lru_cache(maxsize=2)(images.read_panorama)

        random = np.random.default_rng(seed)
        self.queries: list[Query] = []
        photos = sources.scan(source, progress, role="queries")
        photos = photos[:: max(len(photos) // (most_photos or len(photos)), 1)]
        for done, photo in enumerate(photos):
            self.queries += self._queries_of(photo, random)
            progress("Describing queries", done + 1, len(photos))
        if not any(query.correct_ids for query in self.queries):
            raise SourceError(
                f"no query in {source} is within {geo.SAME_PLACE_M:g} m of a reference "
                "or shares a label with one"
            )

    def pixels(self, query: Query, turned_deg: float = 0) -> Pixels:
        photo = query.photo
        if photo.panorama is None or query.yaw_deg is None:
            return images.read_pixels(video.picture(photo.path, photo.frame_s))
        whole = self._panorama(photo.path, photo.panorama)
        return images.cut_view(whole, photo.panorama, query.yaw_deg + turned_deg, QUERY_FOV_DEG)

    def description(self, query: Query, turned_deg: float = 0) -> Description:
        yaw_deg = None if query.yaw_deg is None else round(query.yaw_deg + turned_deg, 1) % 360
        key = (query.photo.path, yaw_deg)
        if key not in self._described:
            is_file = yaw_deg is None and query.photo.frame_s is None
            photo = key[0] if is_file else Image.fromarray(self.pixels(query, turned_deg))
            started = time.perf_counter()
            self._described[key] = self.index.describe(photo)
            self.describe_times_s.append(time.perf_counter() - started)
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
        if photo.panorama and photo.panorama.width_deg > 359:
            start_deg = int(random.integers(360))
            yaws = [start_deg + 360 / VIEWS_PER_PANORAMA * n for n in range(VIEWS_PER_PANORAMA)]
        elif photo.panorama:
            yaws = list(images.view_yaws(photo.panorama))
        correct_ids = frozenset(self.reference_ids[self._correct(photo)].tolist())
        queries = [Query(photo, yaw_deg, fix, correct_ids) for yaw_deg in yaws]
        try:
            for query in queries:
                self.description(query)
        except PhotoError as error:
            intake.skip(photo, str(error))
            return []
        return queries

    def _correct(self, photo: Photo) -> Mask:
        truth = np.array([photo.lat, photo.lon], np.float64)
        near = geo.distance_m(truth, self.reference_lat_lon) <= geo.SAME_PLACE_M
        return near | (self._reference_labels == photo.label) if photo.label else near
