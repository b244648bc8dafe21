"""What an operator chooses, and the limits that every request is held to."""

from dataclasses import dataclass

MAX_PACKET_BYTES = 1024
MAX_PHOTO_BYTES = 64_000_000
MAX_UPLOAD_BYTES = 1_000_000_000
# Of one worker: visitors' photos that are arriving or waiting, and changes that are waiting.
MAX_HELD_BYTES = 512_000_000
MAX_WAITING_PHOTOS = 32
MAX_WAITING_CHANGES = 8
BODY_TIMEOUT_S = 120


@dataclass(frozen=True)
class Demo:
    """A panorama that stands in for the camera, centred on the horizon and on north."""

    path: str
    start_deg: float


@dataclass(frozen=True)
class Settings:
    index: str
    token: str | None  # None lets nobody change the index.
    # Besides localhost and addresses. Any other name may be another site's, pointed at us.
    host_names: tuple[str, ...] = ()
    demo: Demo | None = None
