"""From a signature to a packet: the same steps for a `Client` and for a session with `bits`."""

from dataclasses import replace

from lookabout.phone import packet
from lookabout.phone.protocol import Checker, Encoder
from lookabout.space import geo
from lookabout.types import Hints, Signatures


def make_packet(
    encoder: Encoder,
    signature: Signatures,
    check: Checker | None,
    bits: int,
    hints: Hints,
    radius_m: float,
    fingerprint: str,
) -> bytes:
    hints = packet.affordable(bits, hints)
    wide = replace(hints, fix=hints.fix and geo.widened(hints.fix, radius_m))
    payload = encoder.encode(signature, wide, packet.payload_bytes(bits, hints), check)
    return packet.pack(packet.Packet(payload, hints), fingerprint)
