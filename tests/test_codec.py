from contextlib import ExitStack
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic import TOWNS, add_views, both_halves, index_of, synthetic_photos

from lookabout.compute.signatures import dense, mix, similarities, unit_signatures
from lookabout.errors import PacketError
from lookabout.papers.mcvd.division import divide
from lookabout.phone.anchor_payload import pack_anchors, unpack_anchors
from lookabout.phone.anchors import AnchorEncoder
from lookabout.phone.files import Downloads, pack_file, pack_rows, unpack_file, unpack_rows
from lookabout.search.model import CODECS
from lookabout.types import Fix, Hints


@pytest.fixture(scope="module", params=["dense", "sparse"])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def snapshots(tmp_path_factory):
    with ExitStack() as stack:
        yield {
            kind: stack.enter_context(
                index_of(
                    tmp_path_factory.mktemp(kind), *synthetic_photos(is_sparse=kind == "sparse")
                ).reading()
            )
            for kind in ("dense", "sparse")
        }


@pytest.fixture(scope="module")
def references(snapshots, kind):
    return snapshots[kind].views.everything()


@pytest.fixture(scope="module")
def fitted(snapshots):
    return cache(lambda kind, codec: both_halves(CODECS[codec], snapshots[kind]))


@pytest.fixture(scope="module", params=["anchors", "mcvd", "mcvd-tag", "mcvd-paper"])
def halves(request, fitted, kind):
    return fitted(kind, request.param)


def recall(halves, references, size_bytes, hints_of, decoy_share=0.0):
    """A query is its reference, some noise, and perhaps a reference of the next town."""
    encoder, decode, _ = halves
    hits, signatures = [], references.signatures
    for row in range(0, 470, 7):
        weights = np.random.default_rng(row).normal(0, 0.02, (1, 480))
        weights[0, row : row + 2] = 1, decoy_share
        query = unit_signatures(mix(weights, signatures))
        payload = encoder.encode(query, hints_of(row), size_bytes)
        assert len(payload) <= size_bytes
        hits.append(similarities(signatures, decode(payload).signature).argmax() == row)
    return np.mean(hits)


@pytest.mark.parametrize("size_bytes", [16, 37, 256])
def test_a_noisy_signature_finds_its_reference(halves, references, size_bytes):
    assert recall(halves, references, size_bytes, lambda row: Hints()) > 0.85


@pytest.mark.parametrize(
    ("codec", "cue"), [("anchors", "fix"), ("anchors", "tag"), ("mcvd", "fix"), ("mcvd-tag", "tag")]
)
def test_a_fix_or_a_tag_chooses_between_towns_that_look_alike(fitted, kind, references, codec, cue):
    def hints_of(row):
        fix = Fix(*references.poses.lat_lon[row], 43)
        return Hints(fix) if cue == "fix" else Hints(category=f"town {row % TOWNS}")

    size_bytes = 4 if codec == "anchors" else 16  # With one anchor, the phone has to choose.
    unaided, aided = (
        recall(fitted(kind, codec), references, size_bytes, hints, decoy_share=1.5)
        for hints in (lambda row: Hints(), hints_of)
    )
    # A tag's dense basis has half as many directions as views, and may lose the decoy.
    assert unaided < (0.4 if (kind, codec) == ("dense", "mcvd-tag") else 0.2)
    assert aided > 0.7


def test_the_smallest_payload_fits_and_still_finds(halves, references):
    """Four bytes hold one anchor, or a channel and 16 of its bits. Chance is 1 in 480."""
    is_anchors = isinstance(halves[0], AnchorEncoder)
    assert recall(halves, references, 4, lambda row: Hints()) > (0.9 if is_anchors else 0.25)


def test_no_channel_file_is_over_80_kb(halves):
    assert max(len(data) for name, data in halves[2].items() if "-" in name) <= 80_000


@given(st.binary(max_size=40))
def test_any_payload_decodes_or_is_refused(halves, payload):
    try:
        signature = halves[1](payload).signature
    except PacketError:
        return
    assert np.isfinite(dense(signature)).all()


def test_a_phone_reads_further_leaves_only_until_it_is_convinced(fitted, snapshots):
    """A weak match, in a picture that is mostly like other towns."""
    signatures, files = (
        snapshots["sparse"].views.everything().signatures,
        fitted("sparse", "anchors")[2],
    )
    weights = np.where(np.arange(480) % TOWNS, 0.03, 0.0)[None]
    weights[0, 0] = 1

    def best_and_files(evidence):
        fetched = []
        encoder = AnchorEncoder(Downloads(lambda name: fetched.append(name) or files[name]))
        query = unit_signatures(mix(weights, signatures))
        payload = encoder.encode(query, Hints(), 16, lambda ids: np.full(len(ids), evidence))
        return unpack_anchors(payload)[0][0], {name for name in fetched if "leaf" in name}

    (hasty, few), (best, many) = best_and_files(9.0), best_and_files(0.5)
    assert hasty != best == 1
    assert few < many


def test_a_crowded_channel_is_served_in_parts(tmp_path):
    photos, signatures = synthetic_photos(900)
    index = index_of(tmp_path, photos[:20], signatures[:20])
    add_views(index, photos[20:], signatures[20:])
    with index.reading() as snapshot:
        encoder, _, files = both_halves(CODECS["anchors"], snapshot)
    assert len([name for name in files if name.startswith("leaf-0-")]) > 2
    assert unpack_anchors(encoder.encode(signatures[-1:], Hints(), 16))[0][0] == 900


@pytest.mark.parametrize("cue", ["gps", "visual", "both", "tag"])
def test_no_channel_mixes_towns(references, cue):
    division = divide(references.signatures, references.poses, cue, 16)
    assigned = division.assign(references.signatures, references.poses)
    towns = np.arange(len(assigned)) % TOWNS
    counts = np.histogram2d(assigned, towns, [np.arange(17), np.arange(TOWNS + 1)])[0]
    assert counts.max(axis=1).sum() >= 0.95 * len(assigned)


@given(
    st.dictionaries(st.integers(1, 10**7), st.floats(0.01, 1), min_size=1, max_size=40),
    st.integers(5, 256),
    st.booleans(),
)
def test_anchors_come_back_in_order_with_their_scores(scores, size_bytes, is_checked):
    values = np.array(list(scores.values()))
    evidence = 30 * values**3 if is_checked else None
    payload = pack_anchors(np.array(list(scores)), values, size_bytes, evidence)
    view_ids, back, evidence = unpack_anchors(payload)
    assert (evidence is not None) == is_checked or size_bytes < 6
    if evidence is not None:
        assert evidence + 0.5 == pytest.approx([30 * scores[n] ** 3 + 0.5 for n in view_ids], 0.08)
    assert len(payload) <= size_bytes
    assert set(view_ids) == set(list(scores)[: max(len(view_ids), 1)])
    assert back == pytest.approx([scores[number] for number in view_ids], abs=0.03)
    assert list(back) == sorted(back, reverse=True)


def test_packed_rows_keep_their_direction(references):
    rows = references.signatures[:50]
    back = unpack_rows(unpack_file(pack_file({}, pack_rows(rows, 500)))[1])
    assert np.diag(similarities(rows, unit_signatures(back))).min() > 0.98
    assert unpack_rows(pack_rows(rows[:0], 500)).shape == (0, rows.shape[1])


def test_damaged_and_newer_files_are_refused():
    with pytest.raises(PacketError, match="damaged"):
        unpack_file(pack_file({}, {})[:-3])
    with pytest.raises(PacketError, match="upgrade"):
        unpack_file(pack_file({"version": 99}, {}))
