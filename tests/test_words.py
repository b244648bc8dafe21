import cv2
import numpy as np
import pytest
from PIL import Image
from scipy import sparse

import lookabout
from lookabout.engines.graph import Graph, GraphWriter
from lookabout.engines.words import tree
from lookabout.search.inverted_file import scores_in_memory
from lookabout.store import details
from lookabout.types import no_progress


def quantiser(vocabulary, paths):
    graph = GraphWriter()
    words, _ = tree.write_quantiser(graph, vocabulary, "descriptors", paths, 1)
    ports = {"descriptors": (np.uint8, ["n", 128])}, {"words": (words, (np.int64, ["n", 1]))}
    return Graph(graph.serialise(*ports), threads=1)


def test_pruned_nodes_take_no_room():
    known = np.random.default_rng(0).integers(0, 256, (2000, 128), np.uint8)
    whole, pruned = (tree.train(known, 8, 4, fewest, no_progress)[0] for fewest in (2, 100))
    assert len(quantiser(pruned, 1).serialised) < len(quantiser(whole, 1).serialised) / 5


@pytest.mark.parametrize("smallest_split", [2, 40])
def test_all_paths_find_the_nearest_live_word_and_more_paths_do_better(smallest_split):
    known, new = np.random.default_rng(0).integers(0, 256, (2, 400, 128), np.uint8)
    vocabulary, leaves = tree.train(known, 4, 3, smallest_split, no_progress)
    live = np.flatnonzero(vocabulary.live[-1])
    assert set(leaves) == set(live)
    assert (len(live) > 40) == (smallest_split == 2)
    parents = (vocabulary.centres[-2][live // 4] >> 1).astype(int)
    steps = (vocabulary.centres[-1][live] >> 1) - parents
    stored = parents + np.where(steps > 0, 1, -1) * np.abs(steps).mean(axis=1, keepdims=True)
    distances = (((new[:, None] >> 1) - stored) ** 2).sum(axis=2)
    found = [quantiser(vocabulary, paths)(descriptors=new)["words"][:, 0] for paths in (1, 3, 16)]
    assert all(set(words) <= set(live) for words in found)
    reached = [distances[np.arange(len(new)), np.searchsorted(live, words)] for words in found]
    assert reached[0].mean() > reached[1].mean() >= reached[2].mean()
    assert reached[2] == pytest.approx(distances.min(axis=1), rel=1e-3)


@pytest.mark.parametrize("kernel", ["cosine", "intersection"])
def test_the_inverted_file_agrees_with_plain_arithmetic(kernel):
    rows = sparse.random_array((30, 200), density=0.1, format="csr", rng=0)
    values = rows.toarray()
    plain = (
        values @ values[4]
        if kernel == "cosine"
        else np.minimum(values, values[4]) ** 2 @ np.ones(200)
    )
    assert scores_in_memory(rows[4:5], rows.T.tocsr(), kernel) == pytest.approx(plain)


def test_a_tilted_cover_is_found_with_its_outline(town, shops, tmp_path):
    index = lookabout.build(shops, tmp_path / "index", "words")
    cover = np.asarray(Image.open(shops / "first" / f"{town[3].name}.jpg"))
    corners = np.float32([[0.7, 0.1], [0.78, 0.85], [0.25, 0.9], [0.2, 0.2]])
    square = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]]) * len(cover)
    tilt = cv2.getPerspectiveTransform(square, corners * np.float32([640, 480]))
    answer = index.session().look(Image.fromarray(cv2.warpPerspective(cover, tilt, (640, 480))))
    assert (answer.found, answer.candidates[0].path) == (
        True,
        str(shops / "first" / f"{town[3].name}.jpg"),
    )
    assert np.array(answer.outline) == pytest.approx(corners, abs=0.03)


