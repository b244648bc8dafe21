"""A walk with a camera: photos or a video, placed along a GPX track and thinned by distance."""

import logging
import math
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from numbers import Real
from pathlib import Path

import numpy as np

from lookabout.errors import PhotoError, SourceError
from lookabout.photos import video
from lookabout.photos.sources.clips import Clip, read_clip
from lookabout.photos.sources.metadata import taken_at
from lookabout.photos.sources.timing import frame_times
from lookabout.photos.sources.track import WIDEST_ZONE_S, Track, read_track, seconds
from lookabout.types import Floats, Mask, Photo, Walk

_NO_TRACK = "a video needs a GPX track of the same name"


def place_along_tracks(
    photos: list[Photo], files: Sequence[Path], walk: Walk | None
) -> list[Photo]:
    """`photos`, of which those with no position take one from a track; then videos' frames.

    The tracks are the walk's own, or else the GPX files among `files`.
    """
    chosen = walk or Walk()
    _check(chosen)
    found = [file for file in files if file.suffix.lower() == ".gpx"]
    tracks = [Path(chosen.track)] if chosen.track else found
    if walk and not tracks:
        raise SourceError("a walk needs a GPX track; put it beside the photos, or give --track")
    unplaced = [n for n, photo in enumerate(photos) if not photo.position and not photo.skipped]
    if tracks and unplaced:
        moments = {number: taken_at(photos[number].path) for number in unplaced}
        track = read_track(tracks) if walk else _stray_track(tracks)
        if track and not walk:  # A track that nobody named says nothing of other days' photos.
            moments = {n: at for n, at in moments.items() if at and _is_near_in_time(at, track)}
        if track and moments:
            placed = _place_photos([photos[n] for n in moments], [*moments.values()], track, chosen)
            for number, photo in zip(moments, placed, strict=True):
                photos[number] = photo

    # A video named like a photo is the moving half of a Live Photo.
    stems = {Path(os.path.splitext(photo.path)[0]) for photo in photos}
    videos = [f for f in files if f.suffix.lower() in video.SUFFIXES]
    videos = [file for file in videos if file.with_suffix("") not in stems]
    return photos + _videos(videos, tracks, walk, has_photos=bool(photos))


def _check(walk: Walk) -> None:
    if not (0 <= walk.every_m < math.inf and math.isfinite(walk.clock_offset_s or 0)):
        raise SourceError("a walk's spacing must be 0 or more, and its clock offset a number")
    if walk.video_start not in (None, "clock", "end", "track"):
        raise SourceError(f"a video's start is clock, end or track, not {walk.video_start!r}")
    speed = walk.video_speed
    if speed not in (None, "fit") and not (isinstance(speed, Real) and 0 < float(speed) < 1e6):
        raise SourceError(f"a video's speed is fit or a number above 0, not {speed!r}")


def _videos(
    files: Sequence[Path], tracks: Sequence[Path], walk: Walk | None, has_photos: bool
) -> list[Photo]:
    """A video has the track of its own name, or else shares all of them, by its clock."""
    own = {f: [path for path in tracks if path.with_suffix("") == f.with_suffix("")] for f in files}
    if len(tracks) == len(files) == 1 and (walk or not has_photos):
        own = {files[0]: [*tracks]}
    shared = cache(lambda: read_track(tracks) if walk else _stray_track(tracks))
    photos, clips = [], {}
    for file in files:
        try:
            if not tracks:
                raise PhotoError(_NO_TRACK)
            clips[file] = read_clip(str(file))
        except PhotoError as error:
            photos.append(Photo(str(file), skipped=str(error)))
    sharing = Counter(clip.clock for file, clip in clips.items() if not own[file])
    for file, clip in clips.items():
        track = read_track(own[file]) if own[file] else shared()
        try:
            if not track:
                raise SourceError(_NO_TRACK)
            # The chapters of one recording may all have the time of the first.
            if clip.clock and not own[file] and sharing[clip.clock] > 1:
                raise SourceError(f"another video has the same clock time; {_NO_TRACK}")
            photos += _frames(clip, track, walk or Walk(), bool(own[file]))
        except SourceError as error:
            if len(files) == 1 and not has_photos:
                raise SourceError(f"cannot place {file}: {error}") from error
            photos.append(Photo(str(file), skipped=str(error)))
    return photos


