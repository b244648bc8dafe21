"""How many first looks are still wrong after rejections and turns, for each way of choosing one."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress

import numpy as np

from lookabout.evaluation.first_look import method_name
from lookabout.evaluation.metrics import interval, percent
from lookabout.evaluation.queries import Query, QuerySet
from lookabout.search.guide import ADVISORS
from lookabout.session import Session
from lookabout.space.answers import same_answer
from lookabout.types import Answer, Candidate, Mask, Progress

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


@dataclass(frozen=True, eq=False)
class Visitor:
    """A simulated one, at one view of a query panorama."""

    queries: QuerySet
    query: Query
    bits: int | None
    compass: bool
    seed: int

    def look(
        self, session: Session, number: int, facing_deg: float, turned_deg: float | None = None
    ) -> Answer:
        heading, photo = None, self.query.photo
        if self.compass and photo.heading is not None:
            noise_deg = np.random.default_rng([1, self.seed, number]).normal(0, COMPASS_NOISE_DEG)
            heading = photo.heading + (self.query.yaw_deg or 0) + facing_deg + noise_deg
        description = self.queries.description(self.query, facing_deg)
        return session.look(description, heading=heading, turned_deg=turned_deg)


@dataclass(frozen=True, eq=False)
class Visit:
    """Just after a look."""

    visitor: Visitor
    session: Session
    answer: Answer
    facing_deg: float = 0.0  # from the first look
    rejected: tuple[Candidate, ...] = ()

    @property
    def query(self) -> Query:
        return self.visitor.query

    @property
    def succeeded(self) -> bool:
        return self.query.is_answered_by(self.answer)


class _Rejection:
    """The ways on from a wrong answer. Strategies that choose the same turn share its look."""

    def __init__(self, visit: Visit) -> None:
        rejected = visit.rejected + visit.answer.candidates[:1]
        self._visit = replace(visit, session=copy.copy(visit.session), rejected=rejected)
        self._advised_deg = self._visit.session.reject().turn_deg
        self._turned: dict[float, Visit] = {}

    def follow(self, strategy: str) -> Visit:
        if strategy == "oracle":
            tried = map(self._turn, TURNS_DEG)
            return next((visit for visit in tried if visit.succeeded), None) or self._turn(90)
        if (turn_deg := self._choose(strategy)) is None:
            return self._visit
        return self._turn_alone(turn_deg) if strategy == "random alone" else self._turn(turn_deg)

    def _choose(self, strategy: str) -> float | None:
        visit = self._visit
        if strategy.startswith("random"):
            random = np.random.default_rng([visit.visitor.seed, len(visit.rejected)])
            return float(random.choice(TURNS_DEG))
        if strategy == "expected":
            return self._advised_deg
        return visit.session.advice(strategy).turn_deg if strategy in ADVISORS else float(strategy)

    def _turn(self, turn_deg: float) -> Visit:
        visit, turn_deg = self._visit, turn_deg % 360
        if turn_deg not in self._turned:
            session, facing_deg = copy.copy(visit.session), visit.facing_deg + turn_deg
            answer = visit.visitor.look(session, len(visit.rejected), facing_deg, turn_deg)
            self._turned[turn_deg] = Visit(
                visit.visitor, session, answer, facing_deg, visit.rejected
            )
        return self._turned[turn_deg]

    def _turn_alone(self, turn_deg: float) -> Visit:
        visit, queries = self._visit, self._visit.visitor.queries
        session = queries.index.session(bits=visit.visitor.bits)
        answer = visit.visitor.look(session, len(visit.rejected), visit.facing_deg + turn_deg)
        offered, rejected = (
            queries.poses_of([candidate.photo_id for candidate in candidates])
            for candidates in (answer.candidates, visit.rejected)
        )
        allowed = np.all(~same_answer(offered, rejected, queries.radius_m), axis=1).tolist()
        answer = replace(answer, candidates=tuple(compress(answer.candidates, allowed)))
        return replace(visit, answer=answer, facing_deg=visit.facing_deg + turn_deg)


def first_looks(
    queries: QuerySet, bits: int | None, compass: bool, progress: Progress
) -> list[Visit]:
    """One visit for each view of each full panorama."""
    turnable = [q for q in queries.queries if q.photo.panorama and q.photo.panorama.goes_round]
    visits = []
    for seed, query in enumerate(turnable):
        visitor = Visitor(queries, query, bits, compass, seed)
        session = queries.index.session(bits=bits, candidates=1)
        visits.append(Visit(visitor, session, visitor.look(session, 0, 0.0)))
        progress(f"First looks, {method_name(bits)}", len(visits), len(turnable))
    return visits


def searchable(visits: Sequence[Visit]) -> list[Visit]:
    """Those at the locations where at least one succeeds."""
    paths = {visit.query.photo.path for visit in visits if visit.succeeded}
    return [visit for visit in visits if visit.query.photo.path in paths]


def still_wrong(first: Visit, strategies: Sequence[str], looks: int) -> Mask:
    """(strategies, looks)."""
    wrong, reject = np.zeros((len(strategies), looks), bool), cache(_Rejection)
    for strategy, record in zip(strategies, wrong, strict=True):
        visit = first
        for look in range(looks):
            visit = reject(visit).follow(strategy) if look else visit
            if visit.succeeded:
                break
            record[look] = True
    return wrong


def measure_second_looks(
    queries: QuerySet,
    bits: int | None,
    compass: bool,
    progress: Progress,
    strategies: Sequence[str] = ("expected",),
    looks: int = 2,
) -> list[SecondLook]:
    """No rows unless some query is a full panorama that can be found."""
    visits = searchable(first_looks(queries, bits, compass, progress))
    wrong = np.zeros((len(strategies), looks, len(visits)), bool)
    for number, first in enumerate(visits):
        wrong[..., number] = still_wrong(first, strategies, looks)
        progress(f"Turning, {method_name(bits)}", number + 1, len(visits))
    return [
        SecondLook(
            method=method_name(bits),
            strategy=strategy,
            compass=compass,
            locations=len({visit.query.photo.path for visit in visits}),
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
