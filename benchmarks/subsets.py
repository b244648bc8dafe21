"""Small collections drawn from the data sets, each with photos that it shows and ones it lacks."""

import csv
import hashlib
import logging
import string
import uuid
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import safetensors.numpy
from PIL import Image, ImageDraw, ImageFont
from places import tuning_half
from threadpoolctl import threadpool_limits

import lookabout
from lookabout.engines.graph import Graph
from lookabout.evaluation.queries import GPS_NOISE_M, QUERY_FOV_DEG, Query
from lookabout.photos import panoramas
from lookabout.space import geo
from lookabout.space.answers import distance_table_m, same_answer
from lookabout.space.poses import Poses
from lookabout.types import Photo

# An answer is right within this, and a stranger is 12 times as far from every reference.
RIGHT_WITHIN_M = {
    "london": 25,
    "cambridge": 25,
    "lund": 25,
    "museum": 5,
    "covers": 25,
    "ukbench": 25,
}
STRANGER_RADII = 12
# With all of its references, a set has to borrow strangers from the one that is most like it.
MOST_ALIKE = {
    "london": "cambridge",
    "cambridge": "london",
    "lund": "london",
    "covers": "ukbench",
    "ukbench": "covers",
}
MUSEUM_ON_EARTH = (48.0, 11.0)
JUNK_EACH = 3


def remember_features(folder):
    """Extraction does not depend on the references, so each picture goes through it only once."""
    run = Graph.__call__
    folder.mkdir(parents=True, exist_ok=True)

    def remembered(graph, **inputs):
        if (pixels := inputs.get("pixels")) is None:
            return run(graph, **inputs)
        name = hashlib.sha1(f"{graph.digest}{pixels.shape}".encode() + pixels.tobytes())
        if not (file := folder / name.hexdigest()).exists():
            draft = file.with_suffix(f".{uuid.uuid4().hex}")
            safetensors.numpy.save_file(run(graph, **inputs), draft)
            draft.replace(file)
        return safetensors.numpy.load(file.read_bytes())

    Graph.__call__ = remembered


@dataclass(frozen=True)
class Trial:
    """`role` is "known", "near" (just beyond the references), "stranger" or "junk"."""

    path: str
    role: str
    fix: tuple[float, float] | None  # the truth with noise or, for a stranger, at a reference
    right_paths: frozenset[str] = frozenset()
    is_tuning: bool = True

    def is_answered_by(self, answer):
        return bool(answer.candidates) and answer.candidates[0].path in self.right_paths


@dataclass(frozen=True)
class Subset:
    """`size` may be "half" or "all". Odd seeds scatter up to 20 photos; others are neighbours.

    It lies where the tuning half has queries or, for seeds from 100 on, where the other half has.
    """

    data: Path
    scratch: Path
    name: str
    size: int | str
    seed: int = 0
    engine: str = "auto"

    @property
    def folder(self):
        return self.scratch / f"{self.name}-{self.size}-{self.seed}-{self.engine}"

    @cached_property
    def references(self):
        everything = self._placed(_scanned(self.data / self.name, "references"))
        if self.size == "all":
            return everything
        count = len(everything) // 2 if self.size == "half" else self.size
        poses, random = _poses(everything), np.random.default_rng([self.seed, count])
        queries, is_tuning = _queries(self.data, self.scratch, self.name)
        shown = _poses(self._placed(queries))[is_tuning == (self.seed < 100)]
        answers = same_answer(poses, shown, RIGHT_WITHIN_M[self.name] / 2).any(axis=1)
        rows = random.permutation(len(poses))
        rows = rows[np.argsort(~answers[rows], kind="stable")]
        if not poses.placed.any():
            first_seen = {item: rank for rank, item in reversed(list(enumerate(poses.item[rows])))}
            rows = sorted(rows, key=lambda row: first_seen[poses.item[row]])
        elif self.seed % 2 == 0 or count > 20:
            rows = rows[np.argsort(distance_table_m(poses[rows[:1]], poses[rows])[0], stable=True)]
        return [everything[row] for row in sorted(rows[:count])]

    def index(self):
        if not self.folder.exists():
            table = write_table(self.folder.with_suffix(".csv"), self.references)
            lookabout.build(table, self.folder, self.engine)
        return lookabout.Index(self.folder, threads=1)

    def trials(self, most, tuning_only=False):
        """Up to `most` of each role, and the junk."""
        random, usual_m = np.random.default_rng(self.seed), RIGHT_WITHIN_M[self.name]
        # Nothing tells an index that a few photos on the Earth were placed better than by GPS.
        within_m = max(usual_m, self.index().info().radius_m)
        queries, is_tuning = _queries(self.data, self.scratch, self.name)
        queries, poses = self._placed(queries), _poses(self.references)
        right = same_answer(_poses(queries), poses, within_m)
        reaches = (usual_m, STRANGER_RADII * usual_m)
        within = [same_answer(_poses(queries), poses, reach_m).any(axis=1) for reach_m in reaches]
        roles = np.select(within, ["known", "near"], "stranger")
        roles[np.isin([one.path for one in queries], [one.path for one in self.references])] = ""
        if (roles == "stranger").sum() < most / 2 and self.name in MOST_ALIKE:
            others, their_tuning = _queries(self.data, self.scratch, MOST_ALIKE[self.name])
            queries, is_tuning = [*queries, *others], np.append(is_tuning, their_tuning)
            roles = np.append(roles, ["stranger"] * len(others))

        def trial(path, role, row=None):
            is_here = role in ("known", "near")
            spot = queries[row] if is_here else self.references[random.integers(len(poses))]
            noise_m = random.normal(0, GPS_NOISE_M, 2)
            fix = spot.lat and tuple(geo.moved(spot.lat, spot.lon, *noise_m).tolist())
            paths = [self.references[n].path for n in np.flatnonzero(right[row])] if is_here else []
            return Trial(path, role, fix, frozenset(paths), row is None or bool(is_tuning[row]))

        found = [trial(str(path), "junk") for path in _junk(self.scratch)]
        for role in ("known", "near", "stranger"):
            rows = random.permutation(np.flatnonzero((roles == role) & (is_tuning >= tuning_only)))
            found += [trial(queries[row].path, role, row) for row in rows[:most]]
        return found

    def _placed(self, photos):
        """Two in four museums are laid on the Earth, where a fix can be given."""
        if self.name != "museum" or self.seed % 4 < 2:
            return photos
        spots = [geo.moved(*MUSEUM_ON_EARTH, photo.x, photo.y).tolist() for photo in photos]
        return [
            replace(photo, lat=lat, lon=lon, x=None, y=None)
            for photo, (lat, lon) in zip(photos, spots, strict=True)
        ]


