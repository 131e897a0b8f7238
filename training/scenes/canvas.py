"""What the parts of a scene share: its random source, and the frame that they draw on."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from otd.video import Image
from training.data import Dataset

Floats = NDArray[Any]
Item = TypeVar("Item")

NOISE_SIDE = 512
NOISE_GRAIN = 4  # pixels: the size of the features of the noise textures


@dataclass
class Canvas:
    """One frame in the making: BGR levels as float32, and truth in CDnet's labels."""

    time: int
    pixels: Floats
    truth: Image | None  # None in a frame that is not scored


Layer = Callable[[Canvas], None]


@cache
def get_noise_texture(slope: float) -> Floats:
    """A tileable texture of unit deviation, whose amplitude falls as frequency ** -slope."""
    frequency = np.hypot(np.fft.fftfreq(NOISE_SIDE)[:, None], np.fft.rfftfreq(NOISE_SIDE))
    amplitude = np.exp(-((frequency * NOISE_GRAIN * 1.5) ** 2)) / (frequency + 0.01) ** slope
    white = np.random.default_rng(round(10 * slope)).standard_normal((NOISE_SIDE, NOISE_SIDE))
    texture = np.fft.irfft2(np.fft.rfft2(white) * amplitude)
    return np.asarray((texture - texture.mean()) / texture.std(), np.float32)


@dataclass
class Scene:
    """The size, length, style and random source of an episode."""

    rng: np.random.Generator
    dataset: Dataset
    width: int
    height: int
    cell_side: int
    length: int = 0
    is_clean: bool = False  # as in a laboratory or a rendering: sharp, steady and undisturbed
    is_plain: bool = False  # its background has little texture or none
    alignment: int = 1  # pixels: objects' sizes and first positions are multiples of it
    hold_frames: int | None = None  # if set, it applies to objects that appear in place too

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    def draw_bool(self, probability: float) -> bool:
        return self.rng.random() < probability

    def draw_uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def draw_log_uniform(self, low: float, high: float) -> float:
        return math.exp(self.draw_uniform(math.log(low), math.log(high)))

    def draw_sign(self) -> int:
        return 1 if self.draw_bool(0.5) else -1

    def draw_item(self, items: Sequence[Item], weights: Sequence[float] | None = None) -> Item:
        probabilities = None if weights is None else np.divide(weights, sum(weights))
        return items[self.rng.choice(len(items), p=probabilities)]

    def draw_point(self) -> Floats:
        return self.rng.random(2) * self.size

    def draw_direction(self) -> Floats:
        angle = self.draw_uniform(0, 2 * math.pi)
        return np.array([math.cos(angle), math.sin(angle)])

    def draw_start(self) -> int:
        """The first frame of a disturbance. Some have been there all along."""
        return 0 if self.draw_bool(0.25) else int(self.draw_uniform(1, 0.9 * self.length))

    def draw_colour(self) -> Floats:
        if self.draw_bool(0.55 if self.is_clean else 0.04):  # black, white or a pure hue
            colour = self.rng.uniform(-100, 355, self.draw_item((1, 3))) * np.ones(3)
            return np.clip(colour, 0, 255)
        saturation = self.draw_log_uniform(3, 60)
        return np.clip(self.draw_uniform(10, 240) + self.rng.normal(0, saturation, 3), 0, 255)

    def draw_field(
        self, grain: float, size: tuple[int, int] | None = None, stretch: float = 1
    ) -> Callable[[Floats], Floats]:
        """A noise field of unit deviation, as a function of a shift in pixels.

        Its features are `grain` pixels high, and `stretch` times as wide.
        """
        width, height = size or self.size
        texture = get_noise_texture(self.draw_item((0, 0, 0.7, 1.4)))
        origin = self.rng.random(2) * NOISE_SIDE
        reduction = min(max(int(grain * min(stretch, 1) / 3), 1), 8)
        scale = np.array([NOISE_GRAIN / grain / stretch, NOISE_GRAIN / grain])

        def sample_field(shift: Floats) -> Floats:
            matrix = np.c_[np.diag(scale * reduction), (origin - shift * scale) % NOISE_SIDE]
            reduced_size = width // reduction + 1, height // reduction + 1
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            field = cv2.warpAffine(texture, matrix, reduced_size, None, flags, cv2.BORDER_WRAP)
            return cv2.resize(field, (width, height)) if reduction > 1 else field[:height, :width]

        return sample_field

    def draw_noise(self, grain: float, size: tuple[int, int] | None = None) -> Floats:
        return self.draw_field(grain, size, self.draw_log_uniform(0.6, 1.6))(np.zeros(2))

    def draw_animation(
        self, grain: float, speed: float, flow: Floats, stretch: float = 1
    ) -> Callable[[int], Floats]:
        """A noise field as a function of time, which drifts by `flow` and evolves at `speed`."""
        first, second = (self.draw_field(grain, None, stretch) for _ in range(2))
        shear = speed * grain * self.draw_direction()
        return lambda time: cv2.addWeighted(
            first((flow + shear) * time), 0.7, second((flow - shear) * time), 0.7, 0
        )

    def draw_region(self, softness: float = 0.3) -> Floats:
        """A mask from 0 to 1: a blob, a half-plane or the whole frame."""
        if self.draw_bool(0.3):
            return np.ones((self.height, self.width), np.float32)
        field = self.draw_noise(self.width * self.draw_uniform(0.2, 1))
        if self.draw_bool(0.4):
            field = field / 8 + np.linspace(-1, 1, self.height)[:, None] * self.draw_sign()
        threshold = np.quantile(field[::8, ::8], self.draw_uniform(0.2, 0.9))
        return np.asarray(np.clip((field - threshold) / softness + 0.5, 0, 1), np.float32)


def colourise(field: Floats, colour: Floats, offset: Floats | float = 0) -> Floats:
    """offset + field * colour, with three channels."""
    return cv2.transform(field, np.c_[colour * np.ones(3), offset * np.ones(3)])


def get_ramp(time: float, duration: float) -> float:
    """Rises from 0 at time 0 to 1 at `duration`."""
    return min(max(time / duration, 0), 1)
