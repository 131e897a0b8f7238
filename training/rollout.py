"""Runs episodes through the subtractor, and records the classifier's inputs with their targets.

The loop is closed: the subtractor's state follows from the decisions of the weights in training.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

import otd
from otd.evaluation.scoring import BACKGROUND, FOREGROUND, SHADOW, UNKNOWN
from otd.video import Image
from training.data import Dataset
from training.layout import (
    CELL_FEATURES,
    FRAME_FEATURES,
    LOGIT_ONE,
    NOISE_FEATURES,
    PIXEL_FEATURES,
    RESIDUAL_FEATURES,
    Output,
)
from training.scenes import Episode, compose_episode
from training.scenes.episode import COLUMNS, ROWS

PIXELS_PER_SAMPLE = 512
CELL_TARGETS = 4  # the first outputs of the network
WEIGHT_ONE = 16  # loss weights are bytes
FOREGROUND_WEIGHT = 1.4  # of a cell, since the F-measure peaks below a probability of a half
DYNAMIC_WEIGHT = 2  # times that on a dynamic background, where an object is the rarer cause
DYNAMIC_NOISE_RANGE = 32, 56  # of the luma's noise feature, over which that factor rises from 1
# A flag or a flame that reaches far from its usual extent looks just like a car on a busy road.
EXCURSION_WEIGHT = 1 / WEIGHT_ONE
EXCURSION_RANGE = 20, 40  # of the excess over the noise, over which the weight falls to that
GAP_WEIGHT = 3  # of background between legs and between neighbours
LOOSE_TRUTH_WEIGHT = 0.5  # of the outlines of real video, which are drawn generously
MIN_VISIBLE_EXCESS = 12  # logarithmic steps of the features: 2.8 times the noise variance
MIN_ACTIVE_CELLS = 100  # most samples with fewer are dropped, unless they hold an error

SAMPLE = np.dtype(
    [
        ("active", "u1", (ROWS, COLUMNS)),
        ("cell_features", "u1", (ROWS, COLUMNS, CELL_FEATURES)),
        ("frame_features", "u1", FRAME_FEATURES),
        ("cell_targets", "u1", (ROWS, COLUMNS, CELL_TARGETS)),
        ("cell_weights", "u1", (ROWS, COLUMNS, CELL_TARGETS)),
        ("pixel_cells", "i2", PIXELS_PER_SAMPLE),
        ("pixel_inputs", "i1", (PIXELS_PER_SAMPLE, 2 + PIXEL_FEATURES)),  # x, y and the features
        ("pixel_targets", "u1", (PIXELS_PER_SAMPLE, 2)),  # foreground and shadow
        ("pixel_weights", "u1", (PIXELS_PER_SAMPLE, 2)),
        ("partial_cell_count", "i4"),  # that the pixels were drawn from
    ]
)


class Capture(NamedTuple):
    """otd_capture in csrc/api/training.h, and the mask."""

    cell_states: NDArray[np.uint8]
    cell_features: NDArray[np.uint8]
    frame_features: NDArray[np.uint8]
    outputs: NDArray[np.int16]
    pixel_features: NDArray[np.int8]
    view: NDArray[np.float64]
    mask: NDArray[np.uint8]


def get_cell_fractions(mask: NDArray[Any]) -> NDArray[Any]:
    return cv2.resize(mask.astype(np.float32), (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)


def compute_excess(capture: Capture) -> NDArray[Any]:
    """Each cell's largest residual over its learnt noise, in logarithmic steps."""
    features = capture.cell_features.astype(np.float32)
    return np.asarray((features[..., RESIDUAL_FEATURES] - features[..., NOISE_FEATURES]).max(-1))


def exclude_invisible_objects(capture: Capture, truth: Image, side: int) -> None:
    """Marks as UNKNOWN the foreground near which the residuals are within the learnt noise.

    It is camouflaged or in the reference, and scoring it would teach the network to guess.
    """

    fractions = get_cell_fractions(truth == FOREGROUND)
    margins = cv2.blur(fractions * (compute_excess(capture) - MIN_VISIBLE_EXCESS), (3, 3))
    is_invisible = cv2.dilate(margins, np.ones((5, 5))) <= 1e-4
    truth[is_invisible.repeat(side, 0).repeat(side, 1) & (truth == FOREGROUND)] = UNKNOWN


def set_cell_targets(
    sample: Any, capture: Capture, truth: Image, episode: Episode
) -> NDArray[np.bool_]:
    """Returns the cells whose pixels need a decision of their own."""
    foreground, shadow = (
        get_cell_fractions(truth == FOREGROUND),
        get_cell_fractions(truth == SHADOW),
    )
    is_unknown = (truth > SHADOW) & (truth < FOREGROUND)
    unknown, is_visible = get_cell_fractions(is_unknown), capture.cell_states == 2
    surroundings = get_cell_fractions(cv2.dilate(truth, np.ones((5, 5), np.uint8)) != BACKGROUND)
    is_known = is_visible & ((unknown == 0) | (foreground > 0))
    is_full = foreground + unknown > 0.95
    # A sliver of a larger object matters less than a small object does.
    is_sliver = (
        (foreground > 0) & (foreground < 0.15) & (cv2.dilate(foreground, np.ones((3, 3))) > 0.4)
    )
    predicted = capture.outputs[..., Output.FOREGROUND] > -LOGIT_ONE
    noise = capture.cell_features[..., NOISE_FEATURES.start]
    object_weight = FOREGROUND_WEIGHT * np.interp(noise, DYNAMIC_NOISE_RANGE, (1, DYNAMIC_WEIGHT))
    least_weight = EXCURSION_WEIGHT if episode.is_nuisance_video else 1
    background_weight = np.interp(compute_excess(capture), EXCURSION_RANGE, (1, least_weight))
    is_exact = episode.has_exact_truth
    targets = foreground > 0, is_full, surroundings == 0, shadow > 0.1
    weights = (
        is_known
        * np.where(is_sliver, 0.3, np.where(foreground > 0, object_weight, background_weight)),
        is_known * ((foreground > 0) | predicted) * (is_exact | (unknown == 0)),
        is_visible * ((unknown == 0) | (foreground > 0)),
        # Most real clips do not label shadows, so only their objects and shadows count.
        is_known * (is_exact | is_full | (shadow > 0)),
    )
    sample["cell_targets"] = np.stack(targets, axis=-1)
    sample["cell_weights"] = np.stack(weights, axis=-1) * WEIGHT_ONE
    is_predicted_full = capture.outputs[..., Output.FULL] > 2 * LOGIT_ONE
    is_covered = (foreground > 0) | (shadow > 0) | predicted
    return np.asarray(is_visible & is_covered & ~(is_full & is_predicted_full))


