"""A visitor's looks so far as a short text, which the phone keeps so that no server has to.

It needs no signature: whoever forges one misleads only themselves.
"""

import base64
import math
import struct
from dataclasses import dataclass

import numpy as np

from lookabout.errors import PacketError
from lookabout.types import Floats, Hints, Ints

MOST_LOOKS, MOST_REJECTIONS, MOST_MATCHES = 6, 60, 100

_HEADER = struct.Struct("<IB")
_ENTRY = struct.Struct("<H")
_ANGLES = struct.Struct("<ee")
_MATCH = np.dtype([("view", "<u4"), ("score", "<f2")])
_IS_PHOTO = 0x8000


@dataclass(frozen=True)
class PhotoLook:
    """What is left of a photo once it has been searched for. A packet is kept as it came."""

    view_ids: Ints
    scores: Floats
    hints: Hints  # Only its angles are packed.


@dataclass(frozen=True)
class Visit:
    looks: tuple[bytes | PhotoLook, ...] = ()
    rejected_ids: tuple[int, ...] = ()
    shown_id: int = 0  # the view that a rejection would rule out, or 0


def pack_visit(visit: Visit) -> str:
    rejected = visit.rejected_ids[-MOST_REJECTIONS:]
    data = _HEADER.pack(visit.shown_id, len(rejected)) + np.array(rejected, "<u4").tobytes()
    for look in visit.looks[-MOST_LOOKS:]:
        body = look if isinstance(look, bytes) else _pack_photo(look)
        data += _ENTRY.pack(len(body) | _IS_PHOTO * isinstance(look, PhotoLook)) + body
    return base64.urlsafe_b64encode(data).decode()


def unpack_visit(text: str) -> Visit:
    try:
        data = base64.b64decode(text, b"-_", validate=True)
        shown_id, count = _HEADER.unpack_from(data)
        rejected = struct.unpack_from(f"<{count}I", data, _HEADER.size)
        at = _HEADER.size + 4 * count
        looks: list[bytes | PhotoLook] = []
        while at < len(data) and len(looks) < MOST_LOOKS:
            is_photo, size = divmod(_ENTRY.unpack_from(data, at)[0], _IS_PHOTO)
            (body,) = struct.unpack_from(f"{size}s", data, at + _ENTRY.size)
            looks.append(_unpack_photo(body) if is_photo else body)
            at += _ENTRY.size + size
    except (ValueError, TypeError, struct.error) as error:
        raise PacketError("the saved visit is garbled; start a new one") from error
    return Visit(tuple(looks), rejected, shown_id)


def _pack_photo(look: PhotoLook) -> bytes:
    matches = np.empty(min(len(look.view_ids), MOST_MATCHES), _MATCH)
    matches["view"], matches["score"] = look.view_ids[:MOST_MATCHES], look.scores[:MOST_MATCHES]
    angles = (look.hints.heading, look.hints.turned_deg)
    return _ANGLES.pack(*(math.nan if a is None else a % 360 for a in angles)) + matches.tobytes()


def _unpack_photo(body: bytes) -> PhotoLook:
    heading, turned_deg = (a if math.isfinite(a) else None for a in _ANGLES.unpack_from(body))
    matches = np.frombuffer(body, _MATCH, offset=_ANGLES.size)[:MOST_MATCHES]
    matches = matches[np.isfinite(matches["score"])]
    scores = matches["score"].astype(np.float32)
    return PhotoLook(matches["view"].astype(np.int64), scores, Hints(None, heading, turned_deg))
