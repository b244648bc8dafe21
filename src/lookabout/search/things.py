"""Finding every flat thing in a photo: small, slanted, smeared or one of several.

A few matches point at a part of the photo. That part is cut from the photo's own pixels, square
on, and searched for by itself, which either gives many matches or none.
"""

from dataclasses import dataclass, replace

import numpy as np

from lookabout.photos import decoding, shake, warps
from lookabout.photos.images import Sizing
from lookabout.photos.warps import Part
from lookabout.search.confidence import FOUND_CONFIDENCE
from lookabout.search.prior import Prior
from lookabout.search.snapshot import Matches, Snapshot
from lookabout.space.poses import Poses
from lookabout.types import Floats, Shot

# Shares of the photo. A thing that fills the middle one is what the visitor means.
_SMALLEST_AREA, _SUBJECT_AREA, _LARGEST_AREA = 0.004, 0.15, 1.5
_AROUND = 1.5 * warps.CORNERS - 0.25
_SAME_PART = 0.6
# In typical chance matches: a pointer that goes before a wide pass, and one that may be large
# in a detailed photo, whose clutter matches many references at the size of the whole.
_PROMISING, _LARGE = 1.1, 1.2
# A part is examined again for a pointer that beats the last by this factor.
_BETTER = 1.2
# Beside one thing that is sure, others on a plane of their own need only this chance.
_COMPANION_CHANCE = 0.25
# A thing with less than this may be named, but is worth a closer look first.
_SURE_CHANCE = 0.98
_POINTING_MATCHES = 10
# A photo is detailed if it has this many times the pixels that the first pass took.
_DETAILED = 3


@dataclass(frozen=True)
class _Pass:
    sizing: Sizing
    verified: int
    pointers: int
    cost: float  # in looks, without the engine's fixed cost


_WIDE = _Pass(Sizing(180_000, 8), verified=100, pointers=12, cost=0.58)
_CLOSE = _Pass(Sizing(70_000, 8), verified=10, pointers=2, cost=0.2)
_DECODING_COST = 0.5


@dataclass(frozen=True)
class Thing:
    view: Poses  # one row
    score: float
    evidence: float
    chance: float
    part: Part  # of the photo
    is_plane: bool

    @property
    def area(self) -> float:
        return warps.area(self.part.corners)

    def covers(self, other: "Thing") -> bool:
        return warps.overlap(other.part.corners, self.part.corners) > _SAME_PART

    def explains(self, other: "Thing") -> bool:
        """One part of a photo holds one thing, however many editions look like it."""
        return bool(self.view.item[0] == other.view.item[0]) or self.covers(other)


def find_things(
    snapshot: Snapshot, prior: Prior, shot: Shot, first: Matches, looks_left: float
) -> tuple[Thing, ...]:
    """The verified ones, best first. `first` has the matches of the whole photo."""
    if not (first.verification and first.verification.sighting):
        return ()
    if first.views.item[np.argsort(-first.scores)[:_POINTING_MATCHES]].max() < 0:
        return ()
    search, whole = _Search(snapshot, prior), np.roll(warps.CORNERS, -shot.turns, axis=0)
    search.note(first, whole, 0)
    # What matches well and is not flat is a solid thing, and needs no closer look.
    is_sure = snapshot.chances_alone(first, prior).max() >= _SURE_CHANCE
    if not search.has_subject() and (search.things or not is_sure):
        search.note(first, whole, _WIDE.pointers)
        search.go_on(shot, looks_left - _DECODING_COST)
    return tuple(search.verified(FOUND_CONFIDENCE))


def with_things(matches: Matches, things: tuple[Thing, ...]) -> Matches:
    """A further pass speaks only for what it verified, so that it adds no chance matches."""
    if not things or matches.evidence is None:
        return replace(matches, verification=None)
    views = Poses.joined([*(thing.view for thing in things), matches.views])
    scores = np.concatenate([[thing.score for thing in things], matches.scores], dtype=np.float32)
    evidence = np.concatenate([[thing.evidence for thing in things], matches.evidence])
    rows = np.sort(np.unique(views.view, return_index=True)[1])
    items = tuple(int(thing.view.item[0]) for thing in things if thing.view.is_thing[0])
    return replace(Matches(views, scores, True, evidence)[rows], items=items)


