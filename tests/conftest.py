import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from PIL import Image

import lookabout
from lookabout.model import ENGINES
from lookabout.town import generate_town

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
