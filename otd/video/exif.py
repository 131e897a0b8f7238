"""Capture times of JPEG images."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timezone
from io import BytesIO
from itertools import groupby
from pathlib import Path

from otd.video.bitstream import JPEG_START
from otd.video.libraries import import_exifread

HEADER_BYTES = 2**17  # an EXIF segment has at most 64 KiB, and comes first or after JFIF's
JPEG_SUFFIXES = (".jpg", ".jpeg")


def read_capture_time(path: Path) -> float | None:
    """Return the POSIX time, if there is one. A time without a UTC offset is taken as UTC."""
    if path.suffix.lower() not in JPEG_SUFFIXES:
        return None
    try:
        with path.open("rb") as file:
            header = file.read(HEADER_BYTES)
    except OSError:  # reported when the image is decoded
        return None
    if not (header.startswith(JPEG_START) and b"Exif\0\0" in header):
        return None
    exifread = import_exifread()
    try:
        tags = exifread.process_file(BytesIO(header), details=False, extract_thumbnail=False)
        text = str(tags["EXIF DateTimeOriginal"]).strip()
        time = datetime.strptime(text, "%Y:%m:%d %H:%M:%S").replace(tzinfo=timezone.utc)
    except Exception:  # exifread raises many types for malformed tags
        return None
    with suppress(KeyError, ValueError):
        offset = datetime.strptime(str(tags["EXIF OffsetTimeOriginal"]).strip(), "%z")
        time = time.replace(tzinfo=offset.tzinfo)
    digits = str(tags.get("EXIF SubSecTimeOriginal", "")).strip()
    return time.timestamp() + (float(f"0.{digits}") if digits.isdecimal() else 0)


def spread_equal_times(times: Sequence[float]) -> list[float]:
    """Most cameras store whole seconds, so images with one time are spread over that second."""
    runs = ((time, len(list(run))) for time, run in groupby(times))
    return [time + (1 - time % 1) * index / size for time, size in runs for index in range(size)]
