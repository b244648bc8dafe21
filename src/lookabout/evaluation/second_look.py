"""How many first looks are still wrong after rejections and turns, for each way of choosing one."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from lookabout.evaluation.first_look import method_name
from lookabout.evaluation.metrics import interval, percent
from lookabout.evaluation.queries import Query, QuerySet
from lookabout.search.guide import ADVISORS
from lookabout.session import Session
from lookabout.space.answers import same_answer
from lookabout.types import Answer, Candidate, Progress

COMPASS_NOISE_DEG = 15.0
TURNS_DEG = (45, 90, 135, 180, -135, -90, -45)
# "random alone" judges each look by itself, with only the rejections remembered.
STRATEGIES = (*ADVISORS, "random", "random alone", *map(str, TURNS_DEG), "oracle")


@dataclass(frozen=True)
class SecondLook:
    """Percentages of all first looks, at the locations where at least one succeeds."""

    method: str
    strategy: str
    compass: bool
    locations: int
    first_look_failure: float | None
    second_look_failure: float | None
    second_look_failure_interval: tuple[float, float]
    failure_by_looks: tuple[float | None, ...]


class Visit:
    """A simulated visitor at one query panorama."""

    def __init__(
        self, queries: QuerySet, query: Query, bits: int | None, compass: bool, seed: int
    ) -> None:
        self.query = query
        self.session: Session = queries.index.session(bits=bits, candidates=1)
        self._queries, self._bits, self._compass, self._seed = queries, bits, compass, seed
        self._facing_deg = 0.0
        self._rejected: tuple[Candidate, ...] = ()
        self.answer = self._look(self.session, None)

    @property
    def succeeded(self) -> bool:
        return self.query.is_answered_by(self.answer)

    def next(self, strategy: str) -> "Visit":
        """The visit after a rejection, a turn and another look. This one is left as it is."""
        if strategy == "oracle":
            tried = (self.next(str(turn_deg)) for turn_deg in TURNS_DEG)
            return next((visit for visit in tried if visit.succeeded), None) or self.next("90")
        visit = copy.copy(self)
        visit.session = copy.copy(self.session)
        visit._rejected += self.answer.candidates[:1]
        turn_deg = visit.session.reject().turn_deg
        if strategy.startswith("random"):
            turn_deg = float(
                np.random.default_rng([self._seed, len(visit._rejected)]).choice(TURNS_DEG)
            )
        elif strategy not in ADVISORS:
            turn_deg = float(strategy)
        elif strategy != "expected":
            turn_deg = visit.session.advice(strategy).turn_deg
        if turn_deg is None:
            return visit
        visit._facing_deg += turn_deg
        if strategy == "random alone":
            visit.answer = visit._look_alone()
        else:
            visit.answer = visit._look(visit.session, turn_deg)
        return visit

    def _look(self, session: Session, turned_deg: float | None) -> Answer:
        heading, photo = None, self.query.photo
        if self._compass and photo.heading is not None:
            random = np.random.default_rng([1, self._seed, len(self._rejected)])
            truth_deg = photo.heading + (self.query.yaw_deg or 0) + self._facing_deg
            heading = truth_deg + random.normal(0, COMPASS_NOISE_DEG)
        description = self._queries.description(self.query, self._facing_deg)
        return session.look(description, heading=heading, turned_deg=turned_deg)

    def _look_alone(self) -> Answer:
        answer = self._look(self._queries.index.session(bits=self._bits), None)
        offered, rejected = (
            self._queries.poses_of([candidate.photo_id for candidate in candidates])
            for candidates in (answer.candidates, self._rejected)
        )
        allowed = np.all(~same_answer(offered, rejected, self._queries.radius_m), axis=1).tolist()
        return replace(answer, candidates=tuple(compress(answer.candidates, allowed)))


def first_looks(
    queries: QuerySet, bits: int | None, compass: bool, progress: Progress
) -> list[Visit]:
    """One visit for each view of each full panorama."""
    turnable = [q for q in queries.queries if q.photo.panorama and q.photo.panorama.width_deg > 359]
    visits = []
    for seed, query in enumerate(turnable):
        visits.append(Visit(queries, query, bits, compass, seed))
        progress(f"First looks, {method_name(bits)}", len(visits), len(turnable))
    return visits


def measure_second_looks(
    queries: QuerySet,
    bits: int | None,
    compass: bool,
    progress: Progress,
    strategies: Sequence[str] = ("expected",),
    looks: int = 2,
) -> list[SecondLook]:
    """No rows unless some query is a full panorama that can be found."""
    visits = first_looks(queries, bits, compass, progress)
    searchable = {visit.query.photo.path for visit in visits if visit.succeeded}
    visits = [visit for visit in visits if visit.query.photo.path in searchable]
    wrong = np.zeros((len(strategies), looks, len(visits)), bool)
    for number, first in enumerate(visits):
        for strategy, record in zip(strategies, wrong, strict=True):
            visit = first
            for look in range(looks):
                visit = visit.next(strategy) if look else visit
                if visit.succeeded:
                    break
                record[look, number] = True
        progress(f"Turning, {method_name(bits)}", number + 1, len(visits))
    return [
        SecondLook(
            method=method_name(bits),
            strategy=strategy,
            compass=compass,
            locations=len(searchable),
            first_look_failure=percent(record[0]),
            second_look_failure=percent(record[1]),
            second_look_failure_interval=interval(
                record[1], [visit.query.group for visit in visits]
            ),
            failure_by_looks=tuple(map(percent, record)),
        )
        for strategy, record in zip(strategies, wrong, strict=True)
        if visits
    ]
