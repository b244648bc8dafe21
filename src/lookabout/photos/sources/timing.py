"""When each frame of a video was taken, by a track's clock. A doubt is named, or refused."""

import logging
from datetime import UTC, datetime

import numpy as np

from lookabout.errors import SourceError
from lookabout.photos.sources.clips import Clip
from lookabout.photos.sources.track import WIDEST_ZONE_S, Track, seconds
from lookabout.types import Floats, Walk

# Clocks are written in whole seconds, and so are most tracks.
_SLACK_S = 2.0
_HOUR_S, _ZONE_STEP_S = 3600, 900
# How many times longer than a video its track is, for a time lapse to be possible, and likely.
_MAYBE_LAPSE, _LIKELY_LAPSE = 1.5, 3.0
# A camera and a logger that are started by hand are this far apart at most.
_TOGETHER_S, _TOGETHER_SHARE = 15.0, 0.1
_SPEED_REMEDY = (
    "give --video-speed fit to spread it along the track, the times that it is sped up, "
    "or 1 for an ordinary clip"
)


def frame_times(clip: Clip, track: Track, walk: Walk, is_alone: bool) -> Floats:
    """(N,), in seconds since 1970. `is_alone` if the track is for this video and no other."""
    if walk.video_speed == "fit":
        if not is_alone:
            raise SourceError("--video-speed fit needs a track for each video; give a number")
        start_s = _start(clip, track, walk, is_alone, None)
        stretch = max(track.times_s[-1] - start_s, 0) / (clip.times_s[-1] or 1)
        return np.asarray(np.minimum(start_s + clip.times_s * stretch, track.times_s[-1]))
    speed = walk.video_speed or clip.speed
    real_s = clip.times_s * (speed or 1)
    start_s = _start(clip, track, walk, is_alone, _length_s(real_s))
    if not speed and not clip.has_sound:  # A time lapse has none.
        _check_speed(clip, track, start_s, is_alone and not _is_lead(start_s, track, walk))
    times_s = start_s + real_s
    if 0 < (share := _share(track, start_s, real_s[-1])) < 1:
        _warn(clip, f"only {share:.0%} of it was filmed while the track was recorded")
    return times_s


def _start(clip: Clip, track: Track, walk: Walk, is_alone: bool, length_s: float | None) -> float:
    """`length_s` is None for a video that lasts until its track ends."""
    with_track_s = float(track.times_s[0]) - (walk.clock_offset_s or 0)
    if walk.video_start == "track" or not clip.clock:
        if not is_alone:
            cause = "--video-start track is for one video" if clip.clock else "it has no clock"
            raise SourceError(f"{cause}, so it needs a GPX track of the same name")
        if (
            not walk.video_start
            and not walk.clock_offset_s
            and _spare_s(track, length_s) > _TOGETHER_S
        ):
            _warn(clip, "it has no clock, so it is taken to start when its track does")
        return with_track_s

    is_offset = walk.clock_offset_s is not None
    clock_s = seconds(clip.clock.replace(tzinfo=None) if is_offset else clip.clock)
    start_s = clock_s - (walk.clock_offset_s or 0)
    if walk.video_start == "end" or (clip.is_dated_at_end and not walk.video_start):
        if length_s is None:
            return with_track_s
        start_s -= length_s
    if not walk.video_start and is_alone and walk.clock_offset_s:
        return _by_either_offset(clip, track, start_s, with_track_s, length_s or 0, walk)
    share = _share(track, start_s, length_s or 0)
    if not walk.video_start and share <= 0.5:
        if is_alone and _starts_with_track(track, clock_s, length_s):
            _warn(clip, f"its clock says {clip.clock}, but it fits the start of its track")
            return float(track.times_s[0])
        is_open = length_s and not (clip.is_dated_at_start or clip.is_dated_at_end)
        if length_s and is_open and _share(track, start_s - length_s, length_s) == 1:
            raise SourceError(
                "its clock fits the track only as the time at which it ended; "
                "give --video-start end if so, or else --video-start clock"
            )
    _check_zone(clip, track, start_s, length_s or 0, is_offset)
    return start_s


