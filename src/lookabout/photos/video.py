"""Frames of a video, which stand in for photos under names such as `walk.mp4#t=12.5`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from PIL import Image

from lookabout.errors import PhotoError

SUFFIXES = {".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm"}


def frame_name(path: str, frame_s: float | None) -> str:
    return path if frame_s is None else f"{path}#t={frame_s:.3f}"


def file_of(name: str, frame_s: float | None) -> str:
    return name if frame_s is None else name.rpartition("#t=")[0]


def picture(name: str, frame_s: float | None) -> str | Image.Image:
    """A photo's path as it is, or a video's frame."""
    if frame_s is None:
        return name
    import cv2

    with _capture(file_of(name, frame_s)) as capture:
        capture.set(cv2.CAP_PROP_POS_MSEC, 1000 * frame_s)
        is_read, blue_first = capture.read()
    if not is_read:
        raise PhotoError("damaged video: the frame cannot be decoded")
    return Image.fromarray(blue_first[..., ::-1])


def frames(path: str, numbers: range) -> Iterator[Image.Image]:
    """In one pass, since seeking decodes from the last key frame. Damage ends them early."""
    with _capture(path) as capture:
        for number in range(numbers.stop):
            if not capture.grab():
                return
            if number in numbers:
                yield Image.fromarray(capture.retrieve()[1][..., ::-1])


def frames_and_rate(path: str) -> tuple[int, float]:
    import cv2

    with _capture(path) as capture:
        frames, per_second = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
    if frames <= 0 or per_second <= 0:
        raise PhotoError("not a video in a supported format")
    return int(frames), float(per_second)


@contextmanager
def _capture(path: str) -> Iterator[Any]:
    import cv2

    # The prefix keeps FFmpeg from reading a file's name as an address.
    capture = cv2.VideoCapture(f"file:{path}", cv2.CAP_FFMPEG)
    try:
        yield capture
    finally:
        capture.release()
