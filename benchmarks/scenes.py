"""Harder photos, made from easy ones: small things, several, slanted, smeared, and after dark."""

import io

import cv2
import numpy as np
from PIL import Image

SCENE_PX = (1600, 1200)


def jpeg(image):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=85)
    return file.getvalue()


def pasted(paths, street, random):
    """Each picture is a third of the scene's height, a little askew, in a column of its own."""
    scene = Image.open(street).convert("RGB").resize(SCENE_PX, Image.Resampling.BICUBIC)
    column_px = scene.width // len(paths)
    for column, path in enumerate(paths):
        picture = Image.open(path).convert("RGBA")
        scale = scene.height / 3 / picture.height
        picture = picture.resize([round(side * scale) for side in picture.size])
        picture = picture.rotate(random.uniform(-8, 8), Image.Resampling.BICUBIC, expand=True)
        left = column * column_px + random.integers(max(column_px - picture.width, 1))
        scene.paste(picture, (left, random.integers(scene.height - picture.height)), picture)
    return jpeg(scene)


def slanted(path, slant_deg, random):
    """The picture turned about an axis in its plane: upright, level or, one time in five, any."""
    pixels = np.asarray(Image.open(path).convert("RGB"))
    height, width = pixels.shape[:2]
    corners = np.float32([[0, 0], [width, 0], [width, height], [0, height]])
    angle = random.choice([0, 0.5, 1, 1.5, random.uniform(0, 2)]) * np.pi
    turn, _ = cv2.Rodrigues(np.radians(slant_deg) * np.array([np.cos(angle), np.sin(angle), 0]))
    points = np.pad(corners - corners.mean(axis=0), ((0, 0), (0, 1))) @ turn.T
    points[:, 2] += 1.5 * max(height, width)
    seen = np.float32(750 * points[:, :2] / points[:, 2:] + [400, 300])
    homography = cv2.getPerspectiveTransform(corners, seen)
    view = cv2.warpPerspective(pixels, homography, (800, 600), borderValue=(128, 128, 128))
    return jpeg(Image.fromarray(view))


def shaken(path, share, random):
    """Smeared along a line of any direction, whose length is `share` of the longer side."""
    pixels = np.asarray(Image.open(path).convert("RGB"))
    length, angle = share * max(pixels.shape), random.uniform(0, np.pi)
    steps = np.linspace(-length / 2, length / 2, 200)
    edges = np.arange(-int(length) - 0.5, int(length) + 1)
    kernel, *_ = np.histogram2d(steps * np.sin(angle), steps * np.cos(angle), edges)
    smeared = cv2.filter2D(pixels.astype(np.float32), -1, kernel / kernel.sum())
    noisy = smeared + random.normal(0, 2, pixels.shape)
    return jpeg(Image.fromarray(noisy.clip(0, 255).astype(np.uint8)))


def on_its_side(path, random):
    return Image.open(path).rotate(random.choice([90, 270]), expand=True)


def after_dark(path, random):
    """A rough night: no colour, a black sky, pools of lamplight, noise, and the contrast raised."""
    grey = np.asarray(Image.open(path).convert("L"), np.float32) / 255
    height, width = grey.shape
    high_up = np.linspace(1.3, 0.3, height)[:, None]
    sky = cv2.GaussianBlur(np.float32(grey * high_up > 0.65), (0, 0), 1.5)
    lamps = cv2.resize(random.random((4, 6)) ** 3, (width, height), interpolation=cv2.INTER_CUBIC)
    lit = cv2.GaussianBlur(grey**1.5 * (1 - 0.95 * sky) * (0.1 + lamps.clip(0)), (0, 0), 0.8)
    noisy = (lit + random.normal(0, 0.008, lit.shape)).clip(0, 1) ** 0.7
    return jpeg(Image.fromarray(cv2.createCLAHE(3, (4, 4)).apply(np.uint8(255 * noisy))))
