"""Checks on compressed frames for properties that the decoders do not report."""

from __future__ import annotations

import re
from collections.abc import Iterator

JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
ZERO_RUN = bytes(32)
NAL_SLICE, NAL_IDR_SLICE = 1, 5
_JPEG_APPLICATION_MARKER = re.compile(rb"\xff[\xe0-\xef\xfe]")  # APP0 to APP15, or a comment


def has_zeroed_sectors(data: bytes, previous_data: bytes, codec_name: str) -> bool:
    """Detect zero-filled sectors, which some decoders turn into a wrong image without an error."""
    if codec_name in ("h264", "hevc"):
        # These codecs escape zeros, so a valid run can only be padding before a start code.
        return data.partition(ZERO_RUN)[2].lstrip(b"\0")[:1] not in (b"", b"\1")
    if codec_name != "mjpeg" or ZERO_RUN not in data:
        return False
    if data.endswith(ZERO_RUN):
        return not data.rstrip(b"\0").endswith(JPEG_END)
    # A uniform area also encodes as zeros, but a new one reduces the frame's size.
    has_same_size = abs(len(data) - len(previous_data)) < len(previous_data) / 10
    return has_same_size and 8 * ZERO_RUN in data and ZERO_RUN not in previous_data


def is_complete_jpeg(data: bytes) -> bool:
    """Return whether the main image has its end marker. An EXIF thumbnail has one of its own."""
    position = len(JPEG_START)
    while _JPEG_APPLICATION_MARKER.match(data, position):
        position += 2 + int.from_bytes(data[position + 2 : position + 4], "big")
    return data.find(JPEG_END, position) >= 0


def is_gradual_refresh(data: bytes, extradata: bytes | None) -> bool:
    """Return whether an H.264 keyframe is a recovery point that begins with a P or B slice."""
    for unit in _split_nal_units(data, extradata):
        if len(unit) > 1 and (unit_type := unit[0] & 0x1F) in (NAL_SLICE, NAL_IDR_SLICE):
            # The Exp-Golomb codes of first_mb_in_slice = 0, and of slice_type = 2 or 7.
            is_intra = unit[1] >> 4 == 0b1_011 or unit[1] == 0b1_0001000
            return unit_type == NAL_SLICE and not is_intra
    return False


def _split_nal_units(data: bytes, extradata: bytes | None) -> Iterator[bytes]:
    if not (extradata and len(extradata) > 4 and extradata[0] == 1):  # Annex B
        yield from data.split(b"\0\0\1")[1:]
        return
    position, prefix_size = 0, (extradata[4] & 3) + 1  # MP4 and Matroska prefix a length
    while position < len(data):
        start = position + prefix_size
        position = start + int.from_bytes(data[position:start], "big")
        yield data[start:position]
