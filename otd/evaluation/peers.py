"""OpenCV's subtractors, to compare with."""

from __future__ import annotations

from typing import Any

import numpy as np

from otd._yuv import unstack_planes
from otd.video import Image, VideoError, import_cv2

YUV_FORMATS = ("NV12", "I420")
MAIN_PEERS = ("MOG2", "KNN")
CONTRIB_PEERS = ("CNT", "GSOC")
FILTERS = ("", "+median", "+median+closing")
PEERS = tuple(name + filters for name in MAIN_PEERS + CONTRIB_PEERS for filters in FILTERS)
CLOSING_KERNEL = np.ones((7, 7), np.uint8)


class FilteredPeer:
    """A peer that takes the luma of YUV, or is followed by a 5x5 median and a 7x7 closing."""

    def __init__(self, subtractor: Any, uses_luma: bool, filters: list[str]) -> None:
        self._subtractor, self._uses_luma, self._filters = subtractor, uses_luma, filters
        self._cv2 = import_cv2()

    def apply(self, image: Image) -> Any:
        cv2 = self._cv2
        if self._uses_luma:
            image = unstack_planes(image, "I420")[0]  # NV12 has the same luma plane
        mask = self._subtractor.apply(image)
        if "median" in self._filters:
            mask = cv2.medianBlur(mask, 5)
        if "closing" in self._filters:
            mask = cv2.morphologyEx(cv2.inRange(mask, 255, 255), cv2.MORPH_CLOSE, CLOSING_KERNEL)
        return mask


def create_peer(
    name: str, pixelFormat: str | None = None, downscale: int = 1, **options: Any
) -> Any:
    """One of `PEERS`, from otd's keywords. It has no downscale, and works at full size."""
    method, *filters = name.split("+")
    cv2 = import_cv2()
    if method in CONTRIB_PEERS and not hasattr(cv2, "bgsegm"):
        raise VideoError(f"{method} needs opencv-contrib-python-headless in place of this OpenCV")
    cv2.setRNGSeed(0)  # KNN draws from it
    module = cv2.bgsegm if method in CONTRIB_PEERS else cv2
    subtractor = getattr(module, f"createBackgroundSubtractor{method}")(**options)
    uses_luma = pixelFormat in YUV_FORMATS
    return FilteredPeer(subtractor, uses_luma, filters) if uses_luma or filters else subtractor
