"""Indexes of made-up signatures, written through the real store."""

import json

import lookabout
from lookabout.building import changes
from lookabout.building.intake import DescribedPhoto
from lookabout.engines.plugin.engine import PluginEngine
from lookabout.space.frames import space_of
from lookabout.space.poses import Poses
from lookabout.store import database
from lookabout.store.photos import PhotoFile
from lookabout.store.settings import Choices
from lookabout.store.tables import writing
from lookabout.types import no_progress

# Graphs are loaded when first run, and these never are.
_FILES = {
    "extract.onnx": b"",
    "describe.onnx": b"",
    "sizing.json": json.dumps({"area_px": 1, "step_px": 1}).encode(),
}


def _described(photos, signatures):
    for row, photo in enumerate(photos):
        file = PhotoFile(photo, f"/synthetic/{photo.path}", photo.path)
        yield DescribedPhoto(file, signatures[row : row + 1], [({}, b"")])


def index_of(folder, photos, signatures):
    database.create(folder)
    with writing(folder) as tables:
        engine, choices = PluginEngine(_FILES, 1), Choices("plugin", "a test", "anchors")
        space = space_of(Poses.of_photos(enumerate(photos)))
        changes.fill(tables, _described(photos, signatures), engine, choices, space, no_progress)
    return lookabout.open(folder)


def add_views(index, photos, signatures):
    with writing(index.folder) as tables:
        changes.change(tables, no_progress, described=_described(photos, signatures))
