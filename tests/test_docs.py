import re
from pathlib import Path

import numpy as np
import pytest

from lookabout.cli.app import app
from lookabout.phone.anchor_payload import pack_anchors
from lookabout.phone.packet import Packet, pack
from lookabout.types import Fix, Hints

ROOT = Path(__file__).parents[1]


def test_the_documented_test_vectors_hold():
    table = (ROOT / "docs" / "packets.md").read_text().partition("### Test vectors")[2]
    rows = [line.strip("|").split("|") for line in table.splitlines() if line.endswith("` |")]
    assert len(rows) == 4
    for *cells, expected in rows:
        numbers = ([*map(float, re.findall(r"-?[\d.]+", cell))] for cell in cells)
        anchors, evidence, fix, heading, turn = numbers
        view_ids, scores = np.array(anchors[::2], int), np.array(anchors[1::2])
        payload = pack_anchors(view_ids, scores, 16, np.array(evidence) if evidence else None)
        hints = Hints(Fix(*fix) if fix else None, *(heading or [None]), *(turn or [None]))
        assert pack(Packet(payload, hints), "0123456789abcdef").hex() == expected.strip(" `")


def test_every_command_is_documented():
    usage = (ROOT / "docs" / "usage.md").read_text()
    for command in app.registered_commands:
        assert f"| `{command.name or command.callback.__name__} " in usage


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", (page.parent / target).read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
