"""The phone's half, in Python: it makes packets from downloaded files, with no index."""

import json
import os
from functools import cached_property
from pathlib import Path

from lookabout.compute.parallel import cores
from lookabout.engines.protocol import Engine
from lookabout.errors import LookaboutError
from lookabout.phone import packet
from lookabout.phone.protocol import Fetch
from lookabout.photos.images import PhotoLike
from lookabout.search import inputs, model
from lookabout.types import Hints, Signatures


class Client:
    """`downlink` is a folder written by `Index.export`, or a function from file name to bytes."""

    def __init__(self, downlink: str | os.PathLike[str] | Fetch) -> None:
        self._downlink = downlink
        self._card = json.loads(self._fetch("model.json"))
        codec = model.CODECS[self._card["codec"]]
        self._encoder = codec.encoder(lambda name: self._fetch(f"codec/{name}"))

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
        return self.encode_signature(self._engine.describe(features).signature, bits, known)

    def encode_signature(self, signature: Signatures, bits: int, hints: Hints) -> bytes:
        hints = packet.affordable(inputs.checked_bits(bits), hints)
        payload = self._encoder.encode(signature, hints, packet.payload_bytes(int(bits), hints))
        return packet.pack(packet.Packet(payload, hints), self._card["fingerprint"])

    @cached_property
    def _engine(self) -> Engine:
        files = {name: self._fetch(f"engine/{name}") for name in self._card["engine_files"]}
        return model.load_engine(self._card["engine"], files, cores())

    def _fetch(self, name: str) -> bytes:
        if callable(self._downlink):
            return self._downlink(name)
        try:
            return Path(self._downlink, name).read_bytes()
        except OSError as error:
            raise LookaboutError(
                f"cannot read {error.filename}: {error.strerror}; export the index again"
            ) from error
