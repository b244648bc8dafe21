"""The phone's half, in Python: it makes packets from downloaded files, with no index."""

import json
import os
from functools import cached_property
from pathlib import Path

from lookabout.compute.parallel import cores
from lookabout.engines.protocol import Engine
from lookabout.engines.registry import load_engine
from lookabout.errors import LookaboutError
from lookabout.phone.encoding import make_packet
from lookabout.phone.files import Downloads
from lookabout.phone.protocol import Fetch
from lookabout.photos.decoding import PhotoLike
from lookabout.search import inputs
from lookabout.search.model import CODECS
from lookabout.space.radius import STREET_RADIUS_M


class Client:
    """`downlink` is a folder written by `Index.export`, or a function from file name to bytes."""

    def __init__(self, downlink: str | os.PathLike[str] | Fetch) -> None:
        self._downlink = downlink
        self._card = json.loads(self._fetch("model.json"))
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
        signature, card = self._engine.describe(features).signature, self._card
        radius_m, size = card.get("radius_m", STREET_RADIUS_M), inputs.checked_bits(bits)
        return make_packet(self._encoder, signature, size, known, radius_m, card["fingerprint"])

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
