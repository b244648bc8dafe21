"""benchmarks/fit_confidence.py makes the shipped weights, so it must keep up with the search."""

from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from marks import words_only

from lookabout.search.confidence import FOUND_CONFIDENCE, fitted


@words_only
def test_weights_can_be_fitted_that_tell_known_shops_from_strangers(
    pristine_shop_index, town, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    fitting, subsets = map(import_module, ("fit_confidence", "subsets"))
    paths, trials = {Path(p.path).stem: p.path for p in pristine_shop_index.photos().values()}, []
    for square in town:
        square.photograph(square.shops_heading, 0.3, 0).save(
            path := tmp_path / f"{square.name}.jpg"
        )
        right = {paths[square.name]} if square.name in paths else set()
        trials.append(subsets.Trial(path, "known" if right else "stranger", None, right))
    subset = SimpleNamespace(
        name="shops",
        size=5,
        engine="auto",
        index=lambda: pristine_shop_index,
        trials=lambda most, tuning_only: trials,
    )
    looks = fitting.as_columns(fitting.looks_at(subset))
    weights = fitting.fit(looks, np.ones(len(looks.name)))
    is_found = fitting.judged(looks, *weights)[0] >= FOUND_CONFIDENCE
    assert (len(is_found), set(looks.groups) <= set(fitted().cues)) == (3 * len(town), True)
    assert is_found[looks.right].mean() > 0.6
    assert not is_found[looks.role == "stranger"].any()
