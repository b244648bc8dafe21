"""All of `lookabout locate` in a new process, beside only importing PyTorch and transformers."""

import argparse
import os
import subprocess
import sys

from common import median_ms, print_header, print_row, timed

RUNS = 3
IMPORTS = {
    "with DINOv2": "import torch; from transformers import AutoImageProcessor, Dinov2Model",
    "the two packages alone": "import torch, transformers",
}


def cold_start_ms(*arguments):
    """The first run, which may have bytecode to write, is not counted."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    options = {"check": True, "capture_output": True, "env": environment}
    runs = [timed(subprocess.run, [sys.executable, *arguments], **options) for _ in range(1 + RUNS)]
    return median_ms([seconds for _, seconds in runs[1:]])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index")
    parser.add_argument("photo")
    options = parser.parse_args()
    ours = cold_start_ms("-m", "lookabout", "locate", options.index, options.photo)
    print_header("cold start, ms", "importing torch and transformers", "all of `locate`", "ratio")
    for name, code in IMPORTS.items():
        theirs = cold_start_ms("-c", code)
        print_row(name, theirs, ours, theirs / ours)


if __name__ == "__main__":
    main()
