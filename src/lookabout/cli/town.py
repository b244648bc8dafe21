"""A generated town, for the demo and for tests that need no outside data.

Every square has four sides. One is a row of shops that stands nowhere else. The others (a hedge,
a brick wall, a fence) look alike all over town, so a look at them cannot tell the squares apart.
"""

import colorsys
import csv
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lookabout.photos import panoramas
from lookabout.space import geo
from lookabout.types import Panorama, Pixels

# Bearings from a square's shops.
SIDES_DEG = {"shops": 0.0, "wall": 90.0, "fence": 180.0, "hedge": 270.0}

_NAMES = (
    *("Anchor", "Bell", "Cedar", "Dove", "Ember", "Fountain", "Garnet", "Heron", "Ivy", "Juniper"),
    *("Kiln", "Lantern", "Mill", "Nettle", "Orchard", "Pepper", "Quarry", "Raven", "Saddle"),
    "Tide",
)
_TRADES = ("BOOKS", "CAFE", "BAKERY", "TOYS", "MAPS", "HATS", "FRUIT", "INN", "SHOES", "MUSIC")
# Corners, the radius halfway between them, and the turn in half steps.
_WINDOW_SHAPES = (
    *((3, 0.5, 0), (4, 0.71, 1), (12, 1.0, 0), (4, 0.71, 0)),
    *((5, 0.4, 0), (4, 0.25, 1), (6, 0.87, 0)),
)
_CENTRE = (47.0, -30.0)  # Open ocean: no real town is meant.
_SPACING_M = 150.0
_HALF_WIDTH_M = 14.0
_SIDE_HEIGHT_M = 14.0
_EYE_HEIGHT_M = 5.0
_SIDE_PX = (840, 420)
_SKY = (190, 215, 240)
_BAND = Panorama(top_deg=40.0, height_deg=80.0)
_PANORAMA_PX = (1800, 400)


@dataclass(frozen=True)
class Square:
    number: int
    name: str
    lat: float
    lon: float
    shops_heading: float

    def panorama(self, east_m: float = 0, north_m: float = 0) -> Pixels:
        """Seen from this far off the square's middle, with north at the centre."""
        width, height = _PANORAMA_PX
        bearing = np.radians((np.arange(width) + 0.5) / width * 360 - 180 - self.shops_heading)
        slope = np.tan(np.radians(_BAND.top_deg - np.linspace(0, _BAND.height_deg, height)))
        # Complex numbers are (ahead, right) on the ground, with the shops ahead.
        eye = complex(north_m, east_m) * np.exp(-1j * np.radians(self.shops_heading))
        to_side = np.exp(-1j * np.radians(list(SIDES_DEG.values())))[:, None]
        rays, eyes = np.exp(1j * bearing) * to_side, eye * to_side
        reach_m = (_HALF_WIDTH_M - eyes.real) / np.maximum(rays.real, 1e-9)
        side = reach_m.argmin(axis=0)
        along_m = np.choose(side, (eyes + reach_m * rays).imag)
        up_m = _EYE_HEIGHT_M + slope[:, None] * reach_m.min(axis=0)
        x = (along_m / _HALF_WIDTH_M + 1) / 2 * (_SIDE_PX[0] - 1)
        y = np.clip(1 - up_m / _SIDE_HEIGHT_M, 0, 1) * (_SIDE_PX[1] - 1)
        pixels: Pixels = _sides(self)[side, y.astype(int), x.astype(int)]
        pixels[up_m < 0] = (150, 145, 140)
        return pixels

    def photograph(self, heading: float, east_m: float = 1.0, north_m: float = -1.0) -> Image.Image:
        """A visitor's photo: from another spot, and in other light, than the reference."""
        view = panoramas.cut_view(self.panorama(east_m, north_m), _BAND, heading, fov_deg=55)
        return Image.fromarray((view * np.array([0.95, 0.9, 0.85])).astype(np.uint8))


