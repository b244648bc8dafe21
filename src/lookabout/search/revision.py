"""What stays in memory of one state of an index."""

from lookabout.compute.recent import Recent
from lookabout.phone.files import KEPT_FILES
from lookabout.search.calibration import Calibration
from lookabout.search.guide import Guide
from lookabout.search.model import FrozenModel
from lookabout.search.retrieval import Memory
from lookabout.space.frames import Space
from lookabout.store.queries import parsing
from lookabout.store.settings import Calibrations, Columns, Counts, ModelCard
from lookabout.store.tables import Tables
from lookabout.types import Arrays

_KEPT_LOOKS = 1024
# Reading a shortlist's details takes longer than verifying them. This holds 3,000 views of words.
_KEPT_DETAILS_BYTES = 64_000_000
_ARRAY_BYTES = 400  # what Python holds for one besides its values


class Revision:
    def __init__(self, tables: Tables, threads: int, model: FrozenModel | None = None) -> None:
        """`model` is used again if it is still the index's."""
        self.name = tables.revision()
        is_same_model = model and model.card == tables.setting(ModelCard)
        self.model = model if model and is_same_model else FrozenModel(tables, threads)
        self.space, counts = tables.setting(Space), tables.setting(Counts)
        self.public_columns = frozenset(tables.setting(Columns).public)
        self.memory = Memory(self.model.tree, self.model.engine.kernel, counts, self.space)
        self.guide = Guide(self.model.engine, self.space.radius)
        with parsing("settings"):
            stored = vars(tables.setting(Calibrations))
            self.calibrations = {kind: Calibration(**fields) for kind, fields in stored.items()}
        self.channel_files = Recent(KEPT_FILES)  # as a phone would have read them
        self.details = Recent(_KEPT_DETAILS_BYTES, _bytes_of)
        self.packet_matches = Recent(_KEPT_LOOKS)  # so that a visit's packets are searched once


def _bytes_of(details: Arrays) -> int:
    return sum(array.nbytes for array in details.values()) + _ARRAY_BYTES * (1 + len(details))
