from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image
from scipy.special import erf, softmax
from sklearn.datasets import load_sample_image

import lookabout
from lookabout.compute.signatures import unit_rows
from lookabout.engines.graph import Graph, GraphWriter
from lookabout.engines.learned import dinov2, patch_matching
from lookabout.engines.learned.aggregation import fit_aggregator
from lookabout.engines.learned.engine import LearnedTrainer
from lookabout.engines.learned.heads import Heads, heads_of
from lookabout.engines.learned.token_weights import fit_token_weights
from lookabout.errors import ModelError
from lookabout.photos import decoding
from lookabout.search import retries
from lookabout.search.matching import Matcher
from lookabout.space.poses import Poses
from lookabout.space.radius import Radius
from lookabout.types import Photo, no_progress


def plain_dinov2(weights, pixels):
    """The published network in NumPy, at its trained size of 37 x 37 patches."""

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    values = np.float32((pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225])
    patches = values.reshape(37, 14, 37, 14, 3).transpose(0, 2, 4, 1, 3).reshape(37 * 37, -1)
    name = "embeddings.patch_embeddings.projection"
    x = patches @ weights[f"{name}.weight"].reshape(384, -1).T + weights[f"{name}.bias"]
    x = (
        np.vstack([weights["embeddings.cls_token"][0], x])
        + weights["embeddings.position_embeddings"][0]
    )
    for layer in (f"encoder.layer.{number}" for number in range(12)):
        query, key, value = (
            linear(norm(x, f"{layer}.norm1"), f"{layer}.attention.attention.{part}")
            .reshape(-1, 6, 64)
            .swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        mixed = (softmax(query @ key.mT / 8, axis=-1) @ value).swapaxes(0, 1).reshape(-1, 384)
        x += (
            linear(mixed, f"{layer}.attention.output.dense")
            * weights[f"{layer}.layer_scale1.lambda1"]
        )
        hidden = linear(norm(x, f"{layer}.norm2"), f"{layer}.mlp.fc1")
        hidden *= (1 + erf(hidden / 2**0.5)) / 2
        x += linear(hidden, f"{layer}.mlp.fc2") * weights[f"{layer}.layer_scale2.lambda1"]
    return norm(x, "layernorm")[1:]


def test_the_int8_graph_agrees_with_the_float_network():
    weights = dinov2.BACKBONES["standard"].download()
    pixels = np.asarray(Image.fromarray(load_sample_image("china.jpg")).resize((518, 518)))
    ours = Graph(dinov2.assemble(weights, kept_patches=37 * 37), threads=2)(pixels=pixels)
    plain = plain_dinov2(weights, pixels)[(37 * ours["centres"]).astype(int) @ [1, 37]]
    lengths = np.linalg.norm(plain, axis=1) * np.linalg.norm(ours["tokens"], axis=1)
    assert ((plain * ours["tokens"]).sum(axis=1) / lengths).mean() > 0.97


def test_patches_must_move_together_to_count():
    random = np.random.default_rng(0)
    centres = (np.indices((12, 12)).reshape(2, -1).T * 18 + 10).astype(np.uint8)
    weights = np.full(144, 1 / 144)
    codes, others = random.integers(0, 256, (2, 144, 48), np.uint8)
    references = [
        {"codes": codes, "centres": centres + 30, "weights": weights},
        {"codes": codes, "centres": random.permutation(centres), "weights": weights},
        {"codes": others, "centres": centres, "weights": weights},
    ]
    query = {"codes": codes, "centres": centres, "weights": weights}
    shifted, scrambled, unrelated = patch_matching.verify(query, references).bonus
    assert shifted > 3 * scrambled > 0
    references[0]["weights"] = weights / 100  # as on a bus
    assert patch_matching.verify(query, references).bonus[0] == pytest.approx(shifted / 10)
    assert unrelated == pytest.approx(0, abs=1e-3)


def test_patches_that_every_place_has_weigh_little():
    random = np.random.default_rng(0)
    tokens = random.normal(size=(80, 40, 384))
    tokens[:, :20] += 2 * random.normal(size=384)
    tokens, centres = unit_rows(tokens).astype(np.float32), random.random((80, 40, 2), np.float32)
    weights = fit_token_weights(tokens, centres, np.eye(80, dtype=bool)).of(tokens, centres)
    assert weights[:, 20:].mean() > 2 * weights[:, :20].mean()


def test_one_token_with_huge_activations_does_not_spoil_the_others():
    random = np.random.default_rng(0)
    tokens = random.normal(size=(1, 50, 64)).astype(np.float32)
    tokens[0, :, 0], tokens[0, 0, 0] = -1, 100
    first, second = random.normal(0, 0.1, (256, 64)), random.normal(0, 0.1, (64, 256))
    layer = {"norm2.weight": np.ones(64), "norm2.bias": np.zeros(64), "mlp.fc2.weight": second}
    layer |= {"mlp.fc2.bias": np.zeros(64), "layer_scale2.lambda1": np.ones(64)}

    def output(outlier):
        first[0] = outlier * np.eye(64)[0]
        second[:, 0] = 0
        graph, port = GraphWriter(), (np.float32, [1, 50, 64])
        own = layer | {"mlp.fc1.weight": first, "mlp.fc1.bias": np.zeros(256)}
        result = dinov2._perceptron(graph, own, "x")
        return Graph(graph.serialise({"x": port}, {"y": (result, port)}), 1)(x=tokens)["y"][0, 1:]

    assert np.vecdot(unit_rows(output(0)), unit_rows(output(100))).mean() > 0.98


def weights_of_the_first(count, tokens, traffic=None):
    """The weight of each of the first `count` patches, over that of each of the others."""
    centres = np.random.default_rng(1).random((*tokens.shape[:2], 2), np.float32)
    features = [
        {"tokens": own, "centres": at, "textures": np.ones(len(at), np.float32)}
        for own, at in zip(tokens.astype(np.float32), centres, strict=True)
    ]
    poses = Poses.of_photos((n, Photo("", 50.0, 0.0)) for n in range(len(tokens)))
    graph = Graph(fit_aggregator(features, poses, Radius(25), traffic, no_progress), 1)
    weights = graph(**features[0])["weights"]
    return weights[:count].mean() / weights[count:].mean()


def test_patches_that_repeat_within_a_picture_share_one_weight():
    tokens = np.random.default_rng(0).normal(size=(12, 60, 384))
    tokens[:, :10] = tokens[:, :1]
    assert weights_of_the_first(10, tokens) == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize(
    ("moving", "is_ignored"), [(10, True), (30, False)], ids=["street", "cars"]
)
def test_what_moves_weighs_little_unless_the_collection_is_about_it(moving, is_ignored):
    tokens = np.random.default_rng(0).normal(size=(12, 60, 384))
    tokens[..., 0] = 3 * (np.arange(60) < moving)
    head = np.float32([100, *np.zeros(383), -7.5])
    share = weights_of_the_first(moving, tokens, Heads(head, np.empty(0)))
    assert share == pytest.approx(0.08 if is_ignored else 1, rel=0.2)


def test_the_fixed_head_marks_a_parked_car_and_not_the_houses(real_data):
    features = LearnedTrainer("standard").extract(
        decoding.read_pixels(real_data / "lund" / "20.jpg")
    )
    moves = heads_of("standard").moves(unit_rows(features["tokens"].astype(np.float32)))
    x, y = features["centres"].T
    assert moves[(abs(x - 0.72) < 0.14) & (abs(y - 0.75) < 0.13)].mean() > 0.5
    assert moves[y < 0.4].max() < 0.2


def test_traffic_is_ignored_only_outdoors(shops, town_folder, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(Heads, "moves", lambda _, tokens: asked.append(1) or 0 * tokens[..., 0])
    lookabout.build(shops / "first", tmp_path / "gallery", "learned")
    assert not asked
    rows = (f"{path},50,{n / 100}" for n, path in enumerate((shops / "first").iterdir()))
    (tmp_path / "street.csv").write_text("\n".join(["path,lat,lon", *rows]))
    lookabout.build(tmp_path / "street.csv", tmp_path / "street", "learned")
    assert asked


def test_the_best_quality_is_kept_by_a_refit_until_another_is_asked_for(town, shops, tmp_path):
    try:
        index = lookabout.build(shops / "first", tmp_path / "index", "learned", quality="best")
    except ModelError as error:
        pytest.skip(f"DINOv2-base is not to be had: {error}")
    photo = town[2].photograph(town[2].shops_heading)
    for quality, width in ((None, 96), ("standard", 48)):
        index.refit(quality=quality)
        assert index.describe(photo).details["codes"].shape[1] == width
        assert index.session().look(photo.rotate(90)).candidates[0].label == town[2].name
    with pytest.raises(lookabout.LookaboutError, match="standard, best"):
        index.refit(quality="high")


@pytest.mark.parametrize("engine", ["learned"], indirect=True)
@pytest.mark.parametrize(("chance", "alone", "on_a_walk"), [(0.2, 0, 1), (0.6, 1, 1), (0.9, 0, 0)])
def test_a_near_miss_is_tried_closer_in_and_so_is_any_weak_photo_of_a_walk(
    town, town_index, chance, alone, on_a_walk, monkeypatch
):
    zoom = Mock(wraps=retries.with_zoom)
    monkeypatch.setattr(retries, "with_zoom", zoom)
    monkeypatch.setattr(retries, "_LEAST_CHANCE", 1)  # No turn uses up the extra looks.
    monkeypatch.setattr(Matcher, "chances_alone", lambda _, m, __: np.full(len(m.views), chance))
    photo = town[0].photograph(town[0].shops_heading)
    town_index.session().look(photo)
    assert zoom.call_count == alone
    list(town_index.track([photo]))
    assert zoom.call_count == alone + on_a_walk
