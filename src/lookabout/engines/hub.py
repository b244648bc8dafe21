"""Pretrained networks from Hugging Face, and the pixel statistics that they expect."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lookabout.errors import ModelError

# ImageNet's.
PIXEL_MEAN = 255 * np.array([0.485, 0.456, 0.406])
PIXEL_STD = 255 * np.array([0.229, 0.224, 0.225])


@dataclass(frozen=True)
class Pin:
    """One version of a file, whatever its publisher does later."""

    revision: str
    sha256: str


def download(repository: str, file: str, pin: Pin | None = None) -> str:
    """The file's path, in the Hugging Face cache. A pinned one that is damaged is fetched again."""
    for again in (False, True):
        path = _fetch(repository, file, pin.revision if pin else None, again)
        with suppress(OSError), open(path, "rb") as opened:
            if pin is None or hashlib.file_digest(opened, "sha256").hexdigest() == pin.sha256:
                return path
    raise ModelError(f"{path} is damaged, also when downloaded again; delete it, and try later")


def _fetch(repository: str, file: str, revision: str | None, again: bool) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        path = None if again else try_to_load_from_cache(repository, file, revision=revision)
        if isinstance(path, str):
            return path
        return str(hf_hub_download(repository, file, revision=revision, force_download=again))
    except Exception as error:  # The hub and its HTTP client share no base class.
        why = " again to mend its cached copy" * again
        raise ModelError(
            f"cannot download {file} of {repository}{why} from huggingface.co "
            f"({type(error).__name__}); "
            "check the name and the connection, or point HF_HOME at a cache that holds it"
        ) from error
