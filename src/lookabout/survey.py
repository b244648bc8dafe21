"""How well each place of an index can be found, what it is confused with, and where to go next."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lookabout import geo
from lookabout.collection import Collection
from lookabout.sensing import grades
from lookabout.sensing.saliency import RELEVANT_M, hold_out
from lookabout.sensing.view_estimation import VIEW_DEG
from lookabout.store.tables import Tables
from lookabout.types import Floats, Photo, Poses

# A place is confused with another that scores this many times the typical best wrong score.
_CONFUSED = 2.0
_SUGGESTIONS = 20


@dataclass(frozen=True)
class Place:
    """One reference photo."""

    photo_id: int
    photo: Photo
    # The chance that a look succeeds: north first, then clockwise by 45°.
    confidence_by_direction: tuple[float, ...]
    good_views: int
    grade: str
    confused_with: Photo | None
    # For the places that most need another photo: 1 for the most urgent, and which way to face.
    photograph_next: int | None
    photograph_heading: float | None

    @property
    def best_confidence(self) -> float:
        return max(self.confidence_by_direction)

    def feature(self) -> dict[str, Any]:
        """GeoJSON, with no geometry for a photo with no position."""
        photo = self.photo
        point = {"type": "Point", "coordinates": [photo.lon, photo.lat]}
        properties = {
            "path": photo.path,
            "label": photo.label,
            "confidence_by_direction": self.confidence_by_direction,
            "best_confidence": self.best_confidence,
            "good_views": self.good_views,
            "grade": self.grade,
            "confused_with": self.confused_with and self.confused_with.path,
            "photograph_next": self.photograph_next,
            "photograph_heading": self.photograph_heading,
        }
        geometry = None if photo.lat is None else point
        return {
            "type": "Feature",
            "id": self.photo_id,
            "geometry": geometry,
            "properties": properties,
        }


def survey(collection: Collection, tables: Tables) -> list[Place]:
    poses = collection.references.poses
    if not len(poses):
        return []
    photos = {number: file.photo for number, file in tables.photo_files().items()}
    success = collection.guide(tables).success
    views, good = grades.eight_views(success), grades.good_views(success)
    places = poses[poses.photo_starts]
    urgency = _most_urgent(places, views.mean(axis=1))

    held_out = hold_out(collection.references)
    limit = _CONFUSED * collection.calibration(tables, "signature").typical
    beaten = (held_out.wrong > limit) & ~(held_out.right > held_out.wrong)
    rivals = {
        int(poses.photo[row]): photos[int(poses.photo[held_out.rival[row]])]
        for row in sorted(np.flatnonzero(beaten), key=lambda row: held_out.wrong[row])
    }
    return [
        Place(
            photo_id=photo_id,
            photo=photos[photo_id],
            confidence_by_direction=tuple(np.round(views[n], 3).tolist()),
            good_views=int(good[n]),
            grade=grades.GRADES[grades.grade(good[n])],
            confused_with=rivals.get(photo_id),
            photograph_next=urgency.get(n),
            photograph_heading=float(VIEW_DEG * views[n].argmin())
            if n in urgency and not np.isnan(places.heading[n])
            else None,
        )
        for n, photo_id in enumerate(places.photo.tolist())
    ]


def _most_urgent(places: Poses, mean_success: Floats) -> dict[int, int]:
    """The worst places, ranked, with none close to a worse one: one visit serves those."""
    ranks: dict[int, int] = {}
    waiting = mean_success < 0.5
    while waiting.any() and len(ranks) < _SUGGESTIONS:
        worst = int(np.where(waiting, mean_success, np.inf).argmin())
        ranks[worst] = len(ranks) + 1
        waiting &= ~geo.same_place(places[np.array([worst])], places, 2 * RELEVANT_M)[0]
    return ranks
