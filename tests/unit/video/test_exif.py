import struct

import numpy as np
import pytest

from otd.video import find_source
from tests.support.media_files import cv2
from tests.support.sources import get_levels, read_source

pytest.importorskip("exifread")

TAGS = {"time": 0x9003, "offset": 0x9011, "subseconds": 0x9291}


def create_jpeg(image, thumbnail=b"", **values):
    """Return a JPEG whose EXIF directory has `values`, keyed as in TAGS."""
    entries, data = b"", b""
    for name, value in values.items():
        text = value.encode().ljust(5) + b"\0"  # too long to be stored inside the entry
        entries += struct.pack("<HHII", TAGS[name], 2, len(text), 32 + 12 * len(values) + len(data))
        data += text
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIIIH", 8, 1, 0x8769, 4, 1, 26, 0, len(values))
    exif += entries + bytes(4) + data + thumbnail
    jpeg = cv2.imencode(".jpg", image)[1].tobytes()
    return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:]


def write_photos(directory, times, names=None):
    """Photo n has the level 10 n. A time is HH:MM:SS, or a dictionary of EXIF values."""
    for index, time in enumerate(times):
        values = time if isinstance(time, dict) else {"time": f"2024:05:01 {time}"}
        name = names[index] if names else f"IMG_{index + 1:04}"
        image = np.full((16, 16), 10 * index, np.uint8)
        (directory / f"{name}.JPG").write_bytes(create_jpeg(image, **values))


def read_times(directory, **options):
    frames, warnings = read_source(directory, **options)
    return [round(frame.seconds, 3) for frame in frames], [warning.text for warning in warnings]


def test_bursts_have_their_times_and_are_separated(tmp_path):
    write_photos(tmp_path, ["08:00:00", "08:00:02", "08:00:04", "11:00:00", "11:00:02", "11:01:00"])
    assert read_times(tmp_path) == (
        [0, 2, 4, 10800, 10802, 10860],
        [
            "IMG_0004.JPG starts a new burst at 3:00:00.000",
            "IMG_0006.JPG starts a new burst at 3:01:00.000",
        ],
    )
    items = list(source := find_source(str(tmp_path)))
    assert (items[3].interrupted, items[3].lost, source.fps) == (True, False, 0.5)
    assert read_times(tmp_path, start=10801, end=10803) == ([10802], [])
    assert read_times(tmp_path, fps=2) == ([0, 0.5, 1, 1.5, 2, 2.5], [])


def test_time_lapse_is_not_separated(tmp_path):
    write_photos(tmp_path, ["08:00:00", "09:00:00", "10:00:01"])
    assert read_times(tmp_path) == ([0, 3600, 7201], [])


def test_photos_within_one_second_are_spread_over_it(tmp_path):
    write_photos(tmp_path, ["08:00:00", "08:00:00", "08:00:01"])
    assert read_times(tmp_path) == ([0, 0.5, 1], [])


def test_subseconds_and_utc_offsets_are_applied(tmp_path):
    first = {"time": "2024:10:27 02:59:59", "offset": "+02:00", "subseconds": "25"}
    write_photos(tmp_path, [first, {"time": "2024:10:27 02:00:00", "offset": "+01:00"}])
    assert read_times(tmp_path) == ([0, 0.75], [])


@pytest.mark.parametrize("time", ["2024:05:01 08:00:00", "0000:00:00 00:00:00", "    "])
def test_constant_or_invalid_times_give_the_default_rate(tmp_path, time):
    write_photos(tmp_path, [{"time": time}] * 3)
    assert read_times(tmp_path) == ([0, 0.04, 0.08], [])


def test_photo_without_a_time_follows_the_previous_one(tmp_path):
    write_photos(tmp_path, ["08:00:00", "08:00:01", {}, "09:00:00", "09:00:01"])
    assert read_times(tmp_path)[0] == [0, 1, 2, 3600, 3601]


def test_numbered_photos_keep_their_order_when_the_clock_is_set_back(tmp_path):
    write_photos(tmp_path, ["08:00:00", "08:00:01", "01:00:00", "01:00:01"])
    expected_note = "IMG_0003.JPG has an earlier EXIF time at 0:00:02.000"
    assert read_times(tmp_path) == ([0, 1, 2, 3], [expected_note])


@pytest.mark.parametrize(
    "names", [["fox", "deer", "boar"], ["02-01-2024", "01-02-2024", "03-02-2024"]]
)
def test_exif_times_order_unordered_names(tmp_path, names):
    write_photos(tmp_path, ["08:00:00", "08:00:01", "08:00:02"], names)
    assert get_levels(read_source(tmp_path)[0]) == pytest.approx([0, 10, 20], abs=1)


@pytest.mark.parametrize("padding", [0, 5000])
def test_truncated_jpeg_with_a_thumbnail_is_skipped(tmp_path, monkeypatch, padding):
    image = np.random.default_rng(0).integers(0, 256, (96, 96), np.uint8)
    data = create_jpeg(image, cv2.imencode(".jpg", image[:8, :8])[1].tobytes())
    (tmp_path / "1.jpg").write_bytes(data + b"trailer \xff\xda")
    (tmp_path / "2.jpg").write_bytes(data[: len(data) // 2] + bytes(padding))
    monkeypatch.setattr(cv2, "imdecode", lambda *_: image)  # as lenient as OpenCV 4
    frames, (warning,) = read_source(tmp_path)
    assert (len(frames), warning.lost) == (1, True)
    assert warning.text.startswith("lost frame 2, 2.jpg: cannot be decoded; it is truncated")
