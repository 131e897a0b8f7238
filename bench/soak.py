"""Run a million small frames of day, night, blackout, white-out, frozen video and pure noise.

Checks that memory stays flat, that the model stays finite, and that a normal scene afterwards
scores within a point of a fresh model. Exits with 1 if not.

    python -m bench.soak [--frames N] [--dtype uint8|uint16|float32] [--grey]
"""

from __future__ import annotations

import argparse
import copy
import sys
from itertools import cycle, islice

import numpy as np
import psutil

import otd
from bench.common.frame_formats import TYPES
from bench.common.sequence_sets import score_pixels
from otd.evaluation.scenes import Camera, Frame
from otd.evaluation.scoring import LabelledFrame

WIDTH, HEIGHT, SIDE = 96, 72, 16
LOOP_FRAMES = 400  # rendered for each condition, and then repeated
DURATIONS = (3, 40, 700, 5000, 30000)  # of a condition, in frames
WARM_UP_FRAMES, SCORED_FRAMES = 1000, 1200  # of the normal scene at the end
DTYPES = {"uint8": "uint8", "uint16": "uint16, full range", "float32": "float32, 0..1"}
MAX_GROWTH_BYTES = 2**20


def render_crossings(
    camera: Camera, frames: int, gain: float = 1, sigma: float = 2
) -> list[LabelledFrame]:
    """A square passes, and is then away for as long."""
    return [camera.render_frame(2 * (time % 100) - SIDE, gain, sigma) for time in range(frames)]


def render_conditions(camera: Camera, rng: np.random.Generator) -> dict[str, list[Frame]]:
    day = [frame for frame, _ in render_crossings(camera, LOOP_FRAMES)]
    return {
        "day": day,
        "night": [frame for frame, _ in render_crossings(camera, LOOP_FRAMES, gain=0.12, sigma=5)],
        "blackout": [np.zeros_like(day[0])],
        "white-out": [np.full_like(day[0], 255)],
        "frozen": [day[25]],
        "noise": list(rng.integers(0, 256, (LOOP_FRAMES, *day[0].shape), np.uint8)),
    }


def is_valid(subtractor: otd.BackgroundSubtractorOTD) -> bool:
    """A copy goes through the model's reader, which rejects any value that is out of range."""
    try:
        return bool(np.isfinite(copy.copy(subtractor).getBackgroundImage()).all())
    except ValueError:
        return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--frames", type=int, default=1_000_000)
    parser.add_argument("--dtype", choices=DTYPES, default="uint8")
    parser.add_argument("--grey", action="store_true")
    options = parser.parse_args()

    convert, process = TYPES[DTYPES[options.dtype]], psutil.Process()
    camera, rng = Camera((WIDTH, HEIGHT), grey=options.grey, side=SIDE), np.random.default_rng(0)
    conditions = [list(map(convert, frames)) for frames in render_conditions(camera, rng).values()]
    normal = [
        (convert(frame), truth)
        for frame, truth in render_crossings(camera, WARM_UP_FRAMES + SCORED_FRAMES)
    ]

    def measure_final_f(subtractor: otd.BackgroundSubtractorOTD) -> float:
        score_pixels(subtractor, normal[:WARM_UP_FRAMES])
        return 100 * score_pixels(subtractor, normal[WARM_UP_FRAMES:]).f_measure

    fresh_f = measure_final_f(otd.createBackgroundSubtractorOTD())
    subtractor = otd.createBackgroundSubtractorOTD()
    frame_count, invalid_count, resident, scores = 0, 0, [], []
    while frame_count < options.frames:
        for condition in rng.permutation(len(conditions)):
            duration = min(int(rng.choice(DURATIONS)), options.frames - frame_count)
            for frame in islice(cycle(conditions[condition]), duration):
                subtractor.apply(frame)
            frame_count += duration
            invalid_count += not is_valid(subtractor)
        # Copies are scored after each round, so that the result does not depend on the last one.
        scores.append(measure_final_f(copy.copy(subtractor)) if not invalid_count else 0)
        resident.append(process.memory_info().rss)
    scores[-1] = measure_final_f(subtractor)
    growth = max(resident) - resident[0]

    print(f"| {frame_count} frames of {WIDTH}x{HEIGHT}, {options.dtype} | Result |\n|---|---|")
    print(f"| Growth of resident memory | {growth // 1024} KiB |")
    print(f"| Checks that found a value out of range | {invalid_count} of {6 * len(scores)} |")
    print(f"| F of a fresh model, after {WARM_UP_FRAMES} normal frames | {fresh_f:.1f} |")
    print(f"| F of the soaked model, likewise | {scores[-1]:.1f} |")
    print(f"| Lowest F of {len(scores)} intermediate trials | {min(scores):.1f} |")
    return int(growth > MAX_GROWTH_BYTES or invalid_count > 0 or min(scores) < fresh_f - 1)


if __name__ == "__main__":
    sys.exit(main())
