import numpy as np
import pytest
from PIL import Image, ImageDraw
from sklearn.datasets import load_sample_image

from lookabout.engines import evidence
from lookabout.engines.graph import Graph


@pytest.fixture(scope="module")
def loaded(town_index):
    with town_index.reading() as snapshot:
        return snapshot.model.engine


def details_of(engine, picture):
    return engine.describe(engine.extract(np.asarray(picture))).details


def as_a_phone_has_them(side, details):
    flat = {name: array.ravel() for name, array in details.items()}
    for name, array in flat.items():
        if array.dtype == np.float16:
            flat[name] = array.astype(np.float32)
        elif side == "ours" and name.endswith("centres"):
            flat[name] = array / np.float32(255)
        elif side == "ours" and name.endswith("cells"):
            flat[name] = array.astype(np.int64)
    return {f"{side}/{name}": array for name, array in flat.items()}


def test_the_engines_loops_agree_with_the_phones_graph(town, loaded, blank):
    pictures = [
        square.photograph(square.shops_heading + turn_deg, step_m, 0)
        for square in town[:2]
        for turn_deg, step_m in ((0, 0), (12, 1))
    ]
    every = [details_of(loaded, picture) for picture in (*pictures, blank)]
    graph = Graph(evidence.graph_of(loaded.checks), threads=1)
    for ours in every:
        by_graph = [
            graph(**as_a_phone_has_them("ours", ours), **as_a_phone_has_them("theirs", theirs))
            for theirs in every
        ]
        by_loops = loaded.verify(ours, every).evidence
        assert [one["evidence"] for one in by_graph] == pytest.approx(by_loops, rel=0.01, abs=0.01)
    same_shops, other_shops, nothing = loaded.verify(every[0], every[1::2] + every[4:]).evidence
    assert same_shops > 2 * max(other_shops, nothing, 1)


@pytest.mark.parametrize("engine", ["words"], scope="session")
def test_a_watermark_is_no_evidence_but_the_same_picture_is(loaded):
    def marked(name, left_px):
        picture = Image.fromarray(load_sample_image(name)).resize((512, 384))
        picture.paste("grey", (0, 320, 512, 384))
        ImageDraw.Draw(picture).text((left_px, 340), "©Kafy24", font_size=20)
        return details_of(loaded, picture)

    ours, others = marked("china.jpg", 10), [marked("flower.jpg", left) for left in (10, 210)]
    in_place, moved, itself = loaded.verify(ours, [*others, ours]).evidence
    assert (in_place < moved / 3, moved > 1, itself > 100) == (True,) * 3
