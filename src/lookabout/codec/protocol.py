"""What the rest of Lookabout needs from a codec: a half for the server and one for the phone."""

from collections.abc import Callable, Iterator, Mapping
from typing import Protocol

from lookabout.types import Context, References, Signatures

# Gives a downlink file by name, from the index, a folder or the network.
Fetch = Callable[[str], bytes]


class Encoder(Protocol):
    """The phone's half. It knows only what it fetches."""

    def encode(self, signature: Signatures, context: Context, size_bytes: int) -> bytes:
        """A payload of at most `size_bytes`."""


class Decoder(Protocol):
    """The server's half, for the references as they are now."""

    def names(self) -> Iterator[str]:
        """The files that an encoder may fetch."""

    def file(self, name: str) -> bytes: ...

    def decode(self, payload: bytes) -> Signatures:
        """The estimate, (1, D), of the signature that was encoded."""


class Codec(Protocol):
    def fit(self, references: References) -> Mapping[str, bytes]:
        """The frozen part of the codec, as named files."""

    def encoder(self, fetch: Fetch) -> Encoder: ...

    def decoder(self, files: Mapping[str, bytes], references: References) -> Decoder: ...
