"""The frozen model: an engine and a codec fitted together, and named by one fingerprint."""

import hashlib
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from lookabout.compute.names import from_folder
from lookabout.engines.both import BothEngine, BothTrainer
from lookabout.engines.learned.engine import LearnedEngine, LearnedTrainer
from lookabout.engines.plugin.engine import PluginEngine, PluginTrainer
from lookabout.engines.plugin.network import plug_in
from lookabout.engines.protocol import Engine, Files, Trainer
from lookabout.engines.words.engine import WordsEngine, WordsTrainer, stored_options
from lookabout.engines.words.options import WordsOptions
from lookabout.errors import LookaboutError
from lookabout.papers.mcvd.codec import McvdCodec
from lookabout.papers.mcvd.division import Cue
from lookabout.phone.anchors import AnchorCodec
from lookabout.phone.protocol import Codec
from lookabout.search.inputs import checked_choice
from lookabout.types import Photo

ENGINES = ("learned", "words", "both")
CODECS: Mapping[str, Codec] = {
    "anchors": AnchorCodec(),
    "mcvd": McvdCodec(),
    **{f"mcvd-{cue}": McvdCodec(cue) for cue in get_args(Cue)},
}

# The share of the photos that must be of one kind for one engine to be enough.
_NEARLY_ALL = 0.8


@dataclass(frozen=True)
class Recipe:
    """What an operator asks for. In a refit, None keeps what the index has."""

    engine: str | None
    codec: str | None
    words: WordsOptions | None
    model: str | None  # a network to plug in

    def __post_init__(self) -> None:
        if self.engine is not None:
            checked_choice("engine", self.engine, ("auto", *ENGINES))
        if self.codec is not None:
            checked_choice("codec", self.codec, tuple(CODECS))
        if self.model is not None and (self.words or self.engine not in (None, "auto")):
            raise LookaboutError("a model of your own is the engine; leave out engine and words")
        if not isinstance(self.words, WordsOptions | None):
            raise LookaboutError(f"words must be a lookabout.WordsOptions, not {self.words!r}")


@dataclass(frozen=True)
class Choices:
    engine: str
    engine_reason: str
    codec: str


@dataclass(frozen=True)
class ModelCard(Choices):
    """What is known about a model without loading it."""

    fingerprint: str
    last_fitted_view_id: int


def choose_engine(recipe: Recipe, photos: Sequence[Photo]) -> tuple[str, str]:
    """The engine to use, and why. docs/engines.md has the figures behind the rule."""
    if recipe.model is not None:
        return "plugin", f"{os.path.basename(recipe.model)} was asked for"
    if recipe.engine and recipe.engine != "auto":
        return recipe.engine, "it was asked for"
    photos_with = Counter(photo.label for photo in photos)
    scenes = sum(bool(p.panorama) or p.label is None for p in photos)
    items = sum(p.lat is None and not p.panorama and photos_with[p.label] == 1 for p in photos)
    if scenes >= _NEARLY_ALL * len(photos):
        return "learned", "the photos are panoramas or have only a position, as streets do"
    if items >= _NEARLY_ALL * len(photos):
        return "words", "each label has one photo and no position, as in a catalogue"
    return "both", "the labelled photos may show flat things or 3D ones"


def new_trainer(engine: str, recipe: Recipe, old_files: Files | None = None) -> Trainer:
    """A refit passes the old engine's files, so that it keeps its options and needs no download."""
    words = recipe.words
    if engine == "both":
        old = {part: from_folder(part, old_files or {}) for part in ("learned", "words")}
        learned = new_trainer("learned", replace(recipe, words=None), old["learned"])
        return BothTrainer(learned, new_trainer("words", recipe, old["words"]))
    if engine == "words":
        return WordsTrainer(words or (stored_options(old_files) if old_files else WordsOptions()))
    if words:
        raise LookaboutError(
            f"the {engine} engine takes no words options; ask for the words engine"
        )
    if engine == "plugin":
        return PluginTrainer(plug_in(recipe.model) if recipe.model else old_files or {})
    return LearnedTrainer(old_files["extract.onnx"] if old_files else None)


def load_engine(engine: str, files: Files, threads: int) -> Engine:
    if engine == "both":
        parts = ("learned", "words")
        return BothEngine(*(load_engine(part, from_folder(part, files), threads) for part in parts))
    if engine == "plugin":
        return PluginEngine(files, threads)
    return WordsEngine(files, threads) if engine == "words" else LearnedEngine(files, threads)


def fingerprint(files: Files) -> str:
    digest = hashlib.sha256()
    for name in sorted(files):
        digest.update(name.encode() + hashlib.sha256(files[name]).digest())
    return digest.hexdigest()[:16]
