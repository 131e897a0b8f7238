"""Optional libraries, each imported when it is first needed."""

from __future__ import annotations

import logging
import warnings
from functools import cache
from importlib import import_module
from typing import Any

from otd.video.errors import VideoError


@cache
def import_av() -> Any:
    # Options are passed before the format is probed, so most demuxers leave some unused.
    warnings.filterwarnings("ignore", "The demuxer did not use these options")
    return import_optional("av", "PyAV is needed to read and write video", "av")


@cache
def import_cv2() -> Any:
    purpose = "OpenCV is needed for images, drawing and cameras"
    return import_optional("cv2", purpose, "opencv-python-headless")


@cache
def import_exifread() -> Any:
    logging.getLogger("exifread").addHandler(logging.NullHandler())  # otd reports what matters
    return import_optional("exifread", "ExifRead is needed for the times of photos", "exifread")


@cache
def import_tifffile() -> Any:
    logging.getLogger("tifffile").addHandler(logging.NullHandler())
    return import_optional("tifffile", "tifffile is needed to read TIFF files", "tifffile")


def import_optional(module: str, purpose: str, package: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise VideoError(f"{purpose} ({error}); install it with: pip install {package}") from None
