"""The engines by name."""

from dataclasses import dataclass

from lookabout.compute.names import from_folder
from lookabout.engines.both import BONUS_WEIGHTS, BothEngine, BothTrainer
from lookabout.engines.learned.engine import LearnedEngine, LearnedTrainer, stored_quality
from lookabout.engines.plugin.engine import PluginEngine, PluginTrainer
from lookabout.engines.plugin.network import plug_in
from lookabout.engines.protocol import Engine, Files, Trainer
from lookabout.engines.words.engine import WordsEngine, WordsTrainer, stored_options
from lookabout.engines.words.options import WordsOptions
from lookabout.errors import LookaboutError

ENGINES = ("learned", "words", "both", "rooms")
# Fitting sets references further apart than a stranger's photo is from them. Where nothing else
# makes up for that, an index's wrong matches are taken to be at least the engine's usual ones.
AT_LEAST_USUAL = ("rooms",)


@dataclass(frozen=True)
class Options:
    """None keeps what an old engine has, or else the default."""

    words: WordsOptions | None = None
    network: str | None = None
    quality: str | None = None
    is_outdoors: bool = False


def new_trainer(engine: str, options: Options, old_files: Files | None = None) -> Trainer:
    """A refit passes the old engine's files, so that it keeps its options and needs no download."""
    old_files = old_files or {}
    if engine in BONUS_WEIGHTS:
        learned, words = (from_folder(part, old_files) for part in ("learned", "words"))
        return BothTrainer(engine, _learned(options, learned), _words(options, words))
    if options.words and engine != "words":
        raise LookaboutError(
            f"the {engine} engine takes no words options; ask for the words engine"
        )
    if engine == "plugin":
        return PluginTrainer(plug_in(options.network) if options.network else old_files)
    return (_words if engine == "words" else _learned)(options, old_files)


def _words(options: Options, old_files: Files) -> Trainer:
    stored = stored_options(old_files) if old_files else WordsOptions()
    return WordsTrainer(options.words or stored)


def _learned(options: Options, old_files: Files) -> Trainer:
    stored = stored_quality(old_files)
    quality = options.quality or stored
    graph = old_files.get("extract.onnx") if quality == stored else None
    return LearnedTrainer(quality, graph, options.is_outdoors)


def load_engine(engine: str, files: Files, threads: int) -> Engine:
    if engine in BONUS_WEIGHTS:
        parts = ("learned", "words")
        return BothEngine(
            engine, *(load_engine(part, from_folder(part, files), threads) for part in parts)
        )
    if engine == "plugin":
        return PluginEngine(files, threads)
    return WordsEngine(files, threads) if engine == "words" else LearnedEngine(files, threads)
