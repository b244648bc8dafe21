"""The frozen model: an engine and a codec fitted together, and named by one fingerprint."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lookabout.codec.anchors import AnchorCodec
from lookabout.codec.protocol import Codec
from lookabout.engines.learned.engine import LearnedEngine, LearnedTrainer
from lookabout.engines.protocol import Engine, Files, Trainer
from lookabout.errors import LookaboutError
from lookabout.types import Photo

ENGINES = ("learned",)
CODECS: Mapping[str, Codec] = {"anchors": AnchorCodec()}


@dataclass(frozen=True)
class ModelCard:
    """What is known about a model without loading it."""

    fingerprint: str
    engine: str
    engine_reason: str
    codec: str
    signature_width: int
    sparse: bool
    fitted_views: int
    last_fitted_view_id: int


def choose_engine(requested: str, photos: Sequence[Photo]) -> tuple[str, str]:
    """The engine to use, and why."""
    return "learned", "it is the only engine" if requested == "auto" else "it was asked for"


def new_trainer(engine: str, old_files: Files | None = None) -> Trainer:
    """A refit passes the old model's files, so that it needs no download."""
    return LearnedTrainer(old_files["extract.onnx"] if old_files else None)


def load_engine(engine: str, files: Files, threads: int) -> Engine:
    return LearnedEngine(files, threads)


def check_choice(kind: str, name: str, choices: tuple[str, ...]) -> None:
    if name not in choices:
        raise LookaboutError(f"there is no {kind} {name!r}; choose from {', '.join(choices)}")


def in_folder(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": data for name, data in files.items()}


def from_folder(folder: str, files: Files) -> Files:
    prefix = f"{folder}/"
    return {name.removeprefix(prefix): files[name] for name in files if name.startswith(prefix)}


def fingerprint(files: Files) -> str:
    digest = hashlib.sha256()
    for name in sorted(files):
        digest.update(name.encode() + hashlib.sha256(files[name]).digest())
    return digest.hexdigest()[:16]
