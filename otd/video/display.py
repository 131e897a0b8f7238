"""Chooses the black and white levels with which frames deeper than 8 bits are displayed."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from otd.video.pictures import Picture, measure_range

HEADROOM = 0.25  # on each side, as a fraction of the measured range
MAX_DRIFT = 1e-4  # per frame, as a fraction of the current range


class DisplayRange:
    """Follows a source's values slowly, so that an object that enters causes no flicker."""

    def __init__(self) -> None:
        self._range: tuple[float, float] = 0, 0

    def assign_range(self, picture: Picture) -> Picture:
        """Return the picture with a `value_range`, if it needs one."""
        pixels = picture.pixels
        if isinstance(pixels, tuple) or pixels.dtype == np.uint8 or picture.value_range:
            return picture
        (black, white), (low, high) = self._range, measure_range(pixels)
        target = low - HEADROOM * (high - low), high + HEADROOM * (high - low)
        # The first frame, a sensor's recalibration, or the end of a nearly uniform image.
        if black == white or self._is_mostly_clipped(picture):
            self._range = target
        else:
            limit = MAX_DRIFT * (white - black)
            black, white = np.clip(
                target, (black - limit, white - limit), (black + limit, white + limit)
            )
            self._range = float(black), float(white)
        return replace(picture, value_range=self._range)

    def _is_mostly_clipped(self, picture: Picture) -> bool:
        sample, (black, white) = picture.to_array()[::8, ::8], self._range
        return bool(np.mean((sample < black) | (sample > white)) > 0.75)