def _stray_track(paths: Sequence[Path]) -> Track | None:
    try:
        return read_track(paths)
    except SourceError as error:
        logging.getLogger("lookabout").warning("passed over a track: %s", error)
        return None


def _is_near_in_time(moment: datetime, track: Track) -> bool:
    return bool(np.abs(track.times_s - seconds(moment)).min() < WIDEST_ZONE_S)


def _place_photos(
    photos: Sequence[Photo], moments: Sequence[datetime | None], track: Track, walk: Walk
) -> list[Photo]:
    # A wrong guess of an hour would put a photo in a wrong place, and silently.
    is_vague = np.array([walk.clock_offset_s is None and not (m and m.tzinfo) for m in moments])
    if walk.clock_offset_s is not None:
        moments = [moment and moment.replace(tzinfo=None) for moment in moments]
    times_s = np.array([seconds(moment) if moment else np.nan for moment in moments])
    times_s = _spread_within_seconds(times_s) - (walk.clock_offset_s or 0)
    covered = track.covers(times_s) & ~is_vague
    kept = _thinned(track, times_s, covered, walk.every_m)
    reasons = np.select(
        [np.isnan(times_s), is_vague, ~covered],
        [
            "it has no time to place it by",
            "its time has no zone, so the track needs --clock-offset",
            "it was taken when the track has no position",
        ],
        f"too close to the last photo: within {walk.every_m:g} m",
    )
    return [
        placed if keep else replace(photo, skipped=str(reason))
        for photo, placed, keep, reason in zip(
            photos, _at(photos, track, times_s), kept, reasons, strict=True
        )
    ]


def _frames(clip: Clip, track: Track, walk: Walk, is_alone: bool) -> list[Photo]:
    path, times_s = clip.path, frame_times(clip, track, walk, is_alone)
    kept = _thinned(track, times_s, track.covers(times_s), walk.every_m)
    frames = [
        Photo(video.frame_name(path, at_s), sequence=path, panorama=clip.panorama, frame_s=at_s)
        for at_s in np.round(clip.times_s[kept], 3).tolist()
    ]
    return _at(frames, track, times_s[kept]) or [Photo(path, skipped="the track does not cover it")]


def _spread_within_seconds(times_s: Floats) -> Floats:
    """Time-lapse photos that share a second follow each other through it, in order of name."""
    sharing = defaultdict(list)
    for number, time_s in enumerate(times_s.tolist()):
        sharing[time_s].append(number)
    spread = times_s.copy()
    for time_s, numbers in sharing.items():
        spread[numbers] += np.arange(len(numbers)) / len(numbers) * time_s.is_integer()
    return spread


def _thinned(track: Track, times_s: Floats, usable: Mask, every_m: float) -> Mask:
    kept, last_m = np.zeros(len(times_s), bool), -math.inf
    along_m = track.distance_at(times_s)
    for row in np.flatnonzero(usable)[np.argsort(times_s[usable], kind="stable")]:
        if along_m[row] >= last_m + every_m:
            kept[row], last_m = True, along_m[row]
    return kept


def _at(photos: Sequence[Photo], track: Track, times_s: Floats) -> list[Photo]:
    along_m = track.distance_at(times_s)
    places = zip(
        track.position_at(along_m).tolist(), track.heading_at(along_m).tolist(), strict=True
    )
    placed = []
    for photo, ((lat, lon), travel_deg) in zip(photos, places, strict=True):
        heading = (
            travel_deg if photo.heading is None and math.isfinite(travel_deg) else photo.heading
        )
        placed.append(replace(photo, lat=lat, lon=lon, heading=heading))
    return placed