def create_sample(
    capture: Capture, truth: Image, episode: Episode, rng: np.random.Generator
) -> Any:
    side = episode.cell_side
    if not np.array_equal(capture.view, np.eye(3)):
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        truth = cv2.warpPerspective(
            truth, capture.view, truth.shape[::-1], None, flags, borderValue=UNKNOWN
        )
    if episode.roi is not None:
        truth[episode.roi == 0] = UNKNOWN
    exclude_invisible_objects(capture, truth, side)
    sample = np.zeros((), SAMPLE)
    sample["active"] = capture.cell_states > 0
    sample["cell_features"], sample["frame_features"] = (
        capture.cell_features,
        capture.frame_features,
    )
    partial_cells = np.flatnonzero(set_cell_targets(sample, capture, truth, episode))
    if not len(partial_cells):
        return sample

    cells = rng.choice(partial_cells, PIXELS_PER_SAMPLE)
    offsets = rng.integers(side, size=(2, PIXELS_PER_SAMPLE))
    x, y = cells % COLUMNS * side + offsets[0], cells // COLUMNS * side + offsets[1]
    labels = truth[y, x]
    closed = cv2.morphologyEx(
        (truth == FOREGROUND).view(np.uint8), cv2.MORPH_CLOSE, np.ones((7, 7))
    )
    is_scored = (labels <= SHADOW) | (labels == FOREGROUND)
    targets = sample["cell_targets"].reshape(-1, CELL_TARGETS)[cells]
    is_decided = targets[:, Output.FOREGROUND] | (
        capture.outputs[y // side, x // side, Output.FOREGROUND] > 0
    )
    weights = (
        np.where((closed[y, x] > 0) & (labels <= SHADOW), GAP_WEIGHT, 1) * is_scored * is_decided
    )
    weights = weights * (1 if episode.has_exact_truth else LOOSE_TRUTH_WEIGHT)
    # The pixels of an excursion count as little as its cell.
    cell_weights = sample["cell_weights"][y // side, x // side, Output.FOREGROUND] / WEIGHT_ONE
    weights = weights * np.where(targets[:, Output.FOREGROUND], 1, cell_weights)
    positions = (2 * offsets + 1 - side) * 128 // side
    sample["pixel_cells"], sample["partial_cell_count"] = cells, len(partial_cells)
    sample["pixel_inputs"] = np.vstack([positions, capture.pixel_features[:, y, x]]).T
    sample["pixel_targets"] = np.c_[labels == FOREGROUND, labels == SHADOW]
    sample["pixel_weights"] = (
        np.c_[weights, (labels <= SHADOW) * targets[:, Output.SHADOW]] * WEIGHT_ONE
    )
    return sample


def has_error(sample: Any, capture: Capture) -> bool:
    is_wrong = (capture.outputs[..., Output.FOREGROUND] > 0) != sample["cell_targets"][
        ..., Output.FOREGROUND
    ]
    return bool(sample["cell_weights"][..., Output.FOREGROUND][is_wrong].any())


def create_subtractor(episode: Episode, weights: bytes) -> otd.BackgroundSubtractorOTD:
    subtractor = otd.BackgroundSubtractorOTD(threads=1, pixelFormat=episode.pixel_format)
    subtractor._override(weights, episode.cell_side.bit_length() - 1)
    subtractor.setHoldFrames(episode.hold_frames)
    subtractor.setROI(episode.roi)
    return subtractor


def run_episodes(
    dataset: Dataset, weights: bytes, seeds: Iterable[tuple[int, ...]]
) -> NDArray[Any]:
    """An array of SAMPLE."""
    samples = []
    for seed in seeds:
        episode = compose_episode(dataset, np.random.default_rng(seed))
        subtractor, rng = create_subtractor(episode, weights), np.random.default_rng([*seed, 1])
        threshold = subtractor.getVarThreshold()
        for index, (frame, truth) in enumerate(episode.frames):
            if episode.is_seeded and index == 0:
                subtractor.setBackgroundImage(frame)
                continue
            if index in (episode.perturbed_frames.start, episode.perturbed_frames.stop):
                is_perturbed = index in episode.perturbed_frames
                subtractor.setVarThreshold(
                    episode.perturbed_threshold if is_perturbed else threshold
                )
            if truth is not None:
                capture = Capture(*subtractor._capture(frame))
                active_count = np.count_nonzero(capture.cell_states)
                if active_count:
                    sample = create_sample(capture, truth, episode, rng)
                    if active_count > MIN_ACTIVE_CELLS * rng.random() or has_error(sample, capture):
                        samples.append(sample)
            subtractor.detect(frame)
    return np.array(samples, SAMPLE)
