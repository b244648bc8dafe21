"""What the benchmarks share: arguments, timing and Markdown tables."""

import argparse
import logging
import time
from pathlib import Path

import numpy as np


def arguments(description, *sets):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="a folder of data sets; see docs/benchmarks.md")
    parser.add_argument("--sets", nargs="+", default=sets)
    logging.getLogger("lookabout").setLevel(logging.ERROR)
    return parser


def timed(function, *args, **options):
    """The function's result, and the seconds that it took."""
    started = time.perf_counter()
    result = function(*args, **options)
    return result, time.perf_counter() - started


def median_ms(seconds):
    return 1000 * float(np.median(seconds))


def print_header(*names):
    print()
    print_row(*names)
    print("|" + "---|" * len(names))


def print_row(*cells):
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)
