"""Reading a 12-megapixel JPEG at reduced size, beside a full decode and resize."""

import io

import numpy as np
from common import median_ms, print_header, print_row, timed
from PIL import Image
from sklearn.datasets import load_sample_image

from lookabout.photos import decoding

SIZE = (4032, 3024)


def full_decode(data):
    image = Image.open(io.BytesIO(data)).convert("RGB")
    return np.asarray(image.resize((512, 384), Image.Resampling.BICUBIC))


def main():
    # Enlarged and given a sensor's noise, so that the file is about as large as a phone's.
    photo = np.asarray(Image.fromarray(load_sample_image("china.jpg")).resize(SIZE))
    noise = np.random.default_rng(0).normal(0, 4, (*photo.shape[:2], 1))
    file = io.BytesIO()
    Image.fromarray((photo + noise).clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=90)
    runs = [
        [timed(read, file.getvalue())[1] for read in (full_decode, decoding.read_pixels)]
        for _ in range(15)
    ]
    theirs, ours = map(median_ms, zip(*runs, strict=True))
    print_header("12-megapixel JPEG", "full decode and resize, ms", "Lookabout, ms", "ratio")
    print_row(f"{file.tell() / 1e6:.1f} MB", theirs, ours, theirs / ours)


if __name__ == "__main__":
    main()
