"""The phone's half, in Python: it makes packets from downloaded files, with no index."""

import json
import os
from functools import cached_property
from pathlib import Path

import numpy as np

from lookabout.compute.parallel import cores
from lookabout.engines.protocol import Engine
from lookabout.engines.registry import load_engine
from lookabout.errors import LookaboutError
from lookabout.phone.encoding import make_packet
from lookabout.phone.files import Downloads, unpack_file
from lookabout.phone.protocol import Checker, Fetch
from lookabout.photos.decoding import PhotoLike
from lookabout.search import inputs
from lookabout.search.model import CODECS
from lookabout.space.radius import STREET_RADIUS_M
from lookabout.types import Description


class Client:
    """`downlink` is a folder written by `Index.export`, or a function from file name to bytes."""

    def __init__(self, downlink: str | os.PathLike[str] | Fetch) -> None:
        self._downlink = downlink
        self._card = json.loads(self._fetch("model.json"))
        self._files = Downloads(self._fetch)
        codec = CODECS[self._card["codec"]]
        self._encoder = codec.encoder(Downloads(lambda name: self._fetch(f"codec/{name}")))

    def encode(
        self,
        photo: PhotoLike,
        bits: int = 128,
        *,
        near: tuple[float, float] | None = None,
        accuracy_m: float | None = None,
        context: str | None = None,
        heading: float | None = None,
        turned_deg: float | None = None,
    ) -> bytes:
        """A packet for `Session.receive`. The arguments are those of a session and its `look`."""
        known = inputs.checked_hints(near, accuracy_m, context, heading, turned_deg)
        features = self._engine.extract(inputs.query_pixels(photo))
        query, card = self._engine.describe(features), self._card
        check = self._checker(query) if card.get("checked") else None
        radius_m, size = card.get("radius_m", STREET_RADIUS_M), inputs.checked_bits(bits)
        return make_packet(
            self._encoder, query.signature, check, size, known, radius_m, card["fingerprint"]
        )

    def _checker(self, query: Description) -> Checker:
        def evidence_for(view_id: int) -> float:
            try:
                details = self._files.read(f"details/{view_id}", lambda data: unpack_file(data)[1])
            except (LookaboutError, LookupError, OSError):  # It was removed since its channel came.
                return 0.0
            return float(np.asarray(self._engine.verify(query.details, [details]).evidence)[0])

        return lambda view_ids: np.array(list(map(evidence_for, view_ids.tolist())))

    @cached_property
    def _engine(self) -> Engine:
        files = {name: self._fetch(f"engine/{name}") for name in self._card["engine_files"]}
        return load_engine(self._card["engine"], files, cores())

    def _fetch(self, name: str) -> bytes:
        if callable(self._downlink):
            return self._downlink(name)
        try:
            return Path(self._downlink, name).read_bytes()
        except OSError as error:
            raise LookaboutError(
                f"cannot read {error.filename}: {error.strerror}; export the index again"
            ) from error