@pytest.mark.parametrize(
    "text",
    [
        "sampling=dense,descriptor=sift",
        "sampling=dense,descriptor=sift,rotation=upright",
        "keypoints=400,paths=1",
        "branching=10,depth=4,paths=10,weighting=tf-idf,kernel=intersection,verification=neighbourhood",
        "assignment=soft,weighting=tf,verification=none,depth=1,branching=512",
    ],
)
def test_the_papers_options_work_and_survive_a_refit(town, shops, tmp_path, text):
    options = lookabout.WordsOptions.parse(text)
    index = lookabout.build(shops / "first", tmp_path / "index", "words", words=options)
    fingerprint = index.info().fingerprint
    index.refit()
    assert index.info().fingerprint == fingerprint
    for square in town[:5]:
        answer = index.session().look(square.photograph(square.shops_heading, 0.3, 0))
        assert answer.candidates[0].label == square.name


def test_fewer_keypoints_are_sought_in_a_smaller_picture(tmp_path):
    blobs = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    Image.fromarray(blobs).resize((512, 512)).save(tmp_path / "rich.png")
    options = lookabout.WordsOptions(keypoints=425, rotation="upright")
    index = lookabout.build(tmp_path / "rich.png", tmp_path / "index", "words", words=options)
    found = index.describe(tmp_path / "rich.png").details
    assert len(found["cells"]) == 425
    assert found["size"].prod() == pytest.approx(90_000, rel=0.03)


@pytest.mark.parametrize(
    "text",
    ["colour=red", "kernel=rbf", "depth=x", "branching=10,depth=7", "keypoints=0", "keypoints=851"],
)
def test_bad_options_are_refused(text):
    with pytest.raises(lookabout.LookaboutError):
        lookabout.WordsOptions.parse(text)


def test_a_collection_with_no_features_builds_and_finds_nothing(blank, tmp_path):
    blank.save(tmp_path / "blank.png")
    index = lookabout.build(tmp_path / "blank.png", tmp_path / "index", "words")
    assert not any(index.session(bits=bits).look(blank).found for bits in (None, 128))


def test_a_view_is_stored_small_and_its_features_come_back(tmp_path):
    blobs = np.random.default_rng(0).integers(0, 256, (64, 48, 3), np.uint8)
    Image.fromarray(blobs).resize((384, 512)).save(tmp_path / "rich.png")
    index = lookabout.build(tmp_path / "rich.png", tmp_path / "index", "words")
    shot = index.describe(tmp_path / "rich.png")
    with index.reading() as snapshot:
        (stored,), (record,) = snapshot.details(np.array([1])), snapshot.tables.records()
        signature = snapshot.tables.references().signatures
    features = len(stored["cells"])
    assert features > 850
    assert len(details.to_bytes(stored)) + len(record) < 16 * features
    assert 7000 < len(index.thumbnail(1)) <= 8500
    assert abs(signature - shot.signature).max() < 1e-4
    assert all(np.array_equal(stored[name], shot.details[name]) for name in ("cells", "codes"))
    kept, exact = (one["frames"].astype(float) for one in (stored, shot.details))
    assert kept[:, :2] == pytest.approx(exact[:, :2], abs=0.5)
    assert kept[:, 2] == pytest.approx(exact[:, 2], rel=0.03)
    assert np.cos(kept[:, 3] - exact[:, 3]).min() > 0.998


@pytest.mark.parametrize(("radius_m", "code_bytes"), [(5, 16), (25, 8)])
def test_only_places_indoors_keep_long_codes_and_exact_frames(town, tmp_path, radius_m, code_bytes):
    town[0].photograph(town[0].shops_heading).save(tmp_path / "wall.jpg")
    (tmp_path / "plan.csv").write_text("path,x,y\nwall.jpg,1,2\n")
    index = lookabout.build(tmp_path / "plan.csv", tmp_path / "index", "words", radius_m=radius_m)
    with index.reading() as snapshot:
        (stored,) = snapshot.details(np.array([1]))
    exact = index.describe(tmp_path / "wall.jpg").details["frames"]
    assert stored["codes"].shape[1] == code_bytes
    assert np.array_equal(stored["frames"], exact) == (code_bytes == 16)


def test_features_are_verified_where_each_has_a_word_to_itself(town, tmp_path):
    town[0].photograph(town[0].shops_heading).save(tmp_path / "shops.png")
    flat = lookabout.WordsOptions(depth=1, branching=2000)
    index = lookabout.build(tmp_path / "shops.png", tmp_path / "index", "words", words=flat)
    assert index.session().look(town[0].photograph(town[0].shops_heading, 0.3, 0)).found
