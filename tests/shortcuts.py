"""Importing this makes the tests' processes share slow results that depend only on their inputs.

Each is still worked out by the product's own code, once in a run. They are kept in the folder that
LOOKABOUT_TEST_RESULTS names.
"""

import gc
import hashlib
import os
import pickle
import tempfile
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import lookabout.index
from lookabout.cli.town import Square
from lookabout.compute.recent import Recent
from lookabout.engines import registry
from lookabout.engines.graph import Graph
from lookabout.engines.learned.engine import LearnedTrainer
from lookabout.publishing import parts

_EXTRACTORS_OUTPUTS = (["tokens", "centres", "textures"], ["descriptors", "frames"])
_sessions, _load_session = Recent(12), Graph._session.func


def once(key, make):
    """Each caller gets a copy of its own."""
    path = Path(os.environ["LOOKABOUT_TEST_RESULTS"], key)
    if path.exists():
        return pickle.loads(path.read_bytes())
    result = make()
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        pickle.dump(result, file)
    os.replace(file.name, path)
    return result


class _SharedSession:
    """Equal graphs are loaded once in a process, and a picture's features are extracted once."""

    def __init__(self, graph):
        self._graph = graph

    def __getattr__(self, name):
        return getattr(self._loaded(), name)

    def run(self, names, inputs):
        if names not in _EXTRACTORS_OUTPUTS:
            return self._loaded().run(names, inputs)
        pixels = inputs["pixels"]
        seen = hashlib.sha256(pixels.tobytes()).hexdigest()
        key = f"{self._graph.digest} {pixels.dtype} {pixels.shape} {seen}"
        return once(key, lambda: self._loaded().run(names, inputs))

    def _loaded(self):
        graph = self._graph
        return _sessions.get((graph.digest, graph._threads), lambda: _load_session(graph))


def _learned_trainer(quality, graph, is_outdoors):
    graph = graph or once(quality, lambda: LearnedTrainer(quality)._backbone.serialised)
    return LearnedTrainer(quality, graph, is_outdoors)


gc.set_threshold(50_000)  # The usual 700 has the collector run far more often than it needs to.
Graph._session = property(_SharedSession)
registry.LearnedTrainer = _learned_trainer
_runtime = parts._runtime()
parts._runtime = lambda: replace(_runtime, make=partial(once, _runtime.digest, _runtime.make))
# Drawing a square takes longer than searching for it.
Square.panorama, _photograph = cache(Square.panorama), cache(Square.photograph)
Square.photograph = lambda *given, **named: _photograph(*given, **named).copy()
# The workers fill every core, so more threads for one look would only wait for each other.
lookabout.index.cores = lambda: 1
