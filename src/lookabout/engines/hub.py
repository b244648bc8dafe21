"""Pretrained networks from Hugging Face, and the pixel statistics that they expect."""

import numpy as np

from lookabout.errors import ModelError

# ImageNet's.
PIXEL_MEAN = 255 * np.array([0.485, 0.456, 0.406])
PIXEL_STD = 255 * np.array([0.229, 0.224, 0.225])


def download(repository: str, file: str) -> str:
    """The file's path, in the Hugging Face cache."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        path = try_to_load_from_cache(repository, file)
        return path if isinstance(path, str) else str(hf_hub_download(repository, file))
    except Exception as error:  # The hub and its HTTP client share no base class.
        raise ModelError(
            f"cannot download {file} of {repository} from huggingface.co ({type(error).__name__}); "
            "check the name and the connection, or point HF_HOME at a cache that holds it"
        ) from error