class _Search:
    def __init__(self, snapshot: Snapshot, prior: Prior) -> None:
        self._snapshot, self._prior = snapshot, prior
        self._engine = snapshot.model.engine
        self._chance_score = snapshot.revision.calibrations["photo"].typical
        self._seen: list[Thing] = []  # best first
        self._examined: list[Thing] = []
        self.things: list[Thing] = []

    def has_subject(self) -> bool:
        return any(thing.area >= _SUBJECT_AREA for thing in self.things)

    def note(self, matches: Matches, corners: Floats, pointers: int) -> None:
        """What a pass saw, and some of its weak matches. Its picture lay at `corners`."""
        verification, evidence = matches.verification, matches.evidence
        if not verification or not verification.sighting or evidence is None:
            return
        chances = self._snapshot.chances_alone(matches, self._prior)
        best = np.argsort(-matches.scores[: len(verification.bonus)])
        best = best[matches.views.item[best] >= 0]
        for row in best[(np.arange(len(best)) < pointers) | (chances[best] >= _COMPANION_CHANCE)]:
            if seen := verification.sighting(row):
                moved = warps.mapped(warps.homography_to(corners), seen.part.corners)
                view, part = matches.views[np.array([row])], Part(moved, seen.part.aspect)
                figures = matches.scores[row], evidence[row], chances[row]
                self._seen.append(Thing(view, *figures, part, seen.is_plane))
        self._seen.sort(key=lambda thing: -thing.score)
        self.things = self.verified(_SURE_CHANCE)

    def verified(self, first_chance: float) -> list[Thing]:
        things: list[Thing] = []
        for thing in self._seen:
            least = _COMPANION_CHANCE if things else first_chance
            is_new = not any(one.explains(thing) or thing.covers(one) for one in things)
            if thing.is_plane and thing.chance >= least and is_new:
                things.append(thing)
        return things

    def go_on(self, shot: Shot, looks_left: float) -> None:
        """Follow pointers, and make wide passes when none is promising."""
        small = shot.read(decoding.WORKING_SIDE_PX)
        aspect, cutter = small.shape[1] / small.shape[0], None
        if not self.things and (steadied := shake.steadied(small)) is not None:
            best_before, cutter = self._best_score(), warps.Cutter(steadied)
            looks_left -= self._look(cutter, Part(warps.CORNERS, aspect), _WIDE)
            # A regular pattern can pass for a smear.
            cutter = cutter if self._best_score() > best_before else None
        pixels = small if cutter else shot.read(decoding.DETAIL_SIDE_PX)
        cutter, is_detailed = cutter or warps.Cutter(pixels), pixels.size > _DETAILED * small.size
        stretches, halves = warps.stretches(small), warps.halves(aspect)
        while not self.has_subject():
            halves.sort(key=self._things_in)
            pointer = self._best_pointer(is_detailed)
            seems_large = not is_detailed or (pointer and pointer.area > _SUBJECT_AREA)
            is_last_resort = not halves and len(stretches) > 1
            may_be_slanted = stretches and not self.things and (seems_large or is_last_resort)
            wide = stretches if may_be_slanted else halves
            is_promising = pointer and pointer.score > _PROMISING * self._chance_score
            if wide and not is_promising and looks_left >= self._cost(_WIDE):
                looks_left -= self._look(cutter, wide.pop(0), _WIDE)
            elif pointer and looks_left >= self._cost(_CLOSE):
                self._examined.append(pointer)
                around = warps.mapped(warps.homography_to(pointer.part.corners), _AROUND)
                looks_left -= self._look(cutter, Part(around, pointer.part.aspect), _CLOSE)
            else:
                return

    def _look(self, cutter: warps.Cutter, part: Part, kind: _Pass) -> float:
        """Returns its cost."""
        for thing in self.things:
            cutter.blank(thing.part)
        query = self._engine.describe(self._engine.extract_part(cutter.cut(part, kind.sizing)))
        matches = self._snapshot.match(query, self._prior, most_verified=kind.verified)
        self.note(matches, part.corners, kind.pointers)
        return self._cost(kind)

    def _best_score(self) -> float:
        return self._seen[0].score if self._seen else 0.0

    def _best_pointer(self, is_detailed: bool) -> Thing | None:
        """In a part that holds no verified thing, and was not examined on as good a guess."""
        for thing in self._seen:
            may_be_large = not is_detailed or thing.score > _LARGE * self._chance_score
            if not _SMALLEST_AREA < thing.area < (_LARGEST_AREA if may_be_large else _SUBJECT_AREA):
                continue
            is_examined = any(
                one.score * _BETTER >= thing.score and one.covers(thing) and thing.covers(one)
                for one in self._examined
            )
            if not is_examined and not any(one.explains(thing) for one in self.things):
                return thing
        return None

    def _things_in(self, part: Part) -> float:
        return sum(warps.overlap(thing.part.corners, part.corners) for thing in self.things)

    def _cost(self, kind: _Pass) -> float:
        return kind.cost + self._engine.fixed_cost
