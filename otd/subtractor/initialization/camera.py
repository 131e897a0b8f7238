"""How much of the first frame's view later frames show, by phase correlation of tiles."""

from __future__ import annotations

import numpy as np

from otd.subtractor._frames import Array
from otd.subtractor.initialization.layout import get_reduction_factor, shrink_plane

AREA = 480 * 360  # pixels of the grey copy that the tiles are cut from, roughly
TILE = 48  # pixels of that copy, each way
TILES = (5, 7)  # down and across
WHITENING = 0.75  # the power of a spectrum's size that is divided out; 1 would raise the noise
BANDWIDTH = 0.27  # cycles per pixel; finer detail is mostly noise and compression
MIN_CORRELATION = 0.35  # a correlation that unrelated tiles do not reach
MAX_OFFSET = 2  # pixels by which a tile may shift and still be in place

# Fractions of the tiles.
MOVED_FRACTION = 0.5  # displaced: the camera has moved, or a crowd has
STEADY_FRACTION = 0.7  # in place after STEADY_FRAMES: the scene is a fixed one
SAME_POSE_FRACTION = 0.3  # in place: the camera is where it was
SAME_SCENE_FRACTION = 0.1  # in place: it is not another scene
RECURRING_FRACTION = 0.2  # exactly in place in the sum of all frames: more than a caption would be

STEADY_FRAMES = 8  # longer than waves keep their shape
MIN_VIEW_FRACTION = 1 / 3  # of the samples: a view that the camera holds for less is not learnt

_WINDOW = np.sin(np.pi * (np.arange(TILE) + 0.5) / TILE)
_FREQUENCY = np.hypot(np.fft.fftfreq(TILE)[:, None], np.fft.rfftfreq(TILE))
_LOW_PASS = np.exp(-((_FREQUENCY / BANDWIDTH) ** 2) / 2)
# A real transform omits the conjugate of each column but the first and the last.
_PARSEVAL_WEIGHTS = np.array([1, *[2] * (TILE // 2 - 1), 1]) / TILE**2


class ViewMatcher:
    """The first frame's view, and how later frames match it."""

    def __init__(self, plane: Array) -> None:
        self._factor = factor = get_reduction_factor(plane.shape, AREA)
        self._shape = tuple(max(length // factor, 1) for length in plane.shape[:2])
        self._first = self._compute_spectra(plane).conj()
        self._total = np.zeros((len(self._first), TILE, TILE))
        self._moved = self._steady = False
        self._is_visible = True  # whether the last frame observed had the view, wherever

    def add_frame(self, plane: Array, number: int) -> float:
        """The fraction of the tiles that are in place in frame `number`."""
        surfaces = np.fft.irfft2(self._first * self._compute_spectra(plane))
        self._total += number * surfaces  # later frames are observed more seldom
        matched, near = (
            surfaces.max((1, 2)) > MIN_CORRELATION,
            _get_peak_offsets(surfaces) <= MAX_OFFSET,
        )
        aligned_fraction = float(np.mean(matched & near))
        if self._is_visible:  # a camera leaves its view from there; a lone match is chance
            self._moved |= bool(np.mean(matched & ~near) > MOVED_FRACTION)
            self._steady |= aligned_fraction > STEADY_FRACTION and number >= STEADY_FRAMES
        self._is_visible = bool(matched.mean() > MOVED_FRACTION)
        return aligned_fraction

    def select_samples(self, aligned_fractions: list[float]) -> list[int]:
        """The indices of the samples that show the view, or none if the camera did not hold it."""
        # Open water or a blank wall match nothing, and so rule out no frame.
        needed = SAME_POSE_FRACTION if self._moved else SAME_SCENE_FRACTION if self._steady else 0
        shown = [index for index, fraction in enumerate(aligned_fractions) if fraction >= needed]
        if len(shown) >= MIN_VIEW_FRACTION * len(aligned_fractions):
            return shown
        # Behind a dense crowd no one frame matches the first, but their sum does.
        nearby = np.roll(self._total, (MAX_OFFSET, MAX_OFFSET), (1, 2))[
            :, : 2 * MAX_OFFSET + 1, : 2 * MAX_OFFSET + 1
        ]
        recurring = np.mean(nearby.max((1, 2)) == self._total[:, 0, 0])
        return (
            list(range(len(aligned_fractions)))
            if recurring > RECURRING_FRACTION and not self._steady
            else []
        )

    def _compute_spectra(self, plane: Array) -> Array:
        """Of each tile, whitened and of unit energy."""
        green = plane[..., plane.shape[2] // 3, None]
        if self._factor > 1:
            green = shrink_plane(green, self._shape).transpose(1, 2, 0)
        rows, columns = (
            (np.linspace(0, max(length - TILE, 0), count, dtype=int)[:, None] + np.arange(TILE))
            for length, count in zip(self._shape, TILES, strict=True)
        )
        tiles = green[..., 0].take(rows, 0, mode="clip").take(columns, 2, mode="clip")
        tiles = np.nan_to_num(tiles.swapaxes(1, 2).astype(np.float64), posinf=0, neginf=0)
        tiles = tiles.reshape(-1, TILE, TILE)
        tiles -= tiles.mean((1, 2), keepdims=True)
        spectra = np.fft.rfft2(tiles * np.outer(_WINDOW, _WINDOW))
        magnitudes, tiny = abs(spectra), np.finfo(float).tiny
        gains = _LOW_PASS / (magnitudes + tiny) ** WHITENING
        energy = (np.square(gains * magnitudes) @ _PARSEVAL_WEIGHTS).sum(1)
        return np.asarray(spectra * gains / np.sqrt(energy + tiny)[:, None, None])


def _get_peak_offsets(surfaces: Array) -> Array:
    """How far each tile's best match is from its place, along the axis on which it is further."""
    peaks = np.array(np.divmod(surfaces.reshape(len(surfaces), -1).argmax(1), TILE))
    return np.asarray(np.minimum(peaks, TILE - peaks).max(0))
