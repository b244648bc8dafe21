"""The default codec: a signature as its similarities to a few anchors.

A channel's basis is its own reference signatures, the anchors. The phone reads the channels that
its fix, tag or picture suggest, and names the anchors that decide the ranking, each with its
similarity. The server rebuilds the shortest signature that has those similarities. So the top
scores survive, where a transform code spreads its bits evenly over scores that nobody reads.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from lookabout.compute.recent import Recent
from lookabout.compute.signatures import mix, similarities
from lookabout.errors import PacketError
from lookabout.phone.files import (
    CHANNEL_FILE_BYTES,
    Downloads,
    pack_file,
    pack_rows,
    unpack_file,
    unpack_rows,
)
from lookabout.phone.protocol import Views
from lookabout.phone.tree import Tree
from lookabout.space import geo
from lookabout.space.poses import References, category_code
from lookabout.space.tiles import Tiles
from lookabout.types import Floats, Hints, Ints, Signatures

_LEAVES_PER_LOOK = 4
# A phone reads no more tiles than hold this many views, and no tag that has more.
_MOST_VIEWS_PER_LOOK = 3000
_WORDS_PER_ANCHOR = 500
_TARGET_FILL = 0.75
_CACHED_FILES = 64
_WIDTH_BITS, _FIRST_LEVEL_BITS, _LEVEL_BITS = 5, 7, 5
# What an anchor far from the fix must make up in similarity, as a share of the best one's.
_DISTANCE_PENALTY = 0.07
_FARTHEST_NEARNESS = 1e-4
_RIDGE = 1e-3
_CHANNEL_NAME = re.compile(r"(leaf|tile|tag)-([0-9]{1,12})-([0-9]{1,6})")


def views_per_file(sample: References) -> float:
    """How many views like these fill a channel file, with room for more."""
    return _TARGET_FILL * CHANNEL_FILE_BYTES * len(sample.poses) / len(_channel_file(sample))


class AnchorCodec:
    def fit(self, views: Views) -> Mapping[str, bytes]:
        """Nothing: its channels are the index's own leaves, tiles and tags."""
        return {}

    def encoder(self, files: Downloads) -> "AnchorEncoder":
        return AnchorEncoder(files)

    def decoder(self, files: Mapping[str, bytes]) -> "AnchorDecoder":
        return AnchorDecoder({name: data for name, data in files.items() if "tree" in name})


@dataclass(frozen=True)
class _Anchors:
    view_ids: Ints
    signatures: Signatures
    points_m: Floats
    parts: int


class AnchorEncoder:
    """web/encoder/anchors.js is its twin for browsers."""

    def __init__(self, files: Downloads) -> None:
        self._anchors = partial(files.read, parse=_read_anchors)
        self._tree = Tree(files)
        leaves, self._tiles, self._tags = files.read("directory", _read_directory)
        # Reading all of a small collection costs little, and shows up a wrong fix.
        self._reads_everything = leaves <= _LEAVES_PER_LOOK

    def encode(self, signature: Signatures, hints: Hints, size_bytes: int) -> bytes:
        files = [
            self._anchors(f"{channel}-{part}")
            for channel in self._channels(signature, hints)
            for part in range(self._anchors(f"{channel}-0").parts)
        ]
        view_ids, first = np.unique(np.concatenate([f.view_ids for f in files]), return_index=True)
        scores = np.concatenate([similarities(f.signatures, signature)[:, 0] for f in files])[first]
        if not len(scores) or scores.max() <= 0:
            return b""
        worth = scores / scores.max()
        if hints.fix:
            nearness = geo.nearness(hints.fix, np.concatenate([f.points_m for f in files])[first])
            worth += _DISTANCE_PENALTY * np.log(np.nan_to_num(nearness, nan=1) + _FARTHEST_NEARNESS)
        order = np.argsort(-worth, kind="stable")[:size_bytes]
        return pack_anchors(view_ids[order], scores[order], size_bytes)

    def _channels(self, signature: Signatures, hints: Hints) -> list[str]:
        if (tag := category_code(hints.category)) in self._tags:
            return [f"tag-{tag}"]
        channels: list[str] = []
        if hints.fix and not self._reads_everything:
            near, is_all = self._tiles.near(hints.fix)
            affordable = near[np.cumsum(self._tiles.views[near]) <= _MOST_VIEWS_PER_LOOK]
            channels = [f"tile-{key}" for key in self._tiles.keys[affordable]]
            if is_all and 0 < len(affordable) == len(near):
                return channels
        # With no fix, a vague one, or one among too few or too many photos, the picture decides.
        leaves = self._tree.nearest(signature, _LEAVES_PER_LOOK)
        return channels + [f"leaf-{key}" for key in leaves]


def _read_directory(data: bytes) -> tuple[int, Tiles, set[int]]:
    header, arrays = unpack_file(data)
    tiles = Tiles(arrays["tiles"], arrays["tile_views"])
    return header["leaves"], tiles, set(arrays["tags"].tolist())


def _read_anchors(data: bytes) -> _Anchors:
    header, arrays = unpack_file(data)
    points_m = geo.to_cartesian_m(arrays["lat_lon"].astype(np.float64))
    return _Anchors(arrays["view_ids"], unpack_rows(arrays), points_m, header["parts"])


