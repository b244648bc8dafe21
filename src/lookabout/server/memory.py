"""Having a long-lived process give freed memory back."""

import ctypes
import platform

# The options of glibc's mallopt(3), and our values for them.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
_OPTIONS = {_TRIM_THRESHOLD: 16 << 20, _MMAP_THRESHOLD: 2 << 20, _ARENA_MAX: 2}


def return_large_blocks() -> None:
    """By default glibc keeps what each thread has freed, so one large photo's memory would stay."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in _OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)
