import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from types import SimpleNamespace

import onnx
import pytest
from hypothesis import settings
from onnx import helper
from PIL import Image

import lookabout
from lookabout.cli.town import generate_town
from lookabout.search.model import ENGINES

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("LOOKABOUT_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the evaluation photos are not here; set LOOKABOUT_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def town_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("town")


@pytest.fixture(scope="session")
def town(town_folder):
    return generate_town(town_folder, squares=10)


@pytest.fixture(scope="session", params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture(scope="session")
def town_index(town, town_folder, engine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("indexes") / "town.lookabout"
    return lookabout.build(town_folder / "references.csv", folder, engine)


@pytest.fixture(scope="session")
def shops(town, tmp_path_factory):
    """Plain photos of each square's shops: five in `first`, the others in `more`."""
    folder = tmp_path_factory.mktemp("shops")
    for square in town:
        path = folder / ("first" if square.number < 5 else "more") / f"{square.name}.jpg"
        path.parent.mkdir(exist_ok=True)
        square.photograph(square.shops_heading, 0, 0).save(path, quality=92)
    return folder


@pytest.fixture(scope="session")
def pristine_shop_index(shops, engine, tmp_path_factory):
    return lookabout.build(shops / "first", tmp_path_factory.mktemp("indexes") / "shops", engine)


@pytest.fixture
def shop_index(pristine_shop_index, tmp_path):
    """An index of five photos that a test may change."""
    return lookabout.open(shutil.copytree(pristine_shop_index.folder, tmp_path / "shops"))


@pytest.fixture
def blank():
    return Image.new("RGB", (640, 480), "grey")


@pytest.fixture(scope="session")
def cli():
    def run(*arguments, env=None, cwd=None):
        command = [sys.executable, "-m", "lookabout", *map(str, arguments)]
        environment = os.environ | (env or {})
        return subprocess.run(command, capture_output=True, text=True, env=environment, cwd=cwd)

    return run


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """Runs a command that serves, on a free port of this machine."""

    @contextmanager
    def start(*arguments):
        home = tmp_path_factory.mktemp("server")
        command = [sys.executable, "-m", "lookabout", *map(str, arguments), "--port", "0"]
        environment = os.environ | {"XDG_CONFIG_HOME": str(home), "PYTHONIOENCODING": "utf-8"}
        with (
            (home / "log").open("w") as log,
            subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=log, encoding="utf-8", env=environment
            ) as process,
        ):
            try:
                lines = list(takewhile(lambda line: "Ctrl-C" not in line, process.stdout))
                links = dict(line.split() for line in lines if "://" in line)
                assert "Visitors:" in links, (home / "log").read_text()
                operator = links.get("Operator:", "")
                yield SimpleNamespace(
                    url=links["Visitors:"],
                    operator=operator,
                    signed={"Authorization": f"Bearer {operator.partition('#token=')[2]}"},
                    printed="".join(lines),
                    log=home / "log",
                )
            finally:
                process.send_signal(signal.SIGINT)
                process.wait(30)

    return start


@pytest.fixture(scope="session")
def tiny_network(tmp_path_factory):
    """An ONNX file that describes a picture by the mean colours of an 8 x 8 grid."""
    node = helper.make_node("AveragePool", ["x"], ["y"], kernel_shape=[8, 8], strides=[8, 8])
    ports = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n", 3, side, side])]
        for name, side in (("x", 64), ("y", 8))
    ]
    graph = helper.make_graph([node], "colours", *ports)
    path = tmp_path_factory.mktemp("network") / "colours.onnx"
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 12)], ir_version=7), path
    )
    return path
