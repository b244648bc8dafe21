"""Having a long-lived process give freed memory back."""

import ctypes
import platform

# The options of glibc's mallopt(3), and our values for them.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
_OPTIONS = {_TRIM_THRESHOLD: 16 << 20, _MMAP_THRESHOLD: 2 << 20, _ARENA_MAX: 2}
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def return_large_blocks() -> None:
    """By default glibc keeps what each thread has freed, so one large photo's memory would stay."""
    if _GLIBC:
        for option, value in _OPTIONS.items():
            _GLIBC.mallopt(option, value)


def return_free_pages() -> None:
    """Those between blocks in use, which glibc never returns by itself."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
