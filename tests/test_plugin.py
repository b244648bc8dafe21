import shutil

import pytest

import lookabout


def test_a_plugged_in_network_searches_advises_and_refits(
    town, town_folder, tiny_network, tmp_path
):
    network = shutil.copy(tiny_network, tmp_path)
    index = lookabout.build(town_folder / "references.csv", tmp_path / "index", model=network)
    (tmp_path / tiny_network.name).unlink()
    index.refit()
    assert index.info().engine == "plugin"
    for bits in (None, 128):
        sessions = [index.session(bits=bits) for _ in town]
        for square, session in zip(town, sessions, strict=True):
            answer = session.look(square.photograph(square.shops_heading, 0, 0))
            assert answer.candidates[0].label == square.name
        assert sessions[0].reject().turn_deg is not None


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "does not exist"), (b"text", "not a readable"), (b"", "one input")],
)
def test_an_unusable_network_is_refused(shops, tmp_path, content, cause):
    if content is not None:
        (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(lookabout.LookaboutError, match=cause):
        lookabout.build(shops, tmp_path / "index", model=tmp_path / "m.onnx")
    assert not (tmp_path / "index").exists()


def test_a_hub_name_is_looked_up_in_the_cache(cli, shops, tiny_network, tmp_path):
    repository = tmp_path / "models--someone--colours"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs" / "main").write_text("abc")
    shutil.copytree(tiny_network.parent, repository / "snapshots" / "abc" / "onnx")
    name, hub = (
        "someone/colours:onnx/colours.onnx",
        {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"},
    )
    assert "plugin" in cli("build", shops, tmp_path / "index", "--model", name, env=hub).stdout
