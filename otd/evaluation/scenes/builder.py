"""Scene construction: a context per clip, a builder per frame, and effects on builders."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from otd.box import Box
from otd.evaluation.scenes.images import (
    FloatImage,
    Frame,
    Sensor,
    Size,
    create_texture,
    create_textured_square,
    paste,
    shift_image,
)
from otd.evaluation.scoring import (
    BACKGROUND,
    FOREGROUND,
    OUTSIDE,
    SHADOW,
    UNKNOWN,
    LabelledFrame,
    Labels,
)
from otd.video import Image

WALKER_SIDE = 36  # of a walker, in pixels
WALKER_TOP = 100  # the row at which its top passes
WALKER_COLOUR = (170, 70, 30)


class SceneContext:
    """The background, the sensor and the random generators of one clip."""

    def __init__(self, background: Frame, seed: int) -> None:
        self.background: FloatImage = background.astype(np.float32)
        self.height, self.width = background.shape[:2]
        self.size: Size = self.width, self.height
        self.rows = np.arange(self.height, dtype=np.float32)[:, None]
        self.columns = np.arange(self.width, dtype=np.float32)[None]
        # Effects draw only from `script_rng`, so clips on one background share their warm-up.
        self.rng, self.script_rng = np.random.default_rng(seed), np.random.default_rng([seed, 1])
        self.sensor = Sensor(background.shape, self.rng)
        middle = self.background[max(self.height - WALKER_SIDE, 0) // 2 :][:WALKER_SIDE]
        self.square = create_textured_square(WALKER_SIDE, middle, self.rng)
        self.calls: list[tuple[str, Any]] = []
        self.outside: NDArray[np.bool_] | None = None

    def add_call(self, method: str, argument: Any) -> None:
        """Schedule a call of the subtractor's `method` before the first frame."""
        self.calls.append((method, argument))

    def set_roi(self, region: Box) -> None:
        """Sets a region of interest, outside which nothing is scored."""
        self.outside = np.ones((self.height, self.width), bool)
        self.outside[region.slices] = False
        self.add_call("setROI", (~self.outside).astype(np.uint8))

    def draw_uniform(self, low: float, high: float) -> float:
        return float(self.script_rng.uniform(low, high))

    def draw_integer(self, low: int, high: int) -> int:
        return int(self.script_rng.integers(low, high, endpoint=True))

    def create_object_texture(
        self, size: Size, colour: ArrayLike = WALKER_COLOUR, contrast: float = 17
    ) -> FloatImage:
        """An object's pixels, in a colour that is independent of the background."""
        return np.asarray(colour, np.float32) + np.float32(contrast) * create_texture(
            size, 3.5, self.script_rng
        )

    def render_frames(
        self, effects: Iterable[Effect], times: range, scored: range, margin: int
    ) -> Iterator[LabelledFrame]:
        for time in times:
            builder = FrameBuilder(self, time, time in scored)
            for effect in effects:
                effect(builder)
            yield builder.frame, builder.create_truth(margin) if builder.scored else None


class FrameBuilder:
    """Builds one frame. `time` counts from the end of the warm-up, and is negative during it."""

    def __init__(self, context: SceneContext, time: int, scored: bool) -> None:
        self.context, self.time, self.scored = context, time, scored
        self.width, self.height = context.size
        self.image = context.background.copy()
        self.sigma = 2.0  # of the sensor's noise
        self.objects: list[tuple[Box, NDArray[np.bool_] | None]] = []
        self.shadow: Box | None = None

    @cached_property
    def frame(self) -> Image:
        """The image as recorded. Sensor and codec effects come last, and replace it."""
        return self.context.sensor.record(self.image, self.sigma)

    def add_object(self, box: Box, shape: NDArray[np.bool_] | None = None) -> FloatImage:
        """Label an object, which fills `box` unless it has a `shape`. Returns its pixels."""
        self.objects.append((box, shape))
        return self.image[box.slices]

    def draw_object(self, sprite: FloatImage, x: int, y: int) -> None:
        self.add_object(paste(self.image, sprite, x, y))

    def apply_gain(self, gain: ArrayLike) -> None:
        """Multiplies by a number, or by one for each column or pixel."""
        gains = np.asarray(gain, np.float32)
        if gains.ndim and self.image.ndim == 3:
            gains = gains[..., None].repeat(3, axis=-1)  # broadcasting over three is far slower
        self.image *= gains

    def apply_channel_gains(self, gains: ArrayLike) -> None:
        """Multiplies blue, green and red, or grey by their mean."""
        channel_gains = np.asarray(gains, np.float32)
        self.image *= (
            np.resize(channel_gains, (self.width, 3))
            if self.image.ndim == 3
            else channel_gains.mean()
        )

    def move_camera(self, right: float, down: float) -> None:
        self.image = shift_image(self.image, right, down)
        self.objects = [
            (box.translate(round(right), round(down)), shape) for box, shape in self.objects
        ]

    def create_truth(self, margin: int) -> Labels:
        """In CDnet's labels. Within `margin` pixels of an object nothing is a false alarm."""
        labels = np.full((self.height, self.width), BACKGROUND, np.uint8)
        if self.shadow:
            labels[self.shadow.slices] = SHADOW
        for box, _ in self.objects:
            if labels[box.slices].size:
                labels[box.expand(margin).slices] = UNKNOWN
        for box, shape in self.objects:
            labels[box.slices][... if shape is None else shape] = FOREGROUND
        if self.context.outside is not None:
            labels[self.context.outside] = OUTSIDE
        return labels


Effect = Callable[[FrameBuilder], None]


def during(start: float, stop: float = math.inf) -> Callable[[Effect], Effect]:
    """Confines an effect to the times from `start` until before `stop`."""
    return lambda effect: lambda builder: effect(builder) if start <= builder.time < stop else None


def ramp(time: float, length: float) -> float:
    """Rises from 0 at time 0 to 1 at `length`."""
    return min(max(time / length, 0), 1)


def create_walker(context: SceneContext, start: int = 0, x: int = 10) -> Effect:
    """A blue square that leaves `x` at time `start`, at two pixels per frame."""
    sprite = context.create_object_texture((WALKER_SIDE, WALKER_SIDE))
    return during(start)(
        lambda builder: builder.draw_object(sprite, x + 2 * (builder.time - start), WALKER_TOP)
    )


def replace_background(image: FloatImage) -> Effect:
    return lambda builder: np.copyto(builder.image, image)
