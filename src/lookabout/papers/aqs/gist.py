"""The GIST descriptor (Oliva and Torralba, 2001): a picture's layout as Gabor energy on a grid."""

from functools import cache

import numpy as np
from scipy import fft, ndimage

from lookabout.photos.images import MINIATURE_SIDE_PX
from lookabout.types import Floats, Pixels

_SCALES, _ORIENTATIONS, _GRID = 3, 8, 4


def gist(miniature: Pixels) -> Floats:
    """(384,), from `images.miniature`."""
    values = np.log1p(miniature.astype(np.float32))
    values -= ndimage.gaussian_filter(values, 6)
    values /= 0.2 + np.sqrt(ndimage.gaussian_filter(values**2, 6))
    energy = np.abs(fft.ifft2(fft.fft2(values) * _gabor_bank()))
    cell = MINIATURE_SIDE_PX // _GRID
    return np.asarray(energy.reshape(-1, _GRID, cell, _GRID, cell).mean(axis=(2, 4)).ravel())


@cache
def _gabor_bank() -> Floats:
    """Transfer functions, (24, side, side)."""
    across, down = np.meshgrid(*[fft.fftfreq(MINIATURE_SIDE_PX)] * 2)
    frequency = across + 1j * down
    peaks = 0.3 / 1.85 ** np.arange(_SCALES)[:, None, None, None]
    turns = np.exp(-1j * np.pi * np.arange(_ORIENTATIONS) / _ORIENTATIONS)[:, None, None]
    radial = np.exp(-3.5 * (np.abs(frequency) / peaks - 1) ** 2)
    bank = radial * np.exp(-2 * np.pi * np.angle(frequency * turns) ** 2)
    return np.asarray(bank.reshape(-1, *frequency.shape), np.float32)
