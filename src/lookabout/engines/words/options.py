"""The choices that the papers compare. The defaults are those that measure best."""

from dataclasses import dataclass, fields
from typing import Any, Literal, get_args, get_origin

from lookabout.errors import LookaboutError

MOST_WORDS = 1_100_000
FEWEST_KEYPOINTS, MOST_KEYPOINTS = 400, 850


@dataclass(frozen=True)
class WordsOptions:
    sampling: Literal["dog", "dense"] = "dog"
    descriptor: Literal["rootsift", "sift"] = "rootsift"
    # The tree has branching ** depth words. A branching of 0 sizes it to the collection.
    branching: int = 0
    depth: int = 3
    # Nodes with fewer descriptors are not split, which shrinks the phone's download.
    prune_below: int = 2
    # Greedy N-best paths through the tree; 1 is the plain descent.
    paths: int = 2
    assignment: Literal["hard", "soft"] = "hard"
    weighting: Literal["sqrt-tf-idf", "tf-idf", "tf"] = "sqrt-tf-idf"
    kernel: Literal["cosine", "intersection"] = "cosine"
    verification: Literal["ransac", "neighbourhood", "none"] = "ransac"
    # Upright features tell more apart and cost less, but need a camera that is held level.
    rotation: Literal["any", "upright"] = "any"
    # Fewer are sought in a picture that is smaller in proportion, which saves time and disk.
    keypoints: int = MOST_KEYPOINTS

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if get_origin(option.type) is Literal:
                if value not in get_args(option.type):
                    choices = ", ".join(get_args(option.type))
                    raise LookaboutError(f"{option.name} must be one of {choices}, not {value!r}")
            elif not isinstance(value, int) or value < 0:
                raise LookaboutError(f"{option.name} must be a whole number, not {value!r}")
        if not (1 <= self.depth <= 8 and 1 <= self.paths <= 32) or self.branching == 1:
            raise LookaboutError("depth must be 1 to 8, paths 1 to 32, and branching 2 or more")
        if not FEWEST_KEYPOINTS <= self.keypoints <= MOST_KEYPOINTS:
            raise LookaboutError(f"keypoints must be {FEWEST_KEYPOINTS} to {MOST_KEYPOINTS}")
        if self.branching**self.depth > MOST_WORDS:
            raise LookaboutError(f"a tree may have at most {MOST_WORDS:,} words")

    @staticmethod
    def parse(text: str) -> "WordsOptions":
        """From text such as `branching=10,depth=6,kernel=intersection`."""
        names = [option.name for option in fields(WordsOptions)]
        values: dict[str, Any] = {}
        for setting in text.split(","):
            name, _, value = (part.strip() for part in setting.lower().partition("="))
            if name not in names:
                raise LookaboutError(f"there is no option {name!r}; choose from {', '.join(names)}")
            values[name] = int(value) if value.isdecimal() else value
        return WordsOptions(**values)
