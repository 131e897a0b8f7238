"""Creates, runs and compares subtractors."""

import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import otd
from bench.common.sequence_sets import score_pixels
from otd.evaluation import scenes
from otd.subtractor._core import HEADER_SIZE

ROOT = Path(__file__).parents[2]

create_subtractor = otd.createBackgroundSubtractorOTD


class Camera(scenes.Camera):
    def create_trained_subtractor(self, frame_count=30, **settings):
        subtractor = create_subtractor(**settings)
        for _ in range(frame_count):
            subtractor.apply(self.render_empty())
        return subtractor


def compute_masks(subtractor, frames, rate=-1):
    return np.array([subtractor.apply(frame, learningRate=rate) for frame in frames])


def have_same_masks(first, second, frames):
    """Whether both subtractors give equal masks for `frames`. The masks must not be empty."""
    expected = compute_masks(first, frames)
    assert expected.any()
    return np.array_equal(compute_masks(second, frames), expected)


def compute_f_percent(subtractor, clip, convert=lambda frame: frame):
    return (
        100 * score_pixels(subtractor, ((convert(frame), truth) for frame, truth in clip)).f_measure
    )


def get_fraction(mask, value=255):
    return np.mean(mask == value)


def get_state(subtractor):
    return subtractor._serialize()


def get_learnt_state(subtractor):
    """The serialized model without the last frame's result: see docs/reference/model-format.md."""
    saved = get_state(subtractor)
    track_count = int.from_bytes(saved[124:128], "little")
    return saved[20:124], saved[HEADER_SIZE + 156 + 208 * track_count : -4]


def run_python(code, *arguments):
    """Runs code in a new interpreter, where this module's names are defined."""
    prelude = f"from {__name__} import *\n"
    command = [sys.executable, "-c", prelude + textwrap.dedent(code), *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)


def assert_runs(code, *arguments):
    result = run_python(code, *arguments)
    assert result.returncode == 0, result.stderr
