import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from synthetic import add_views, index_of

from lookabout.compute.names import from_folder
from lookabout.compute.signatures import dense, similarities, unit_rows, unit_signatures
from lookabout.errors import PacketError
from lookabout.papers.mcvd import entropy
from lookabout.papers.mcvd.codec import McvdCodec
from lookabout.papers.mcvd.division import cross_validated_channels, divide
from lookabout.papers.mcvd.robust_pca import retrieved_means, robust_pca
from lookabout.phone.anchors import pack_anchors, unpack_anchors
from lookabout.phone.files import pack_file, pack_rows, unpack_file, unpack_rows
from lookabout.search.model import CODECS
from lookabout.space import geo
from lookabout.space.poses import Poses, References
from lookabout.types import Fix, Hints, Photo

TOWNS = 4


def synthetic_photos(count=480, is_sparse=False):
    """Four towns 2 km apart, each with a look and a tag of its own."""
    random = np.random.default_rng(0)
    towns = np.arange(count) % TOWNS
    if is_sparse:
        own = sparse.random_array((count, 20_000), density=0.02, rng=random, format="csr")
        shared = sparse.random_array((TOWNS, 20_000), density=0.004, rng=random, format="csr")
        signatures = unit_signatures(own + shared[towns]).astype(np.float32)
    else:
        values = random.normal(size=(count, 512)) + 0.5 * random.normal(size=(TOWNS, 512))[towns]
        signatures = unit_rows(values).astype(np.float32)
    places = geo.moved(
        51.0, 0.0, 2000 * towns + random.normal(0, 150, count), random.normal(0, 150, count)
    )
    photos = [Photo(str(n), *places[n], category=f"town {towns[n]}") for n in range(count)]
    return photos, signatures


def as_references(photos, signatures):
    poses = Poses.joined(Poses.of(photo, [None], n, n) for n, photo in enumerate(photos, start=1))
    return References(signatures, poses)


def synthetic_references(count=480):
    return as_references(*synthetic_photos(count))


def both_halves(codec, snapshot):
    """An encoder that has only the downloads, a function that decodes, and the downloads."""
    views = snapshot.views
    decoder = codec.decoder(from_folder("codec", snapshot.model.files) | codec.fit(views))
    files = {name: decoder.file(name, views) for name in decoder.names(views)}
    return codec.encoder(files.__getitem__), lambda data: decoder.decode(data, views)[0], files


@pytest.fixture(scope="module", params=[False, True], ids=["dense", "sparse"])
def snapshot(request, tmp_path_factory):
    photos = synthetic_photos(is_sparse=request.param)
    with index_of(tmp_path_factory.mktemp("synthetic"), *photos).reading() as snapshot:
        yield snapshot


@pytest.fixture(scope="module")
def references(snapshot):
    return snapshot.views.everything()


@pytest.fixture(scope="module", params=["anchors", "mcvd", "mcvd-tag"])
def halves(request, snapshot):
    return both_halves(CODECS[request.param], snapshot)


def recall(halves, references, size_bytes, hints_of):
    encoder, decode, _ = halves
    hits = []
    for row in range(0, 480, 7):
        payload = encoder.encode(references.signatures[row : row + 1], hints_of(row), size_bytes)
        assert len(payload) <= size_bytes
        hits.append(similarities(references.signatures, decode(payload)).argmax() == row)
    return np.mean(hits)


@pytest.mark.parametrize("size_bytes", [16, 37, 256])
def test_a_signature_finds_itself_by_fix_by_tag_or_by_looks(halves, references, size_bytes):
    poses = references.poses
    for hints_of in (
        lambda row: Hints(Fix(*poses.lat_lon[row], 30)),
        lambda row: Hints(category=f"town {row % TOWNS}"),
        lambda row: Hints(),
    ):
        assert recall(halves, references, size_bytes, hints_of) > 0.9


def test_the_smallest_payloads_fit(halves, references):
    assert recall(halves, references, 2, lambda row: Hints()) < recall(
        halves, references, 4, lambda row: Hints()
    )


