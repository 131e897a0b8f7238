"""A sample of a recording's frames, taken in one pass and in bounded memory."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from otd._errors import create_type_error, create_value_error
from otd.subtractor import _frames
from otd.subtractor._frames import Array
from otd.subtractor.initialization.camera import ViewMatcher
from otd.subtractor.initialization.drift import has_fixed_background
from otd.subtractor.initialization.layout import Frame, Layout, copy_frame

MAX_SAMPLES, MIN_SAMPLES = 40, 16
MAX_BYTES = 256 << 20  # of samples, unless MIN_SAMPLES take more


@dataclass
class Sample:
    number: int
    frame: Frame
    aligned_fraction: float  # the fraction of the first frame that it shows
    next_thumbnail: Array | None = None  # a thumbnail of the next frame, which shows what is moving


def take_samples(
    frames: Iterable[Any], pixel_format: str | None, check: Callable[[Frame], object]
) -> tuple[list[Sample], Layout]:
    """Copies of frames that show the first one's view, spread over the recording from the first on.

    The list is empty if the camera does not hold that view. `check` may reject the first frame.
    """
    frame_iterator = _validate_frames(frames)
    first = next(frame_iterator, None)
    if first is None:
        raise create_value_error("there are no frames to train on")
    check(first)
    layout = Layout(first, pixel_format)
    planes = layout.get_planes(first)
    view = ViewMatcher(planes[0])
    max_count = min(max(MAX_BYTES // sum(p.nbytes for p in planes), MIN_SAMPLES), MAX_SAMPLES)

    samples = [Sample(0, copy_frame(first), 1.0)]
    for number, frame in enumerate(frame_iterator, 1):
        gap = number - samples[-1].number
        if gap == 1:
            samples[-1].next_thumbnail = layout.create_thumbnail(frame)
        if gap >= number // max_count:
            aligned_fraction = view.add_frame(layout.get_planes(frame)[0], number)
            samples.append(Sample(number, copy_frame(frame), aligned_fraction))
        if len(samples) > max_count:
            numbers = np.array([sample.number for sample in samples])
            del samples[1 + np.argmin(numbers[2:] - numbers[:-2])]  # leaves the smallest gap

    selected = view.select_samples([sample.aligned_fraction for sample in samples])
    if len(selected) < len(samples):
        probes = samples[:: math.ceil(len(samples) / MIN_SAMPLES)]
        if has_fixed_background(np.stack([layout.create_thumbnail(x.frame) for x in probes])):
            return samples, layout
    return [samples[index] for index in selected], layout


def _validate_frames(frames: Iterable[Any]) -> Iterator[Frame]:
    """The frames as arrays or tuples of them. As in `apply`, None and empty arrays are ignored."""
    if isinstance(frames, np.ndarray) and frames.ndim == 3 and frames.shape[2] <= 4:
        raise create_value_error(f"train takes several frames, not one of shape {frames.shape}")
    if not isinstance(frames, Iterable) or isinstance(frames, str | bytes):
        raise create_type_error(f"train takes an iterable of frames, not a {type(frames).__name__}")
    expected = None
    for number, frame in enumerate(frames, 1):
        if frame is None:
            continue
        parts = frame if isinstance(frame, tuple) else (frame,)
        arrays = tuple(_frames.to_array(part, f"frame {number}") for part in parts)
        if not any(array.size for array in arrays):
            continue
        frame_format = [(array.dtype, array.shape) for array in arrays]
        expected = expected or frame_format
        if frame_format != expected:
            raise create_value_error(
                f"frames to train on must be alike, but the first is {_describe_format(expected)} "
                f"and frame {number} is {_describe_format(frame_format)}"
            )
        yield arrays if isinstance(frame, tuple) else arrays[0]


def _describe_format(frame_format: list[Any]) -> str:
    return ", ".join(f"{dtype} {shape}" for dtype, shape in frame_format)
