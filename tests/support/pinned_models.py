"""The models that pin each released file format, and the video that they were trained on.

    python -m tests.support.pinned_models VERSION

saves them as models/version-VERSION-*. Run it once for each release, with the format version and,
if that is pinned already, the commit (2_5e244a0). Change no file that it has written.
The video repeats every 64 pixels, so that even a large model compresses well.
"""

import lzma
import pickle
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

import otd
from otd.evaluation.scenes import create_background

MODEL_DIRECTORY = Path(__file__).with_name("models")
LEARNT_FRAMES, HOLD_FRAMES, STOPPED_FRAMES = 150, 77, 30
FLICKER, SQUARE, LANE = np.s_[4:20, 4:20], np.s_[32:56, 32:56], np.s_[32:56, 4:28]


class Case(NamedTuple):
    size: tuple[int, int]  # height, width
    frame_format: str = "BGR"
    shift: int = 0  # of the camera, in the last frames
    has_roi: bool = False  # all but the last 16 columns

    def render_image(self, time, squares=()):
        """A patterned wall with a flickering patch, and a square in each of the given areas."""
        y, x = np.ogrid[:64, :64]
        wave = 25 * np.sin(x * np.pi / 8) * np.cos(y * np.pi / 16) + (x * x + 3 * y * y) % 23
        tile = np.uint8(wave[..., None] + (90, 110, 120))
        height, width = self.size
        frame = np.tile(tile, (height // 64 + 1, width // 64 + 1, 1))[:height, :width].copy()
        noise = np.random.default_rng(time).integers(-25, 26, frame[FLICKER].shape[:2])
        frame[FLICKER] = frame[FLICKER] + noise[..., None]
        for area in squares:
            frame[area] = (230, 200, 20)
            frame[area][::3] -= 20
        return frame

    def convert(self, frame):
        if self.frame_format == "grey":
            return frame[..., 1]
        if self.frame_format == "uint16":
            return 29000 + 3 * np.uint16(frame[..., 1])
        if self.frame_format == "float32":
            return frame / np.float32(255)
        if self.frame_format == "BGR":
            return frame
        weights = np.array([[25.0, 128.6, 65.5], [112, -74.2, -37.8], [-18.2, -93.8, 112]]) / 255
        yuv = frame @ weights.T + (16.5, 128.5, 128.5)
        height, width = self.size
        chroma = yuv[..., 1:].reshape(height // 2, 2, width // 2, 2, 2).mean(axis=(1, 3))
        chroma = chroma if self.frame_format == "NV12" else chroma.transpose(2, 0, 1)
        return np.uint8(np.vstack([yuv[..., 0], chroma.reshape(-1, width)]))

    def render_frame(self, time, *extra_squares):
        stopped = [SQUARE] * (time >= LEARNT_FRAMES - STOPPED_FRAMES)
        shift = self.shift * (time >= LEARNT_FRAMES - 10)
        return self.convert(
            np.roll(self.render_image(time, [*stopped, *extra_squares]), shift, axis=1)
        )

    def create_model(self):
        yuv = self.frame_format if self.frame_format in ("NV12", "I420") else None
        subtractor = otd.createBackgroundSubtractorOTD(300, 20, rank=3, pixelFormat=yuv)
        subtractor.setHoldFrames(HOLD_FRAMES)
        if self.has_roi:
            subtractor.setROI(np.arange(self.size[1]) < np.full(self.size, self.size[1] - 16))
        for time in range(LEARNT_FRAMES):
            subtractor.apply(self.render_frame(time))
        return subtractor


CASES = {
    "cells-4": Case((70, 94)),
    "cells-8": Case((402, 516)),
    "cells-16": Case((2004, 2500), "grey"),
    "nv12": Case((70, 94), "NV12"),
    "i420": Case((70, 94), "I420"),
    "uint16": Case((70, 94), "uint16"),
    "float32": Case((70, 94), "float32"),
    "region": Case((70, 94), has_roi=True),
    "shifted": Case((128, 192), shift=3),
}

VIEW_SIZE = (256, 192)


def render_view(seed):
    return create_background("clutter", VIEW_SIZE, seed)


def create_two_view_model():
    """A downscaled model with one earlier view, and one track in the current view."""
    subtractor = otd.createBackgroundSubtractorOTD(downscale=2)
    for seed in [1] * 40 + [2] * 40:
        subtractor.apply(render_view(seed))
    for x in range(0, 60, 4):
        frame = render_view(2)
        frame[80:120, x : x + 40] = (230, 200, 20)
        subtractor.apply(frame)
    return subtractor


if __name__ == "__main__":
    prefix = f"version-{sys.argv[1]}"
    files = {
        f"{prefix}-{name}.otd": case.create_model()._serialize() for name, case in CASES.items()
    }
    files[f"{prefix}-views.otd"] = create_two_view_model()._serialize()
    files[f"{prefix}.pickle"] = pickle.dumps(CASES["cells-4"].create_model())
    for name, content in files.items():
        (MODEL_DIRECTORY / f"{name}.xz").write_bytes(lzma.compress(content))