def test_no_channel_file_is_over_80_kb(halves):
    assert max(len(data) for name, data in halves[2].items() if "-" in name) <= 80_000


@given(st.binary(max_size=40))
def test_any_payload_decodes_or_is_refused(halves, payload):
    try:
        signature = halves[1](payload)
    except PacketError:
        return
    assert np.isfinite(dense(signature)).all()


def test_a_crowded_channel_is_served_in_parts(tmp_path):
    photos, signatures = synthetic_photos(900)
    index = index_of(tmp_path, photos[:20], signatures[:20])
    add_views(index, photos[20:], signatures[20:])
    with index.reading() as snapshot:
        encoder, _, files = both_halves(CODECS["anchors"], snapshot)
    assert len([name for name in files if name.startswith("leaf-0-")]) > 2
    assert unpack_anchors(encoder.encode(signatures[-1:], Hints(), 16))[0][0] == 900


def test_a_fix_on_a_boundary_is_coded_in_both_channels(tmp_path):
    with index_of(tmp_path, *synthetic_photos()).reading() as snapshot:
        encoder, decode, _ = both_halves(McvdCodec("gps", channels=12), snapshot)
        references, shared = snapshot.views.everything(), []
    for row in range(100):
        hints = Hints(Fix(*references.poses.lat_lon[row], 122))
        payload = encoder.encode(references.signatures[row : row + 1], hints, 16)
        if payload[0] & 0x40:
            shared.append((references.signatures @ decode(payload)[0]).argmax() == row)
    assert len(shared) >= 10
    assert np.mean(shared) > 0.8


@pytest.mark.parametrize("cue", ["gps", "visual", "both", "tag"])
def test_no_channel_mixes_towns(references, cue):
    division = divide(references.signatures, references.poses, cue, 16)
    assigned = division.assign(references.signatures, references.poses)
    towns = np.arange(len(assigned)) % TOWNS
    counts = np.histogram2d(assigned, towns, [np.arange(17), np.arange(TOWNS + 1)])[0]
    assert counts.max(axis=1).sum() >= 0.95 * len(assigned)


def test_cross_validation_divides_only_where_it_helps():
    references = synthetic_references()
    assert cross_validated_channels(references.signatures, references.poses, "gps") >= TOWNS
    shuffled = np.random.default_rng(1).permutation(references.signatures)
    assert cross_validated_channels(shuffled, references.poses, "gps") == 1


def test_robust_pca_recovers_a_planted_low_rank_matrix():
    random = np.random.default_rng(0)
    planted = random.normal(size=(100, 5)) @ random.normal(size=(5, 200))
    errors = np.where(random.random(planted.shape) < 0.05, random.normal(0, 20, planted.shape), 0)
    low_rank, found_errors = robust_pca(planted + errors)
    assert np.linalg.norm(low_rank - planted) < 0.01 * np.linalg.norm(planted)
    assert np.abs(found_errors - errors).max() < 0.5


def test_the_ranking_term_lowers_the_ranking_loss():
    data = synthetic_references(60).signatures
    plain, supervised = (
        np.linalg.norm(robust_pca(data, theta)[0] - retrieved_means(data)) for theta in (0, 3)
    )
    assert supervised < 0.8 * plain


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 255)), max_size=200))
def test_entropy_coding_is_lossless_and_near_the_entropy(pairs):
    bits, chances = [bit for bit, _ in pairs], [chance for _, chance in pairs]
    coded = entropy.encode(bits, chances)
    assert entropy.decode(coded, chances) == bits
    ideal = -sum(np.log2((chance if bit else 256 - chance) / 256) for bit, chance in pairs)
    assert len(coded) <= ideal / 8 + 1.001


@given(
    st.dictionaries(st.integers(1, 10**7), st.floats(0.01, 1), min_size=1, max_size=40),
    st.integers(5, 256),
)
def test_anchors_come_back_in_order_with_their_scores(scores, size_bytes):
    payload = pack_anchors(np.array(list(scores)), np.array(list(scores.values())), size_bytes)
    view_ids, back = unpack_anchors(payload)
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
