"""Chooses each cell's background among the appearances that it had.

The most frequent one is often an object. So the choice is a Markov random field over the cells, in
which an appearance costs more if it was seldom seen at rest, if it ends in an object's outline, and
if it leaves a seam against its neighbours' choice.
"""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from otd.subtractor._frames import Array
from otd.subtractor.initialization.cells import (
    CELL,
    apply_box_filter,
    compute_cell_means,
    compute_mean_square,
    pad_edges,
)

CANDIDATE_COUNT = 10  # appearances of a cell that compete
MARGIN = 1  # pixels around a cell that belong to its window
SIMILARITY_THRESHOLD = 4.0  # levels, rms: windows within this and the noise look the same
NOISE_RADIUS = 5  # cells to each side that share an estimate of the noise
EDGE_SCALE = 8.0  # levels: a difference or an edge counts half at this size
EDGE_RADIUS = 2  # pixels to each side, over which an edge rises
OUTLINE_WEIGHT = 12.0  # an appearance that was seen only once costs 1
SEAM_SCALE = 10.0  # levels, rms: a seam's cost is quadratic up to here, then logarithmic
SWEEP_COUNT = 15  # of message passing


def select_background(images: Array, sample_weights: Array, background: Array) -> Array:
    """Return the weight of each image in each cell of an estimate that improves on `background`.

    `sample_weights`, up to 1, is how much each cell of each image counts.
    """
    side = CELL + 2 * MARGIN
    windows = sliding_window_view(pad_edges(images, MARGIN), (side, side), (2, 3))
    windows = windows[:, :, ::CELL, ::CELL].transpose(2, 3, 0, 1, 4, 5)
    points = windows.reshape(*windows.shape[:3], -1)  # row, column, image, value
    members = _cluster_samples(_find_similar_pairs(points), sample_weights.transpose(1, 2, 0))
    support = members.sum(-1) + 1e-9
    fractions = members / support[..., None]
    appearances = (fractions @ points).reshape(*support.shape, *windows.shape[3:])

    # Once an appearance has been seen a few times, being seen longer counts for little.
    outlines = np.einsum("rckt,trc->rck", fractions, _score_outlines(images, background))
    costs = support**-0.5 + OUTLINE_WEIGHT * outlines
    overlap = 2 * MARGIN
    down = _compute_seam_costs(
        appearances[:-1, ..., -overlap:, :], appearances[1:, ..., :overlap, :]
    )
    across = _compute_seam_costs(
        appearances[:, :-1, ..., -overlap:], appearances[:, 1:, ..., :overlap]
    )
    labels = _solve_mrf(costs, down, across)
    return np.take_along_axis(fractions, labels[..., None, None], 2)[:, :, 0].transpose(2, 0, 1)


def _compute_distances(a: Array, b: Array) -> Array:
    """The mean squared difference of each row of `a` from each row of `b`."""
    squares = -2 * a @ b.swapaxes(-1, -2)
    squares += np.einsum("...i,...i", a, a)[..., None]
    squares += np.einsum("...i,...i", b, b)[..., None, :]
    squares /= a.shape[-1]
    return np.asarray(squares.clip(0, out=squares))


def _find_similar_pairs(points: Array) -> Array:
    """Which pairs of images look the same in each cell.

    The noise is how closely the region's cells ever repeat themselves after a while: closely under
    a crowd, which leaves gaps, and loosely on water.
    """
    distances = _compute_distances(points, points)
    times = np.arange(points.shape[2])
    apart = abs(times - times[:, None]) > len(times) // 8
    closest = np.quantile(distances.min(-1, initial=np.inf, where=apart), 0.03, axis=-1)
    regions = sliding_window_view(
        np.pad(closest, NOISE_RADIUS, "symmetric"), (2 * NOISE_RADIUS + 1,) * 2
    )
    noise = np.median(regions, (2, 3))
    return np.asarray(distances < (SIMILARITY_THRESHOLD**2 + 4 * noise)[..., None, None])


def _cluster_samples(is_similar: Array, weights: Array) -> Array:
    """Each cell's heaviest clusters of similar images, as each image's weight in each cluster."""
    groups, is_similar = [], is_similar.astype(np.float32)
    for _ in range(CANDIDATE_COUNT):
        centres = (is_similar @ weights[..., None]).argmax(2)
        groups.append(np.take_along_axis(is_similar, centres[..., None], 2)[:, :, 0] * weights)
        weights = weights - groups[-1]
    return np.stack(groups, 2)


def _score_outlines(images: Array, background: Array) -> Array:
    """Positive in cells where a difference from the background ends on an edge of the image, as an
    object does. Negative where it ends on an edge of the background, which then contains it."""
    difference = apply_box_filter(compute_mean_square(images - background))
    changed = pad_edges(difference / (difference + EDGE_SCALE**2), EDGE_RADIUS)
    images, background = (pad_edges(apply_box_filter(x), EDGE_RADIUS) for x in (images, background))
    inside, before, after = (
        slice(EDGE_RADIUS, -EDGE_RADIUS),
        slice(-2 * EDGE_RADIUS),
        slice(2 * EDGE_RADIUS, None),
    )
    votes = np.zeros_like(difference)
    for a, b in (
        ((..., inside, before), (..., inside, after)),
        ((..., before, inside), (..., after, inside)),
    ):
        image_edge, background_edge = (
            np.sqrt(compute_mean_square(x[a] - x[b])) for x in (images, background)
        )
        votes += (
            np.square(changed[a] - changed[b])
            * (image_edge - background_edge)
            / (image_edge + background_edge + EDGE_SCALE)
        )
    return compute_cell_means(votes)


def _compute_seam_costs(first: Array, second: Array) -> Array:
    """What each pair of candidates costs for differing where neighbouring windows overlap."""
    a, b = (x.reshape(*x.shape[:3], np.prod(x.shape[3:])) for x in (first, second))
    return np.asarray(np.log1p(_compute_distances(a, b) / SEAM_SCALE**2))


def _solve_mrf(costs: Array, down: Array, across: Array) -> Array:
    """The candidates of least total cost, by tree-reweighted message passing."""
    messages = np.zeros((2, 2, *costs.shape), np.float32)  # axis, direction
    for _ in range(SWEEP_COUNT):
        for axis, seams in enumerate((down, across.swapaxes(0, 1))):
            unary = (costs + messages[1 - axis].sum(0)).swapaxes(0, axis)
            forward, backward = (m.swapaxes(0, axis) for m in messages[axis])
            _pass_messages(unary, forward, backward, seams)
            _pass_messages(unary[::-1], backward[::-1], forward[::-1], seams[::-1].swapaxes(2, 3))
    return np.asarray((costs + messages.sum((0, 1))).argmin(-1))


def _pass_messages(unary: Array, outgoing: Array, incoming: Array, seams: Array) -> None:
    for i, seam in enumerate(seams):
        # Halved, since a cell lies on two chains.
        belief = (unary[i] + outgoing[i] + incoming[i]) / 2 - incoming[i]
        message = (belief[..., None] + seam).min(1)
        outgoing[i + 1] = message - message.min(-1, keepdims=True)
