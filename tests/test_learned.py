import numpy as np
import pytest
from PIL import Image
from scipy.special import erf, softmax
from sklearn.datasets import load_sample_image

from lookabout.compute.signatures import unit_rows
from lookabout.engines.graph import Graph
from lookabout.engines.learned import dinov2, patch_matching
from lookabout.engines.learned.token_weights import fit_token_weights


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
    weights = dinov2.download_weights()
    pixels = np.asarray(Image.fromarray(load_sample_image("china.jpg")).resize((518, 518)))
    ours = Graph(dinov2.assemble(weights, kept_patches=37 * 37), threads=2)(pixels=pixels)
    plain = plain_dinov2(weights, pixels)[(37 * ours["centres"]).astype(int) @ [1, 37]]
    lengths = np.linalg.norm(plain, axis=1) * np.linalg.norm(ours["tokens"], axis=1)
    assert ((plain * ours["tokens"]).sum(axis=1) / lengths).mean() > 0.97


def test_patches_must_move_together_to_count():
    random = np.random.default_rng(0)
    centres = (np.indices((12, 12)).reshape(2, -1).T * 18 + 10).astype(np.uint8)
    codes, others = random.integers(0, 256, (2, 144, 48), np.uint8)
    references = [
        {"codes": codes, "centres": centres + 30},
        {"codes": codes, "centres": random.permutation(centres)},
        {"codes": others, "centres": centres},
    ]
    query = {"codes": codes, "centres": centres, "weights": np.full(144, 1 / 144)}
    shifted, scrambled, unrelated = patch_matching.match_patches(query, references)
    assert shifted > 3 * scrambled > 0
    assert unrelated == pytest.approx(0, abs=1e-3)


def test_patches_that_every_place_has_weigh_little():
    random = np.random.default_rng(0)
    tokens = random.normal(size=(80, 40, 384))
    tokens[:, :20] += 2 * random.normal(size=384)
    tokens, centres = unit_rows(tokens).astype(np.float32), random.random((80, 40, 2), np.float32)
    weights = fit_token_weights(tokens, centres, np.eye(80, dtype=bool)).of(tokens, centres)
    assert weights[:, 20:].mean() > 2 * weights[:, :20].mean()
