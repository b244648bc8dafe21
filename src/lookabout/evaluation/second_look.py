"""How many first looks are still wrong after a rejection and the advised turn."""

from dataclasses import dataclass

from lookabout.evaluation.first_look import method_name
from lookabout.evaluation.metrics import interval, percent
from lookabout.evaluation.queries import QuerySet
from lookabout.types import Progress


@dataclass(frozen=True)
class SecondLook:
    """Percentages of all first looks, at the locations where at least one succeeds."""

    method: str
    locations: int
    first_look_failure: float | None
    second_look_failure: float | None
    second_look_failure_interval: tuple[float, float]


def measure_second_look(
    queries: QuerySet, bits: int | None, progress: Progress
) -> SecondLook | None:
    """None unless some query is a full panorama that can be found."""
    turnable = [q for q in queries.queries if q.photo.panorama and q.photo.panorama.width_deg > 359]
    outcomes = []
    for query in turnable:
        session = queries.index.session(bits=bits, candidates=1)
        first = second = query.is_answered_by(session.look(queries.description(query)))
        if not first and (turn_deg := session.reject().turn_deg) is not None:
            answer = session.look(queries.description(query, turn_deg), turned_deg=turn_deg)
            second = query.is_answered_by(answer)
        outcomes.append((query, first, second))
        progress(f"Second look, {method_name(bits)}", len(outcomes), len(turnable))
    searchable = {query.photo.path for query, first, _ in outcomes if first}
    if not searchable:
        return None
    kept = [outcome for outcome in outcomes if outcome[0].photo.path in searchable]
    still_wrong = [not second for _, _, second in kept]
    return SecondLook(
        method=method_name(bits),
        locations=len(searchable),
        first_look_failure=percent([not first for _, first, _ in kept]),
        second_look_failure=percent(still_wrong),
        second_look_failure_interval=interval(still_wrong, [query.group for query, _, _ in kept]),
    )
