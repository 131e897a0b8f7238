"""A square that crosses a static background, controlled frame by frame."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from otd.evaluation.scenes.images import (
    Frame,
    Sensor,
    Size,
    create_background,
    create_textured_square,
    paste,
)
from otd.evaluation.scoring import FOREGROUND, LabelledFrame, Labels


class Camera:
    """Renders a background, and a square of `side` pixels that moves along the row `top`."""

    def __init__(
        self,
        size: Size = (160, 120),
        kind: str = "street",
        grey: bool = False,
        seed: int = 0,
        side: int | None = None,
        top: int | None = None,
    ) -> None:
        rng = np.random.default_rng(seed)
        self.width, self.height = size
        self.background = create_background(kind, size, seed).astype(np.float32)
        if grey:
            self.background = self.background.mean(axis=2)
        self.side = side or self.height // 4
        self.top = self.height * 3 // 5 if top is None else top
        self.square = create_textured_square(self.side, self.background, rng)
        self.sensor = Sensor(self.background.shape, rng)

    def render_frame(
        self, x: int | None, gain: float = 1, sigma: float = 2
    ) -> tuple[Frame, Labels]:
        """A frame and its truth, with the square's left edge at `x`, or without it for None."""
        image, truth = self.background.copy(), np.zeros((self.height, self.width), np.uint8)
        if x is not None:
            truth[paste(image, self.square, x, self.top).slices] = FOREGROUND
        return self.sensor.record(image * np.float32(gain), sigma), truth

    def film(self, positions: Iterable[int | None]) -> tuple[list[Frame], Labels]:
        """A frame for each x position of the square, and their truths as one array."""
        pairs = [self.render_frame(x) for x in positions]
        return [frame for frame, _ in pairs], np.array([truth for _, truth in pairs])

    def render_empty(self, gain: float = 1) -> Frame:
        return self.render_frame(None, gain)[0]

    def render_square(self, x: int) -> Frame:
        return self.render_frame(x)[0]

    def get_slices(self, x: int) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.side), slice(x, x + self.side)

    def render_clip(self, empty: int = 30, moving: int = 30) -> list[LabelledFrame]:
        """Frames with their truth, which is None until the square appears."""
        pairs: list[LabelledFrame] = [(self.render_empty(), None) for _ in range(empty)]
        positions = np.linspace(0, self.width - self.side, moving, dtype=int)
        return pairs + [self.render_frame(x) for x in positions]

    def render_frames(self, empty: int = 10, moving: int = 10) -> list[Frame]:
        return [frame for frame, _ in self.render_clip(empty, moving)]
