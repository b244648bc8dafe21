"""The bytes that leave the phone. docs/packets.md gives the layout and test vectors."""

import binascii
import math
from dataclasses import dataclass, replace

from lookabout.errors import PacketError, StalePacketError
from lookabout.types import Fix, Hints

MIN_BITS, MAX_BITS = 32, 2048
MAX_OVERHEAD_BYTES = 10
FIX_BYTES = 6

_HAS_FIX, _HAS_HEADING, _HAS_TURN = 0x80, 0x40, 0x20
_LENGTH_MASK = 0x1F
_LAT_STEPS, _LON_STEPS, _ACCURACY_STEPS = 1 << 21, 1 << 22, 1 << 5
_FINEST_ACCURACY_M = 4.0
_ACCURACY_STEPS_PER_DOUBLING = 2
_SHORTEST_BYTES = 4


@dataclass(frozen=True)
class Packet:
    payload: bytes
    hints: Hints


def payload_bytes(bits: int, hints: Hints) -> int:
    """The room for a payload: `bits`, less whatever header goes past the allowed overhead."""
    header = _SHORTEST_BYTES + len(_pack_hints(hints)[1])
    return bits // 8 - max(header - MAX_OVERHEAD_BYTES, 0)


def affordable(bits: int, hints: Hints) -> Hints:
    """`hints`, less the compass and then the turn if they crowd out the smallest payload."""
    choices = (hints, replace(hints, heading=None), Hints(hints.fix, category=hints.category))
    return next(choice for choice in choices if payload_bytes(bits, choice) >= MIN_BITS // 8)


def pack(packet: Packet, fingerprint: str) -> bytes:
    flags, hints = _pack_hints(packet.hints)
    length = _SHORTEST_BYTES + len(hints) + len(packet.payload)
    body = bytes([_model_tag(fingerprint), flags | length & _LENGTH_MASK]) + hints + packet.payload
    return body + _checksum(body, fingerprint)


def unpack(data: bytes, fingerprint: str) -> Packet:
    """Raises PacketError, naming the cause, unless `data` is whole and made for this model."""
    if len(data) < _SHORTEST_BYTES:
        raise PacketError(f"the packet is truncated: it has only {len(data)} bytes")
    if len(data) > MAX_BITS // 8 + MAX_OVERHEAD_BYTES:
        raise PacketError(f"the packet is too long: {len(data)} bytes")
    tag, flags = data[:2]
    if len(data) & _LENGTH_MASK != flags & _LENGTH_MASK:
        raise PacketError("the packet is truncated or garbled: its length is not what it states")
    if data[-2:] != _checksum(data[:-2], fingerprint):
        # If the rest checks out with the right tag, only the tag was hit.
        retagged = bytes([_model_tag(fingerprint)]) + data[1:-2]
        if tag != _model_tag(fingerprint) and data[-2:] != _checksum(retagged, fingerprint):
            raise StalePacketError(
                f"the packet is stale: it was made for model {tag:02x}..., and this index has "
                f"model {fingerprint}; download the encoder again"
            )
        raise PacketError("the packet is garbled: its checksum is wrong")

    rest = data[2:-2]
    fix = heading = turned_deg = None
    angles = (flags & (_HAS_HEADING | _HAS_TURN)).bit_count()
    if len(rest) < FIX_BYTES * bool(flags & _HAS_FIX) + angles:
        raise PacketError("the packet is garbled: it is shorter than its header")
    if flags & _HAS_FIX:
        fix, rest = unpack_fix(rest[:FIX_BYTES]), rest[FIX_BYTES:]
    if flags & _HAS_HEADING:
        heading, rest = rest[0] * 360 / 256, rest[1:]
    if flags & _HAS_TURN:
        turned_deg, rest = int.from_bytes(rest[:1], signed=True) * 360 / 256, rest[1:]
    return Packet(rest, Hints(fix, heading, turned_deg))


def _model_tag(fingerprint: str) -> int:
    return int(fingerprint[:2], 16)


def _checksum(body: bytes, fingerprint: str) -> bytes:
    """The whole fingerprint is checked too, though only its first byte is sent."""
    return binascii.crc_hqx(bytes.fromhex(fingerprint) + body, 0xFFFF).to_bytes(2)


def _pack_hints(hints: Hints) -> tuple[int, bytes]:
    flags, packed = 0, b""
    if hints.fix:
        flags, packed = _HAS_FIX, pack_fix(hints.fix)
    for flag, angle_deg in ((_HAS_HEADING, hints.heading), (_HAS_TURN, hints.turned_deg)):
        if angle_deg is not None:
            flags |= flag
            packed += bytes([math.floor(angle_deg * 256 / 360 + 0.5) % 256])
    return flags, packed


def pack_fix(fix: Fix) -> bytes:
    lat = min(math.floor((fix.lat + 90) / 180 * _LAT_STEPS), _LAT_STEPS - 1)
    lon = math.floor((fix.lon + 180) / 360 * _LON_STEPS) % _LON_STEPS
    doublings = math.log2(max(fix.accuracy_m / _FINEST_ACCURACY_M, 1))
    accuracy = min(math.floor(doublings * _ACCURACY_STEPS_PER_DOUBLING + 0.5), _ACCURACY_STEPS - 1)
    return ((lat * _LON_STEPS + lon) * _ACCURACY_STEPS + accuracy).to_bytes(FIX_BYTES)


def unpack_fix(data: bytes) -> Fix:
    position, accuracy = divmod(int.from_bytes(data), _ACCURACY_STEPS)
    lat, lon = divmod(position, _LON_STEPS)
    return Fix(
        (lat + 0.5) / _LAT_STEPS * 180 - 90,
        (lon + 0.5) / _LON_STEPS * 360 - 180,
        _FINEST_ACCURACY_M * 2 ** (accuracy / _ACCURACY_STEPS_PER_DOUBLING),
    )
