"""The time of `detect` against that of `apply`, with few and with many moving objects."""

from __future__ import annotations

import numpy as np

from bench.common.tables import Rows, print_machine, print_table
from bench.common.timing import Timer, create_subtractor
from otd.evaluation import scenes
from otd.video import Image

SIZE, SIDE, SPACING = (1920, 1080), 16, 60  # pixels
WARM_UP_FRAMES, FRAME_COUNT, AMPLITUDE = 30, 60, 60
OBJECT_COUNTS = (10, 500)


def render_frames(object_count: int) -> list[Image]:
    """Empty frames, then a grid of squares that oscillate horizontally, out of phase by row."""
    rng = np.random.default_rng(0)
    background = scenes.create_background("gravel", SIZE, 0).astype(np.float32)
    sensor = scenes.Sensor(background.shape, rng)
    sprite = np.float32((30, 40, 210)) + 12 * scenes.create_texture((SIDE, SIDE), 3, rng)
    column_count = (SIZE[0] - AMPLITUDE) // SPACING
    frames = [sensor.record(background) for _ in range(WARM_UP_FRAMES)]
    for time in range(FRAME_COUNT):
        image = background.copy()
        for index in range(object_count):
            row, column = divmod(index, column_count)
            offset = round(AMPLITUDE * (1 + np.sin(time / 8 + row)) / 2)
            scenes.paste(image, sprite, SPACING * column + offset, SPACING * row + 8)
        frames.append(sensor.record(image))
    return frames


def measure_rows(timer: Timer) -> Rows:
    yield ["Objects in view", "Objects reported", "apply, ms", "detect, ms", "detect / apply"]
    for object_count in OBJECT_COUNTS:
        frames, subtractor = render_frames(object_count), create_subtractor()
        counts = [len(subtractor.detect(frame)) for frame in frames]
        reported = np.median(counts[WARM_UP_FRAMES:])
        runs = (
            (lambda: create_subtractor().apply, frames),
            (lambda: create_subtractor().detect, frames),
        )
        apply, detect = (times[WARM_UP_FRAMES:].mean() for times in timer.measure_times(*runs))
        yield [
            f"{object_count}",
            f"{reported:.0f}",
            *(f"{value:.2f}" for value in (apply, detect, detect / apply)),
        ]


if __name__ == "__main__":
    print_machine()
    print_table("detect against apply at 1080p, on one thread", measure_rows(Timer(repeat_count=5)))
