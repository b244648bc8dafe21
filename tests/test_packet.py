from base64 import urlsafe_b64encode
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lookabout import LookaboutError
from lookabout.errors import PacketError
from lookabout.phone.packet import Packet, pack, payload_bytes, unpack
from lookabout.search.visit import PhotoLook, Visit, pack_visit, unpack_visit
from lookabout.space import geo
from lookabout.types import Fix, Hints

MODEL = "0123456789abcdef"
angles = st.none() | st.floats(-720, 720)
fixes = st.none() | st.builds(Fix, st.floats(-90, 90), st.floats(-180, 180), st.floats(4, 1e5))
all_hints = st.builds(Hints, fixes, angles, angles)
packets = st.builds(Packet, st.binary(max_size=64), all_hints)


@given(packets)
def test_a_packet_survives_the_trip(packet):
    back = unpack(pack(packet, MODEL), MODEL)
    sent, got = packet.hints, back.hints
    assert back.payload == packet.payload
    assert (sent.fix is None) == (got.fix is None)
    if sent.fix:
        assert geo.distance_m((sent.fix.lat, sent.fix.lon), (got.fix.lat, got.fix.lon)) < 7
        assert got.fix.accuracy_m == pytest.approx(sent.fix.accuracy_m, rel=0.2)
    for before, after in ((sent.heading, got.heading), (sent.turned_deg, got.turned_deg)):
        assert after is None if before is None else abs(geo.signed_deg(after - before)) < 0.71


@given(st.integers(32, 2048), all_hints)
def test_a_packet_is_at_most_ten_bytes_longer_than_its_bits(bits, hints):
    full = Packet(bytes(payload_bytes(bits, hints)), hints)
    assert len(pack(full, MODEL)) <= bits / 8 + 10


@given(packets)
def test_every_truncation_and_every_flipped_bit_is_refused(packet):
    data = pack(packet, MODEL)
    for length in range(len(data)):
        with pytest.raises(PacketError, match=r"truncated|garbled"):
            unpack(data[:length], MODEL)
    for bit in range(8 * len(data)):
        with pytest.raises(PacketError, match="garbled"):
            unpack((int.from_bytes(data) ^ 1 << bit).to_bytes(len(data)), MODEL)


def test_a_packet_for_another_model_is_refused():
    data = pack(Packet(b"abcd", Hints()), MODEL)
    with pytest.raises(PacketError, match=r"stale.*fedcba9876543210"):
        unpack(data, "fedcba9876543210")
    with pytest.raises(PacketError):
        unpack(data, "01ffffffffffffff")


@given(
    st.lists(st.binary(max_size=266) | st.lists(st.integers(1, 10**8), max_size=100), max_size=6),
    st.lists(st.integers(1, 10**8), max_size=9),
)
def test_a_visit_comes_back_as_it_was(looks, rejected):
    hints = Hints(heading=None, turned_deg=-90)
    packed = tuple(
        look if isinstance(look, bytes) else PhotoLook(np.array(look), np.ones(len(look)), hints)
        for look in looks
    )
    visit = unpack_visit(pack_visit(Visit(packed, tuple(rejected), 7)))
    assert (list(visit.rejected_ids), visit.shown_id) == (rejected, 7)
    assert [v if isinstance(v, bytes) else v.view_ids.tolist() for v in visit.looks] == looks
    assert all(v.hints.turned_deg == 270 for v in visit.looks if isinstance(v, PhotoLook))


@pytest.mark.parametrize("engine", ["learned"], indirect=True)
@given(data=st.binary(max_size=60), is_photo=st.booleans())
def test_any_saved_visit_is_resumed_or_refused(pristine_shop_index, data, is_photo):
    entry = (len(data) | 0x8000 * is_photo).to_bytes(2, "little") + data
    for saved in (data, bytes(5) + entry):
        with suppress(LookaboutError):
            assert (
                pristine_shop_index.session(resume=urlsafe_b64encode(saved).decode()).reject().text
            )