def _by_either_offset(
    clip: Clip, track: Track, by_clock_s: float, with_track_s: float, length_s: float, walk: Walk
) -> float:
    """An offset may correct the video's clock, or say how long before its track it started."""
    uncorrected_s = by_clock_s + (walk.clock_offset_s or 0)
    if not _share(track, with_track_s, length_s) or _is_zones(by_clock_s - with_track_s, 0):
        _check_zone(clip, track, by_clock_s, length_s, is_offset=True)
        return by_clock_s
    if _is_zones(uncorrected_s - with_track_s):
        return with_track_s
    if not _share(track, by_clock_s, length_s):
        _warn(
            clip, "its clock is outside the track, so --clock-offset counts from the track's start"
        )
        return with_track_s
    raise SourceError(
        "--clock-offset may correct its clock, or say how long before the track it started; "
        "add --video-start clock or --video-start track"
    )


def _starts_with_track(track: Track, clock_s: float, length_s: float | None) -> bool:
    """They are equally long, or the clock says so in some zone, as the start or as the end."""
    if length_s is None or abs(_spare_s(track, length_s)) <= _SLACK_S:
        return True
    return any(_is_zones(clock_s - before_s - track.times_s[0]) for before_s in (0, length_s))


def _check_zone(clip: Clip, track: Track, start_s: float, length_s: float, is_offset: bool) -> None:
    """Many cameras write local time as if it were UTC."""
    zones_s = range(-WIDEST_ZONE_S, WIDEST_ZONE_S, _HOUR_S // 2)
    others = [z for z in zones_s if z and _share(track, start_s - z, length_s) == 1]
    others = [] if is_offset else [z for z in others if z % _HOUR_S == 0] or others
    hint = f" {others[0]}" if len(others) == 1 else ""
    if not _share(track, start_s, length_s):
        start, first, last = map(_shown, (start_s, track.times_s[0], track.times_s[-1]))
        raise SourceError(
            f"by its clock it starts at {start}, but the track is from {first} to {last} UTC; "
            f"give --clock-offset{hint} if the camera keeps local time, or --video-start track "
            "if they started together"
        )
    if others and clip.clock and not clip.clock.tzinfo:
        raise SourceError("its clock may be local time, so the track needs --clock-offset")
    if others and not (clip.is_dated_at_start or clip.is_dated_at_end):
        _warn(clip, "its clock is read as UTC; give --clock-offset if the camera keeps local time")


def _check_speed(clip: Clip, track: Track, start_s: float, may_refuse: bool) -> None:
    """A time lapse read in real time would be bunched where it starts."""
    length_s, left_s = _length_s(clip.times_s), track.times_s[-1] - start_s
    if left_s <= _MAYBE_LAPSE * length_s + _SLACK_S:
        return
    doubt = (
        f"it lasts {length_s:.1f} s with no sound and its track goes on for {left_s:.0f} s, "
        f"so it may be a time lapse; {_SPEED_REMEDY}"
    )
    together_s = np.clip(_TOGETHER_SHARE * left_s, _SLACK_S, _TOGETHER_S)
    if may_refuse and left_s > _LIKELY_LAPSE * length_s and start_s < track.times_s[0] + together_s:
        raise SourceError(doubt)
    _warn(clip, doubt)


def _is_lead(start_s: float, track: Track, walk: Walk) -> bool:
    """Whether an offset lines the video up with the track's start."""
    return bool(walk.clock_offset_s and start_s == track.times_s[0] - walk.clock_offset_s)


def _is_zones(apart_s: float, widest_s: float = WIDEST_ZONE_S) -> bool:
    """Whether two times differ by no more than a choice of zone."""
    zone_s = round(apart_s / _ZONE_STEP_S) * _ZONE_STEP_S
    return abs(zone_s) <= widest_s and abs(apart_s - zone_s) <= _SLACK_S


def _share(track: Track, start_s: float, length_s: float) -> float:
    """How much of a video lies between the track's ends."""
    first_s, last_s = track.times_s[0] - _SLACK_S, track.times_s[-1] + _SLACK_S
    if first_s <= start_s and start_s + length_s <= last_s:
        return 1
    within_s = min(start_s + length_s, track.times_s[-1]) - max(start_s, track.times_s[0])
    return float(max(within_s, 0) / (length_s or 1))


def _spare_s(track: Track, length_s: float | None) -> float:
    return 0 if length_s is None else float(np.ptp(track.times_s)) - length_s


def _length_s(times_s: Floats) -> float:
    """With the last frame shown for as long as the others."""
    return float(times_s[-1] * len(times_s) / max(len(times_s) - 1, 1))


def _shown(time_s: float) -> str:
    try:
        return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M:%S}"
    except (OverflowError, ValueError, OSError):
        return "an impossible time"


def _warn(clip: Clip, doubt: str) -> None:
    logging.getLogger("lookabout").warning("%s: %s", clip.path, doubt)