class AnchorDecoder:
    """The tree is frozen, but channel files follow the references as they come and go."""

    def __init__(self, tree_files: Mapping[str, bytes]) -> None:
        self._tree_files = tree_files
        self._packed = Recent(_CACHED_FILES)

    @cached_property
    def _leaves(self) -> list[int]:
        return list(Tree.whole(self._tree_files.__getitem__).leaves())

    def names(self, views: Views) -> Iterator[str]:
        yield from ("directory", *self._tree_files)
        channels = [("leaf", key) for key in self._leaves]
        channels += [
            (kind, key) for kind in ("tile", "tag") for key in views.channel_sizes(kind)[0]
        ]
        for kind, key in channels:
            parts = self._parts(views.channel(kind, key))
            yield from (f"{kind}-{key}-{part}" for part in range(len(parts)))

    def file(self, name: str, views: Views) -> bytes:
        if name == "directory":
            tiles, tile_views = views.channel_sizes("tile")
            arrays = {"tiles": tiles, "tile_views": tile_views, "tags": _small_tags(views)}
            return pack_file({"leaves": len(self._leaves)}, arrays)
        if match := _CHANNEL_NAME.fullmatch(name):
            kind, key, part = match[1], int(match[2]), int(match[3])
            if kind != "tag" or key in _small_tags(views):
                return self._parts(views.channel(kind, key))[part]
        return self._tree_files[name]

    def decode(self, payload: bytes, views: Views) -> tuple[Signatures, Ints]:
        view_ids, scores = unpack_anchors(payload)
        # An anchor that was removed after the phone's download is simply left out.
        anchors = views.by_id(view_ids)
        score_of = dict(zip(view_ids.tolist(), scores.tolist(), strict=True))
        present = [score_of[view_id] for view_id in anchors.poses.view.tolist()]
        gram = similarities(anchors.signatures, anchors.signatures) + _RIDGE * np.eye(len(present))
        return mix(np.linalg.solve(gram, present)[None], anchors.signatures), anchors.poses.view

    def _parts(self, members: References) -> list[bytes]:
        """Under one model a signature never changes, so the same poses give the same files."""
        return self._packed.get(members.poses.records.tobytes(), lambda: _channel_files(members))


def pack_anchors(view_ids: Ints, scores: Floats, size_bytes: int) -> bytes:
    """As many of the first anchors as fit: the id width, then an id and a level for each.

    They go by falling score. The first level is absolute, the others shares of the first.
    """
    width = int(view_ids.max()).bit_length()
    spare_bits = 8 * size_bytes - _WIDTH_BITS - (_FIRST_LEVEL_BITS - _LEVEL_BITS)
    count = max(spare_bits // (width + _LEVEL_BITS), 0)
    order = np.argsort(-scores[:count], kind="stable")
    text, top = f"{width:0{_WIDTH_BITS}b}", 1.0
    for rank, row in enumerate(order):
        bits = _LEVEL_BITS if rank else _FIRST_LEVEL_BITS
        level = int(np.clip(_compand(scores[row] / top, rank) * 2**bits, 0, 2**bits - 1))
        text += f"{view_ids[row]:0{width}b}{level:0{bits}b}"
        top = top if rank else _expand(level, bits, rank)
    text += "0" * (-len(text) % 8)
    return int(text, 2).to_bytes(len(text) // 8)


def unpack_anchors(payload: bytes) -> tuple[Ints, Floats]:
    text = "".join(f"{byte:08b}" for byte in payload)
    width, at = int(text[:_WIDTH_BITS] or "1", 2), _WIDTH_BITS
    if width == 0:
        raise PacketError("the packet is garbled: its ids have no width")
    view_ids: list[int] = []
    scores: list[float] = []
    while at + width + (bits := _LEVEL_BITS if scores else _FIRST_LEVEL_BITS) <= len(text):
        view_id, level = divmod(int(text[at : at + width + bits], 2), 2**bits)
        if view_id == 0:  # Padding: ids start at 1.
            break
        view_ids.append(view_id)
        scores.append(_expand(level, bits, len(scores)) * (scores[0] if scores else 1))
        at += width + bits
    return np.array(view_ids, np.int64), np.array(scores)


def _compand(share: float, rank: int) -> float:
    """Absolute scores are often small, so their levels are finer near zero."""
    return float(max(share, 0) ** (1 if rank else 0.5))


def _expand(level: int, bits: int, rank: int) -> float:
    return float(((level + 0.5) / 2**bits) ** (1 if rank else 2))


def _small_tags(views: Views) -> Ints:
    tags, sizes = views.channel_sizes("tag")
    return tags[sizes <= _MOST_VIEWS_PER_LOOK]


def _channel_files(members: References) -> list[bytes]:
    """A crowded channel comes in several files, so that none is over the limit."""
    count = 1
    while True:
        parts = np.array_split(np.arange(len(members.poses)), count)
        files = [_channel_file(members[rows], count) for rows in parts]
        largest = max(map(len, files))
        if largest <= CHANNEL_FILE_BYTES:
            return files
        count = int(np.ceil(count * largest / CHANNEL_FILE_BYTES))


def _channel_file(members: References, parts: int = 1) -> bytes:
    arrays = {"view_ids": members.poses.view, "lat_lon": members.poses.lat_lon.astype(np.float32)}
    return pack_file({"parts": parts}, arrays | pack_rows(members.signatures, _WORDS_PER_ANCHOR))
