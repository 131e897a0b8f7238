"""Initialises a model from a whole recording: estimates its background, then replays samples."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from otd.subtractor import _frames
from otd.subtractor._core import PIXEL_FORMATS, Model
from otd.subtractor.initialization.analysis import Analysis, analyze_samples
from otd.subtractor.initialization.layout import (
    Frame,
    Layout,
    copy_frame,
    enlarge_image,
    get_centre_indices,
)
from otd.subtractor.initialization.sampling import Sample, take_samples

SETTLING_FRAMES = 5  # of the background, which clear the state that the gaps between samples leave
MAX_FALSE_FRACTION = 0.05  # of a frame: with more false foreground, the replay is discarded
NO_BACKGROUND_MESSAGE = (
    "train() found no fixed background: the camera, or everything in view, moves in most frames. "
    "The model is empty, and starts from the next frame"
)


def train(subtractor: Model, frames: Iterable[Any], pixel_format: str | None) -> None:
    """Restart `subtractor` from `frames`."""

    def check(frame: Frame) -> None:
        """A temporary model validates the first frame, so that an error changes nothing."""
        model = Model()
        model._create({"pixel_format": PIXEL_FORMATS[pixel_format]})
        model.apply(frame)

    samples, layout = take_samples(frames, pixel_format, check)
    if not samples:
        # Before the model changes, since a filter may turn the warning into an error.
        warnings.warn(NO_BACKGROUND_MESSAGE, RuntimeWarning, stacklevel=3)
        subtractor.clear()
        return
    if len(samples) == 1:
        subtractor._set_background(samples[0].frame)
        return
    analysis = analyze_samples(
        np.stack([layout.create_thumbnail(sample.frame) for sample in samples]),
        np.stack(
            [sample.next_thumbnail for sample in samples[:-1] if sample.next_thumbnail is not None]
        ),
    )
    background = _compose_background(samples, layout, analysis)

    def get_object_mask(index: int) -> _frames.Array:
        return enlarge_image(analysis.objects[index].view(np.uint8), layout.shape)

    # Backwards, so that the latest updates come from the start of the recording.
    subtractor._set_background(background)
    for index in reversed(range(len(samples))):
        subtractor.apply(samples[index].frame, knownForegroundMask=get_object_mask(index))
    for _ in range(SETTLING_FRAMES):
        on_background = subtractor.apply(background) == 255
    on_first = subtractor.apply(samples[0].frame, learningRate=0) == 255
    on_first &= get_object_mask(0) == 0
    subtractor.detect(background, learningRate=0)  # ends the tracks that this probe started
    if min(on_background.mean(), on_first.mean()) > MAX_FALSE_FRACTION:
        subtractor._set_background(background)  # a later state of the scene has displaced it


def _compose_background(samples: list[Sample], layout: Layout, analysis: Analysis) -> Frame:
    """The background at full size: the weighted mean of the samples' finite pixels."""
    background = copy_frame(samples[0].frame)
    _, thumbnail_height, thumbnail_width = analysis.weights.shape
    planes = zip(
        layout.get_planes(background), *(layout.get_planes(s.frame) for s in samples), strict=True
    )
    corrections = iter(analysis.correction)
    for plane, *sources in planes:
        correction = np.dstack([next(corrections) for _ in range(plane.shape[2])])
        rows, columns = (
            get_centre_indices(len(plane), thumbnail_height),
            get_centre_indices(plane.shape[1], thumbnail_width),
        )
        for row in np.unique(rows):  # a band at a time, to bound the memory
            band = slice(*np.searchsorted(rows, [row, row + 1]))
            values = np.stack([source[band] for source in sources])
            mean = _compute_weighted_mean(values, analysis.weights[:, row].take(columns, 1))
            plane[band] = _frames.from_native(mean + correction[row, columns], plane.dtype)
    return background


def _compute_weighted_mean(values: _frames.Array, weights: _frames.Array) -> _frames.Array:
    """Of the finite `values` (samples, y, x, channels), by `weights` (samples, x) that sum to 1."""
    rows, weights = values.reshape(*values.shape[:2], -1), weights.repeat(values.shape[3], 1)
    total = partial(np.einsum, "tx,tyx->yx", weights)
    with np.errstate(invalid="ignore", over="ignore"):
        finite = np.isfinite(rows)
        mean = total(rows) if finite.all() else total(np.where(finite, rows, 0)) / total(finite)
    return np.asarray(mean).reshape(values.shape[1:])
