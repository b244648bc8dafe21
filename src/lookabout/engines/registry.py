"""The engines by name."""

from lookabout.compute.names import from_folder
from lookabout.engines.both import BONUS_WEIGHTS, BothEngine, BothTrainer
from lookabout.engines.learned.engine import LearnedEngine, LearnedTrainer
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


def new_trainer(
    engine: str, words: WordsOptions | None, network: str | None, old_files: Files | None = None
) -> Trainer:
    """A refit passes the old engine's files, so that it keeps its options and needs no download."""
    if engine in BONUS_WEIGHTS:
        old = {part: from_folder(part, old_files or {}) for part in ("learned", "words")}
        learned = new_trainer("learned", None, None, old["learned"])
        return BothTrainer(engine, learned, new_trainer("words", words, None, old["words"]))
    if engine == "words":
        return WordsTrainer(words or (stored_options(old_files) if old_files else WordsOptions()))
    if words:
        raise LookaboutError(
            f"the {engine} engine takes no words options; ask for the words engine"
        )
    if engine == "plugin":
        return PluginTrainer(plug_in(network) if network else old_files or {})
    return LearnedTrainer(old_files["extract.onnx"] if old_files else None)


def load_engine(engine: str, files: Files, threads: int) -> Engine:
    if engine in BONUS_WEIGHTS:
        parts = ("learned", "words")
        return BothEngine(
            engine, *(load_engine(part, from_folder(part, files), threads) for part in parts)
        )
    if engine == "plugin":
        return PluginEngine(files, threads)
    return WordsEngine(files, threads) if engine == "words" else LearnedEngine(files, threads)
