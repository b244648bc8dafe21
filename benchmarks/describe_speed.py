"""Describing a photo, beside the same network in transformers at fp32."""

from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import transformers
from common import arguments, median_ms, print_header, print_row, timed
from PIL import Image

import lookabout
from lookabout.engines.learned.dinov2 import REPOSITORY

PHOTOS = 200
# The two take turns, so that a change in the machine's load falls on both.
TURN_PHOTOS = 20


def main():
    options = arguments(__doc__, "london").parse_args()
    processor = transformers.AutoImageProcessor.from_pretrained(REPOSITORY)
    network = transformers.AutoModel.from_pretrained(REPOSITORY, dtype=torch.float32).eval()

    @torch.inference_mode()
    def peer(path):
        return network(**processor(Image.open(path).convert("RGB"), return_tensors="pt"))

    with TemporaryDirectory() as scratch:
        index = lookabout.build(options.data / "lund", Path(scratch, "index"), "learned")
        print_header("photos", "transformers fp32, ms", "Lookabout, ms", "ratio")
        for name in options.sets:
            paths = [photo.path for photo in lookabout.scan(options.data / name)[:PHOTOS]]
            seconds = {peer: [], index.describe: []}
            for start in range(0, len(paths), TURN_PHOTOS):
                for describe, times in seconds.items():
                    describe(paths[0])
                    times += [timed(describe, p)[1] for p in paths[start : start + TURN_PHOTOS]]
            theirs, ours = map(median_ms, seconds.values())
            print_row(name, theirs, ours, f"{theirs / ours:.2f}")


if __name__ == "__main__":
    main()
