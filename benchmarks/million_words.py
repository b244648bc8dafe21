"""Training and opening the paper's tree of a million words."""

import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from common import arguments, print_header, print_row, timed

import lookabout

# In a new process, and with the imports left out of the time.
OPEN = """
import sys, time, lookabout.index
started = time.perf_counter()
lookabout.open(sys.argv[1]).describe(sys.argv[2])
print(time.perf_counter() - started)
"""


def main():
    options = arguments(__doc__, "london").parse_args()
    words = lookabout.WordsOptions(branching=10, depth=6)
    print_header("set", "build, s", "peak memory, MB", "open and describe one photo, s")
    for name in options.sets:
        with TemporaryDirectory() as scratch:
            source, folder = options.data / name / "references.csv", Path(scratch, "index")
            index, build_s = timed(lookabout.build, source, folder, "words", words=words)
            command = [sys.executable, "-c", OPEN, folder, index.photos()[1].path]
            open_s = float(subprocess.check_output(command))
        print_row(name, build_s, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024, open_s)


if __name__ == "__main__":
    main()
