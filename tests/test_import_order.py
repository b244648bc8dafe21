import ast
import subprocess
import sys
from pathlib import Path

import lookabout

PACKAGE = Path(lookabout.__file__).parent
# A module may import from its own part and from earlier layers, never from a sibling.
LAYERS = [
    {"errors", "types"},
    {"poses"},
    {"geo", "images", "signatures", "parallel", "names", "video", "exports"},
    {"sources", "codec", "sensing", "store", "town", "gist", "engines", "cluster"},
    {"engines.learned", "engines.words", "engines.plugin", "inverted_file"},
    {"engines.both", "catalogue"},
    {"inputs", "listing", "surveying", "coverage"},
    {"model"},
    {"client", "intake", "guide"},
    {"collection", "selection", "uploads"},
    {"session", "changes", "survey"},
    {"writer"},
    {"index"},
    {"__init__"},
    {"evaluation", "server"},
    {"reports"},
    {"cli"},
    {"__main__"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}


def part_of(names):
    return next((p for p in (".".join(names[:2]), *names[:1]) if p in DEPTH), None)


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            modules = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            modules = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for top, *names in (module.split(".") for module in modules):
            if top == "lookabout":
                yield part_of(names) or "__init__"


def test_imports_run_one_way():
    for path in PACKAGE.rglob("*.py"):
        own = part_of(path.relative_to(PACKAGE).with_suffix("").parts)
        assert own, f"{path} is in no layer"
        for other in imported_parts(path):
            assert other == own or DEPTH[other] < DEPTH[own], f"{path} imports {other}"
            if own in ("codec", "sensing"):
                assert other != "images", f"{path} must not see pixels"


def test_help_imports_no_numeric_library():
    code = "import sys, lookabout.cli.app; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
