"""The programs that a browser runs: the whole search, or the parts of making a packet."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from lookabout.engines.graph import Graph
from lookabout.engines.protocol import described, weighed
from lookabout.phone.anchors import affordable_tiles, best_anchors
from lookabout.phone.files import pack_file
from lookabout.publishing.matcher import PhoneMatcher, compared, verification_of
from lookabout.publishing.mcvd_entries import McvdEntries
from lookabout.publishing.onboard import NO_PIXELS, Onboard
from lookabout.publishing.packs import blank_details
from lookabout.publishing.substitutes import substitutes
from lookabout.search.advice import REASONS, advice_for
from lookabout.search.belief import HEADINGS_DEG
from lookabout.search.model import FrozenModel
from lookabout.search.snapshot import Snapshot
from lookabout.space import geo
from lookabout.space.tiles import Tiles, centres_of, nearest_tiles
from lookabout.tracing.program import Program
from lookabout.types import NO_FIX, Arrays, Fix, Floats, Ints, Mask, Pixels

_DIVISION = "codec/division"
# Larger graphs hold tables of the model, which outlast the rest.
_LARGEST_BUNDLED_BYTES = 100_000


@dataclass(frozen=True)
class Written:
    bundle: bytes  # the steps and most of their graphs
    graphs: dict[str, Graph]  # the others, by name


def program_for(snapshot: Snapshot, pack_count: int) -> Written:
    """With no packs, it cannot search."""
    graphs: dict[str, Graph] = {}
    program = Program(substitutes(graphs))
    _Encoding(snapshot.model, snapshot.revision.space.radius_m).add_entries(program)
    if pack_count:
        Onboard(PhoneMatcher(snapshot, pack_count)).add_entries(program)
    bundled: Arrays = {}
    for serialised, number in program.graphs.items():
        if len(serialised) > _LARGEST_BUNDLED_BYTES:
            graphs[f"{number}.onnx"] = Graph(serialised, threads=1)
        else:
            bundled[f"{number}.onnx"] = np.frombuffer(serialised, np.uint8)
    advice = [advice_for(np.nan, reason) for reason in REASONS if reason not in ("none", "turn")]
    advice += map(advice_for, geo.signed_deg(HEADINGS_DEG))
    header = {
        "routines": program.routines,
        "entries": program.entries,
        "reasons": REASONS,
        "advice": list(map(asdict, advice)),
    }
    return Written(pack_file(header, bundled), graphs)


class _Encoding:
    """The entries that web/packets/ calls."""

    def __init__(self, model: FrozenModel, radius_m: float) -> None:
        self._engine, self._files, self._radius_m = model.engine, model.files, radius_m

    def add_entries(self, program: Program) -> None:
        none = np.empty(0)
        program.add_entry(self.describe, pixels=NO_PIXELS)
        if _DIVISION in self._files:
            McvdEntries(self._files[_DIVISION], self._radius_m).add_to(program)
            return
        anchors = {"scores": none, "evidence": none, "lat_lon": none, "has_tag": none > 0}
        program.add_entry(self.rank, most=0, fix=NO_FIX, **anchors)
        program.add_entry(self.tiles, fix=NO_FIX, keys=none.astype(int), views=none.astype(int))
        if checks := self._engine.checks:
            blank = {k: v for one in checks for k, v in one.named(blank_details(one)).items()}
            program.add_entry(self.evidence, details=blank, theirs=blank)

    def tiles(self, fix: Fix, keys: Ints, views: Ints) -> Arrays:
        near = nearest_tiles(centres_of(keys), geo.widened(fix, self._radius_m))[0]
        return {"keys": affordable_tiles(Tiles(keys, views), near)}

    def describe(self, pixels: Pixels) -> Any:
        return described(self._engine, pixels)

    def rank(
        self, most: int, fix: Fix, scores: Floats, evidence: Floats, lat_lon: Floats, has_tag: Mask
    ) -> dict[str, Any]:
        points_m, fix = geo.to_cartesian_m(lat_lon.reshape(-1, 2)), geo.widened(fix, self._radius_m)
        return {"rows": best_anchors(scores, evidence, most, points_m, has_tag, fix)}

    def evidence(self, details: Arrays, theirs: Arrays) -> dict[str, Any]:
        checks = self._engine.checks
        pairs = [(one, one.part_of(details), one.part_of(theirs)) for one in checks]
        found = [verification_of(c, compared(c, ours, other), ours) for c, ours, other in pairs]
        return {"evidence": weighed([check.bonus_weight for check in checks], found).evidence}
