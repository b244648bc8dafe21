"""The engines by name."""

from collections.abc import Mapping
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


@dataclass(frozen=True)
class Options:
    """None keeps what an old engine has, or else the default."""

    words: WordsOptions | None = None
    network: str | None = None
    quality: str | None = None
    is_outdoors: bool = False


def parts_of(engine: str, files: Files) -> Mapping[str, Files]:
    """An engine's files, by the name of each engine that it is made of."""
    if engine in BONUS_WEIGHTS:
        return {part: from_folder(part, files) for part in ("learned", "words")}
    return {engine: files}


def new_trainer(engine: str, options: Options, old: Mapping[str, Files] | None = None) -> Trainer:
    """A refit passes the old engine's parts, so that it keeps their options and downloads less."""
    learned, words, plugin = ((old or {}).get(part, {}) for part in ("learned", "words", "plugin"))
    if engine in BONUS_WEIGHTS:
        return BothTrainer(engine, _learned(options, learned), _words(options, words))
    if options.words and engine != "words":
        raise LookaboutError(
            f"the {engine} engine takes no words options; ask for the words engine"
        )
    if engine == "plugin":
        return PluginTrainer(plug_in(options.network) if options.network else plugin)
    return _words(options, words) if engine == "words" else _learned(options, learned)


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
        parts = parts_of(engine, files).items()
        return BothEngine(engine, *(load_engine(name, part, threads) for name, part in parts))
    if engine == "plugin":
        return PluginEngine(files, threads)
    return WordsEngine(files, threads) if engine == "words" else LearnedEngine(files, threads)
