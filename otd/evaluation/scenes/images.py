"""Generated backgrounds, and operations on images.

Images are float32 in 8-bit levels, grey or BGR, until a `Sensor` records them.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from otd.box import Box
from otd.video import import_cv2

FloatImage = NDArray[np.float32]
Frame = NDArray[np.uint8]
Size = tuple[int, int]  # width, height

OBJECT_COLOURS = ((40, 50, 190), (190, 90, 30), (50, 190, 210), (45, 30, 60))


class Sensor:
    """Adds Gaussian noise and rounds to 8 bits."""

    def __init__(self, shape: tuple[int, ...], rng: np.random.Generator) -> None:
        self._rng = rng
        # Generating noise costs more than background subtraction, so frames sample a pool.
        self._bank = rng.standard_normal(3 * int(np.prod(shape)), dtype=np.float32)

    def noise(self, shape: tuple[int, ...]) -> FloatImage:
        """A read-only view of noise with unit deviation."""
        size = math.prod(shape)
        start = self._rng.integers(self._bank.size - size)
        return self._bank[start : start + size].reshape(shape)

    def record(self, image: FloatImage, sigma: float = 2.0) -> Frame:
        levels = self.noise(image.shape) * np.float32(sigma)
        levels += image
        np.rint(levels, out=levels).clip(0, 255, out=levels)
        return levels.astype(np.uint8)


def create_texture(
    size: Size, grain: float, rng: np.random.Generator, channels: int = 1
) -> FloatImage:
    """Smooth noise of unit deviation whose features are about `grain` pixels wide."""
    width, height = size
    field = rng.standard_normal((int(height / grain) + 2, int(width / grain) + 2, channels))
    for length in (height, width):
        fraction, whole = np.modf(np.arange(length) / grain)
        index, weight = whole.astype(int), fraction[:, None, None]
        field = (field[index] * (1 - weight) + field[index + 1] * weight).swapaxes(0, 1)
    return np.ascontiguousarray((field - field.mean()) / field.std(), dtype=np.float32)


def _create_street(size: Size, rng: np.random.Generator) -> FloatImage:
    """Flat sky and walls, sharp windows, rough trees and a road."""
    width, height = size
    unit = max(height // 48, 1)
    horizon, kerb = height * 9 // 20, height * 11 // 20
    image = np.empty((height, width, 3), np.float32)
    image[:horizon] = np.linspace((215, 175, 135), (220, 205, 190), horizon)[:, None]
    for x in range(0, width, 11 * unit):
        top = int(rng.integers(horizon // 6, horizon * 2 // 3))
        image[top:horizon, x : x + 9 * unit] = rng.uniform(95, 170) + rng.uniform(-18, 18, 3)
        for y in range(top + unit, horizon - 2 * unit, 3 * unit):
            for left in range(x + unit, x + 8 * unit, 3 * unit):
                image[y : y + 2 * unit, left : left + unit] = rng.uniform(35, 80)
    rough = create_texture(size, 2, rng) + create_texture(size, 7, rng)
    image[kerb:] = (112, 108, 105) + 3 * rough[kerb:] + 5 * create_texture(size, 50, rng)[kerb:]
    image[height * 7 // 8 :][:unit, np.arange(width) // (6 * unit) % 2 == 0] = 205
    rows = np.arange(height)[:, None]
    leaves = (rows < kerb) & (
        rows > horizon - unit * (2 + 3 * create_texture(size, 4 * unit, rng)[..., 0])
    )
    leaves[horizon:kerb] = True
    image[leaves] = ((55, 110, 70) + 14 * rough)[leaves]
    return image


def _create_gravel(size: Size, rng: np.random.Generator) -> FloatImage:
    """Fine texture everywhere."""
    return 120 + 24 * create_texture(size, 2, rng) + 10 * create_texture(size, 5, rng, 3)


def _create_hills(size: Size, rng: np.random.Generator) -> FloatImage:
    """Soft colours with detail at every scale and no edges."""
    detail = sum(3 * grain**0.5 * create_texture(size, grain, rng) for grain in (3, 8, 20))
    return 115 + 22 * create_texture(size, 60, rng, 3) + detail


def _create_clutter(size: Size, rng: np.random.Generator) -> FloatImage:
    """Overlapping rectangles of all sizes: sharp edges at every scale, as in a photograph."""
    width, height = size
    image = np.full((height, width, 3), 120, np.float32)
    for side in np.geomspace(max(size) / 2, 3, 9):
        for _ in range(int(2 * max(size) / side)):
            slab_width, slab_height = (side * rng.uniform(0.3, 1.5, 2)).astype(int) + 1
            slab = Box(
                int(rng.integers(-slab_width, width)),
                int(rng.integers(-slab_height, height)),
                slab_width,
                slab_height,
            )
            image[slab.slices] += 0.7 * (
                rng.uniform(20, 240) + rng.uniform(-25, 25, 3) - image[slab.slices]
            )
    return image * (1 + 0.03 * create_texture(size, 2, rng))


BACKGROUNDS: dict[str, Callable[[Size, np.random.Generator], FloatImage]] = {
    "street": _create_street,
    "gravel": _create_gravel,
    "hills": _create_hills,
    "clutter": _create_clutter,
    "dark": lambda size, rng: 0.3 * _create_street(size, rng),
    "bright": lambda size, rng: 110 + 0.65 * _create_hills(size, rng),
}


def create_background(kind: str = "street", size: Size = (320, 240), seed: int = 0) -> Frame:
    """A BGR image of one of the kinds in `BACKGROUNDS`."""
    return BACKGROUNDS[kind](size, np.random.default_rng(seed)).clip(0, 255).astype(np.uint8)


def choose_contrasting_colour(background: FloatImage) -> FloatImage:
    """The object colour that differs most from `background`; a grey level if that is grey."""
    colours = np.array(OBJECT_COLOURS, np.float32)
    if background.ndim == 2:
        colours = colours.mean(axis=1, keepdims=True)
    distances = np.linalg.norm(background.reshape(-1, 1, colours.shape[1]) - colours, axis=2)
    colour: FloatImage = colours[np.percentile(distances, 5, axis=0).argmax()]
    return colour


def create_textured_square(
    side: int, background: FloatImage, rng: np.random.Generator
) -> FloatImage:
    """An object that contrasts with `background`."""
    square = choose_contrasting_colour(background) + 16 * create_texture((side, side), 3, rng)
    return square.reshape(side, side, *background.shape[2:]).clip(0, 255)


def paste(image: FloatImage, sprite: FloatImage, x: int, y: int) -> Box:
    """Draws the part of `sprite` that falls inside `image`."""
    box = Box(x, y, sprite.shape[1], sprite.shape[0])
    target = image[box.slices]
    target[...] = sprite[max(-y, 0) :, max(-x, 0) :][: target.shape[0], : target.shape[1]]
    return box


def shift_image(image: FloatImage, right: float, down: float) -> FloatImage:
    """The image translated by any distance, with its edges mirrored."""
    for axis, distance in enumerate((down, right)):
        whole, fraction = divmod(distance, 1)
        length = image.shape[axis]
        source = np.abs(np.arange(-1, length) - int(whole))
        source = np.minimum(source, 2 * (length - 1) - source)
        moved = image.take(source[1:], axis)
        if fraction:
            moved += np.float32(fraction) * (image.take(source[:-1], axis) - moved)
        image = moved
    return image


def blur_image(image: FloatImage, sigma: float) -> FloatImage:
    result: FloatImage = import_cv2().GaussianBlur(image, (0, 0), sigma)
    return result


def render_view(
    world: FloatImage,
    size: Size,
    angle: float = 0,
    zoom: float = 1,
    right: float = 0,
    down: float = 0,
) -> FloatImage:
    """The view of a camera aimed `right` and `down` of the centre, rolled by `angle` degrees."""
    cv2 = import_cv2()
    aim = np.array([world.shape[1] / 2 + right, world.shape[0] / 2 + down])
    matrix = cv2.getRotationMatrix2D(tuple(aim), angle, zoom)
    matrix[:, 2] += np.divide(size, 2) - aim
    view: FloatImage = cv2.warpAffine(world, matrix, size, borderMode=cv2.BORDER_REFLECT)
    return view
