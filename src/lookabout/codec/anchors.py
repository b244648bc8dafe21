"""The default codec: a signature as its similarities to a few anchors.

A channel's basis is its own reference signatures, the anchors. The phone reads the channels that
its fix, tag or picture suggest, and names the anchors that decide the ranking, each with its
similarity. The server rebuilds the shortest signature that has those similarities. So the top
scores survive, where a transform code spreads its bits evenly over scores that nobody reads.
"""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from lookabout import geo
from lookabout.codec.division import Division, divide
from lookabout.codec.files import CHANNEL_FILE_BYTES, pack_file, pack_rows, unpack_file, unpack_rows
from lookabout.codec.protocol import Fetch
from lookabout.errors import PacketError
from lookabout.signatures import mix, similarities
from lookabout.types import Context, Floats, Ints, References, Signatures

# How many channels a phone reads for one look.
CHANNELS_PER_LOOK = 4

_WORDS_PER_ANCHOR = 500
_TARGET_FILL = 0.75
_CACHED_FILES = 64
_WIDTH_BITS, _FIRST_LEVEL_BITS, _LEVEL_BITS = 5, 7, 5
# What an anchor far from the fix must make up in similarity, as a share of the best one's.
_DISTANCE_PENALTY = 0.07
_FARTHEST_NEARNESS = 1e-4
_RIDGE = 1e-3


class AnchorCodec:
    def fit(self, references: References) -> Mapping[str, bytes]:
        sample = np.random.default_rng(0).permutation(len(references.poses))[:256]
        file_share = len(_channel_file(references, np.sort(sample))) / CHANNEL_FILE_BYTES
        count = int(np.ceil(len(references.poses) * file_share / len(sample) / _TARGET_FILL))
        signatures, poses = references.signatures, references.poses
        files = {"visual": divide(signatures, poses, "visual", count).to_bytes()}
        if not np.isnan(poses.lat_lon).all():
            files["gps"] = divide(signatures, poses, "gps", count).to_bytes()
        return files

    def encoder(self, fetch: Fetch) -> "AnchorEncoder":
        return AnchorEncoder(fetch)

    def decoder(self, files: Mapping[str, bytes], references: References) -> "AnchorDecoder":
        return AnchorDecoder(files, references)


@dataclass(frozen=True)
class _Anchors:
    view_ids: Ints
    signatures: Signatures
    lat_lon: Floats
    parts: int


class AnchorEncoder:
    def __init__(self, fetch: Fetch) -> None:
        self._fetch = fetch
        self._anchors = lru_cache(_CACHED_FILES)(self._read)
        directory, _ = unpack_file(fetch("directory"))
        self._tags = set(directory["tags"])
        self._divisions = {cue: Division.from_bytes(fetch(cue)) for cue in directory["divisions"]}

    def encode(self, signature: Signatures, context: Context, size_bytes: int) -> bytes:
        files = [
            self._anchors(f"{channel}-{part}")
            for channel in self._channels(signature, context)
            for part in range(self._anchors(f"{channel}-0").parts)
        ]
        view_ids, first = np.unique(np.concatenate([f.view_ids for f in files]), return_index=True)
        scores = np.concatenate([similarities(f.signatures, signature)[:, 0] for f in files])[first]
        if not len(scores) or scores.max() <= 0:
            return b""
        worth = scores / scores.max()
        if context.fix:
            nearness = geo.nearness(context.fix, np.concatenate([f.lat_lon for f in files])[first])
            worth += _DISTANCE_PENALTY * np.log(np.nan_to_num(nearness, nan=1) + _FARTHEST_NEARNESS)
        order = np.argsort(-worth, kind="stable")[:size_bytes]
        return pack_anchors(view_ids[order], scores[order], size_bytes)

    def _channels(self, signature: Signatures, context: Context) -> list[str]:
        if context.tag and context.tag in self._tags:
            return [_tag_channel(context.tag)]
        if context.fix and "gps" in self._divisions:
            chances = self._divisions["gps"].posterior(signature, context)
            near = np.argsort(-chances, kind="stable")[:CHANNELS_PER_LOOK]
            # A vague fix covers more channels than a phone should read, so the picture decides.
            if geo.spread_m(context.fix) ** 2 < self._divisions["gps"].variances_m2[near].sum():
                return [f"gps-{channel}" for channel in near if chances[channel] > 0]
        chances = self._divisions["visual"].posterior(signature, context)
        return [f"visual-{channel}" for channel in np.argsort(-chances)[:CHANNELS_PER_LOOK]]

    def _read(self, name: str) -> _Anchors:
        header, arrays = unpack_file(self._fetch(name))
        return _Anchors(arrays["view_ids"], unpack_rows(arrays), arrays["lat_lon"], header["parts"])


class AnchorDecoder:
    """The divisions are frozen, but channel files follow the references as they come and go."""

    def __init__(self, files: Mapping[str, bytes], references: References) -> None:
        self._division_files = files
        self._references = references
        self._parts = lru_cache(_CACHED_FILES)(self._write_parts)

    def names(self) -> Iterator[str]:
        yield from ("directory", *self._division_files)
        for channel in self._members:
            yield from (f"{channel}-{part}" for part in range(len(self._parts(channel))))

    def file(self, name: str) -> bytes:
        if name == "directory":
            return pack_file({"divisions": list(self._division_files), "tags": self._tags}, {})
        if name in self._division_files:
            return self._division_files[name]
        channel, _, part = name.rpartition("-")
        return self._parts(channel)[int(part)]

    def decode(self, payload: bytes) -> Signatures:
        view_ids, scores = unpack_anchors(payload)
        # An anchor that was removed after the phone's download is simply left out.
        rows, present = self._references.rows_of(view_ids)
        anchors = self._references.signatures[rows]
        gram = similarities(anchors, anchors) + _RIDGE * np.eye(len(rows))
        return mix(np.linalg.solve(gram, scores[present])[None], anchors)

    @cached_property
    def _tags(self) -> list[str]:
        return sorted(set(self._references.poses.category.tolist()) - {""})

    @cached_property
    def _members(self) -> Mapping[str, Ints]:
        signatures, poses = self._references.signatures, self._references.poses
        members = {_tag_channel(tag): np.flatnonzero(poses.category == tag) for tag in self._tags}
        for cue, data in self._division_files.items():
            division = Division.from_bytes(data)
            assigned = division.assign(signatures, poses)
            members |= {f"{cue}-{n}": np.flatnonzero(assigned == n) for n in range(len(division))}
        return members

    def _write_parts(self, channel: str) -> list[bytes]:
        """A crowded channel comes in several files, so that none is over the limit."""
        rows, count = self._members[channel], 1
        while True:
            parts = np.array_split(rows, count)
            files = [_channel_file(self._references, part, count) for part in parts]
            largest = max(map(len, files))
            if largest <= CHANNEL_FILE_BYTES:
                return files
            count = int(np.ceil(count * largest / CHANNEL_FILE_BYTES))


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


def _tag_channel(tag: str) -> str:
    """A tag is a user's text, so it stays out of file names."""
    return "tag-" + hashlib.sha256(tag.encode()).hexdigest()[:12]


def _channel_file(references: References, rows: Ints, parts: int = 1) -> bytes:
    arrays = {
        "view_ids": references.view_ids[rows].astype(np.int32),
        "lat_lon": references.poses.lat_lon[rows].astype(np.float32),
    }
    packed = pack_rows(references.signatures[rows], _WORDS_PER_ANCHOR)
    return pack_file({"parts": parts}, arrays | packed)