def generate_town(folder: Path, squares: int = 12) -> list[Square]:
    """Write a panorama of each square and `references.csv`, which lists them."""
    folder.mkdir(parents=True, exist_ok=True)
    town = [square_of(number) for number in range(squares)]
    with (folder / "references.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["path", "lat", "lon", "heading", "label", "panorama"])
        for square in town:
            name = f"square-{square.number:02}.png"
            Image.fromarray(square.panorama()).save(folder / name, compress_level=1)
            table.writerow([name, square.lat, square.lon, 0, square.name, "yes"])
    return town


def square_of(number: int) -> Square:
    row, column = divmod(number, 4)
    lat, lon = geo.moved(*_CENTRE, column * _SPACING_M, row * _SPACING_M).tolist()
    lap, name = divmod(number, len(_NAMES))
    heading = 30.0 * int(np.random.default_rng(number).integers(12))
    return Square(number, f"{_NAMES[name]} Square{f' {lap + 1}' if lap else ''}", lat, lon, heading)


def _sides(square: Square) -> Pixels:
    """(4, height, width, 3), in the order of SIDES_DEG."""
    pictures = [Image.new("RGB", _SIDE_PX, _SKY) for _ in SIDES_DEG]
    shops, wall, fence, hedge = map(ImageDraw.Draw, pictures)
    width, height = _SIDE_PX
    _draw_shops(shops, square)
    for row, y in enumerate(range(height // 2, height, 14)):
        for x in range(-20 * (row % 2), width, 40):
            wall.rectangle((x, y, x + 40, y + 14), (160, 80, 60), (205, 195, 180), 2)
    for x in range(0, width, 24):
        outline = [(x, height), (x, 270), (x + 10, 255), (x + 20, 270), (x + 20, height)]
        fence.polygon(outline, (205, 175, 125), (110, 85, 50))
    for x, y, shade in np.random.default_rng(0).random((2500, 3)) * (width, 190, 70):
        hedge.circle((x, height - y), 12, (30, 80 + int(shade), 35))
    return np.stack([np.asarray(picture) for picture in pictures])


def _draw_shops(draw: ImageDraw.ImageDraw, square: Square) -> None:
    """Houses in a style of the square's own, under a banner with its name."""
    random = np.random.default_rng([1, square.number])
    width, height = _SIDE_PX
    hue = square.number * 0.382

    def colour(low: float, high: float, turn: float = 0) -> tuple[int, ...]:
        shade = (hue + turn + random.normal(0, 0.04)) % 1, random.uniform(0.4, 0.9)
        return tuple(int(255 * c) for c in colorsys.hsv_to_rgb(*shade, random.uniform(low, high)))

    houses = 3 + square.number % 3
    edges = np.linspace(0, width, houses + 1) + np.pad(random.integers(-35, 35, houses - 1), 1)
    for left, right in pairwise(edges.tolist()):
        top, middle = int(random.integers(70, 160)), (left + right) / 2
        draw.rectangle((left, top, right, height), colour(0.7, 1), "black")
        ridge = (middle, top - float(random.uniform(0, 65)))
        draw.polygon([(left, top), ridge, (right, top)], colour(0.2, 0.6))
        # Shapes and spacing differ from square to square, and sizes from house to house.
        size, glass = random.uniform(11, 22), colour(0.1, 0.5, 0.5)
        for y in np.arange(top + 30, height - 170, 2.6 * size).tolist():
            for x in np.arange(left + 28, right - 20, (2.2 + square.number % 2) * size).tolist():
                _draw_window(draw, square.number % 7, x, y, size, glass)
        draw.rectangle((left + 6, height - 100, right - 6, height - 68), colour(0.1, 0.45))
        font = ImageFont.load_default(int(random.integers(22, 32)))
        draw.text((middle, height - 84), str(random.choice(_TRADES)), "white", font, anchor="mm")
        draw.rectangle((left + 10, height - 62, right - 10, height - 6), colour(0.2, 0.4), "white")
        for x, y in random.uniform((left + 24, height - 50), (right - 24, height - 20), (9, 2)):
            shape, goods = int(random.integers(7)), colour(0.7, 1, random.random())
            _draw_window(draw, shape, x, y, random.uniform(6, 13), goods)
    banner = square.name.upper().replace(" SQUARE", "")
    dark = square.number % 4 < 2
    draw.rectangle((0, height - 165, width, height - 105), "black" if dark else "white")
    ink = colour(0.9, 1, 0.5) if dark else colour(0.3, 0.6, 0.5)
    font = ImageFont.load_default(58)
    draw.text((width / 2, height - 135), banner, ink, font, anchor="mm", stroke_width=1)


def _draw_window(
    draw: ImageDraw.ImageDraw, shape: int, x: float, y: float, size: float, fill: tuple[int, ...]
) -> None:
    """A triangle, square, circle, diamond, star, cross or hexagon."""
    corners, inner, turn = _WINDOW_SHAPES[shape]
    angles = np.pi * (np.arange(2 * corners) + turn) / corners
    radii = size * np.tile([1, inner], corners)
    outline = np.column_stack([x + radii * np.sin(angles), y - radii * np.cos(angles)])
    draw.polygon(outline.ravel().tolist(), fill, "white", 2)