def write_table(path, photos):
    columns = ("path", "lat", "lon", "x", "y", "heading", "label", "sequence")
    columns = [name for name in columns if getattr(photos[0], name) is not None]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *([getattr(p, n) for n in columns] for p in photos)])
    return path


def _poses(photos):
    """Ids that no other list has, since photos with one id are one answer."""
    return Poses.of_photos(enumerate(photos, id(photos) % 2**30))


@cache
def _scanned(folder, part):
    """In a plain folder, the photos that are not references are the queries."""
    table = folder.resolve() / f"{part}.csv"
    return lookabout.scan(table if table.exists() else table.parent)


@cache
def _queries(data, scratch, name):
    """Plain photos, and which of them constants may be chosen on. A panorama gives eight."""
    photos = _scanned(data / name, "queries")
    is_tuning = tuning_half([Query(photo, None, None, frozenset()) for photo in photos])
    if (data / name / "strangers.csv").exists():
        strangers = _scanned(data / name, "strangers")
        photos = [*photos, *strangers]
        is_tuning = np.append(is_tuning, np.arange(len(strangers)) % 2 == 0)
    views = [_views(photo, scratch / name, row) for row, photo in enumerate(photos)]
    return [view for some in views for view in some], np.repeat(is_tuning, list(map(len, views)))


def _views(photo, folder, seed):
    if not photo.panorama:
        return [photo]
    paths = [folder / f"{Path(photo.path).stem}-{number}.jpg" for number in range(8)]
    if not paths[-1].exists():
        folder.mkdir(exist_ok=True)
        whole = panoramas.read_panorama(photo.path, photo.panorama)
        start_deg = np.random.default_rng(seed).uniform(0, 360)
        for number, path in enumerate(paths):
            view = panoramas.cut_view(whole, photo.panorama, start_deg + 45 * number, QUERY_FOV_DEG)
            Image.fromarray(view).save(path, quality=95)
    return [Photo(str(path), photo.lat, photo.lon) for path in paths]


@cache
def _junk(scratch):
    """Noise, pages of random text, and blank and dark frames."""
    scratch.mkdir(parents=True, exist_ok=True)
    random, pictures = np.random.default_rng(0), []
    for number in range(JUNK_EACH):
        grain = (480 >> 2 * number, 640 >> 2 * number, 3)
        pictures.append(
            Image.fromarray(random.integers(0, 256, grain, np.uint8)).resize((640, 480))
        )
        page, size_px = Image.new("RGB", (480, 640), "ivory"), 12 << number
        lines = random.choice(list(string.ascii_letters + " " * 10), (60, 90))
        text, font = "\n".join(map("".join, lines)), ImageFont.load_default(size_px)
        ImageDraw.Draw(page).multiline_text((10, 10), text, "black", font)
        flat = random.normal(random.uniform(60, 240, 3), number, (480, 640, 3))
        dark = random.normal(4 + 4 * number, 1 + 2 * number, (480, 640, 3))
        pictures += [page, *(Image.fromarray(np.uint8(one.clip(0, 255))) for one in (flat, dark))]
    paths = [scratch / f"junk-{number}.png" for number in range(len(pictures))]
    for path, picture in zip(paths, pictures, strict=True):
        if not path.exists():
            picture.save(path)
    return paths


def in_processes(work, subsets):
    """One for each core. The subsets' data and scratch folders are the same."""
    _junk(subsets[0].scratch)
    for name in {MOST_ALIKE.get(one.name, one.name) for one in subsets} | {
        one.name for one in subsets
    }:
        _queries(subsets[0].data, subsets[0].scratch, name)
    folder = subsets[0].scratch / "features"
    with ProcessPoolExecutor(initializer=_prepare, initargs=(folder,)) as pool:
        return list(pool.map(work, subsets))


def _prepare(folder):
    logging.getLogger("lookabout").setLevel(logging.ERROR)
    threadpool_limits(1)
    remember_features(folder)
