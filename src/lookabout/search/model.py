"""The frozen model: an engine and a codec fitted together, and named by one fingerprint."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import get_args

from lookabout.compute.names import from_folder
from lookabout.compute.recent import Recent
from lookabout.engines.protocol import Engine
from lookabout.engines.registry import load_engine
from lookabout.papers.mcvd.codec import McvdCodec
from lookabout.papers.mcvd.division import Cue
from lookabout.phone.anchors import AnchorCodec
from lookabout.phone.protocol import Codec, Decoder
from lookabout.phone.tree import Tree
from lookabout.photos import images
from lookabout.store.queries import damaged
from lookabout.store.settings import ModelCard, fingerprint
from lookabout.store.tables import Tables
from lookabout.types import Description, Pixels

_KEPT_BEARINGS = 50_000

CODECS: Mapping[str, Codec] = {
    "anchors": AnchorCodec(),
    "mcvd": McvdCodec(),
    **{f"mcvd-{cue}": McvdCodec(cue) for cue in get_args(Cue)},
}


class FrozenModel:
    """What stays loaded while photos come and go."""

    def __init__(self, tables: Tables, threads: int) -> None:
        self.card = tables.setting(ModelCard)
        self.files = tables.model_files()
        if fingerprint(self.files) != self.card.fingerprint or self.card.codec not in CODECS:
            raise damaged("model")
        self.codec = CODECS[self.card.codec]
        self.engine: Engine = load_engine(
            self.card.engine, from_folder("engine", self.files), threads
        )
        self.bearings = Recent(_KEPT_BEARINGS)  # between views, whose details never change
        self.tree = Tree.whole(lambda name: self.files[f"codec/{name}"])

    @cached_property
    def decoder(self) -> Decoder:
        return self.codec.decoder(from_folder("codec", self.files))

    def describe(self, pixels: Pixels) -> Description:
        description = self.engine.describe(self.engine.extract(pixels))
        return replace(description, miniature=images.miniature(pixels), model=self.card.fingerprint)
