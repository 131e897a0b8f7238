import os

import numpy as np
import pytest

from otd.video import SourceWarning, VideoError, find_source
from otd.video.images import read_binary_mask
from otd.video.ordering import find_unrelated_files, sort_chronologically
from tests.support.media_files import cv2, render_crossing, write_image, write_images
from tests.support.sources import read_source


def create_image(value, shape=(8, 8)):
    return np.full(shape, value, np.uint8)


def read_values(path):
    """Return the first sample of each frame, and the warnings."""
    frames, warnings = read_source(path)
    return [frame.image.to_array().flat[0] for frame in frames], warnings


def test_images_have_natural_order_and_unrelated_files_are_skipped(tmp_path):
    names = ["été 1.png", "ÉTÉ 2.PNG", "e\u0301te\u0301 03.bmp", "ete_4.TIF", "Été 10.png"]
    for value, name in enumerate(names):
        write_image(tmp_path / name, create_image(value))
    for name in ("back.png", "ete4 copy.png"):
        write_image(tmp_path / name, create_image(99))
    for name in ("Thumbs.db", "._été 1.png", "notes 1.txt"):
        (tmp_path / name).write_text("unrelated")
    (tmp_path / "old 1.png").mkdir()
    assert read_values(tmp_path) == (
        [0, 1, 2, 3, 4],
        [
            SourceWarning("skipping subdirectories: old 1.png"),
            SourceWarning(
                "skipping images whose names do not match the sequence: back.png, ete4 copy.png"
            ),
        ],
    )


@pytest.mark.parametrize(
    "names",
    [
        "after|Before",
        "1700000000|1700000000.05|1700000000.1|1700000000.15|1700000001.0",
        "t0.25|t0.5|t0.75|t1.0|t1.25|t1.5",
        "take 1.8|take 1.9|take 1.10|take 1.11|take 2.1",
        "2024-05-01 12.30.00 AM|2024-05-01 9.05.00 AM|2024-05-01 12.01.00 PM|2024-05-01 1.00.00 PM",
        "Shot at 11.59.58\u202fAM|Shot at 11.59.59\u202fAM|Shot at 12.00.00\u202fPM",
        "0501_1159am|0501_1200pm|0501_0100pm|0502_1200am",
        "20240501115959AM|20240501120000PM|20240501010000PM",
        "9am|11-30am|1pm",
        "5-1-2024 11-59 AM|5-1-2024 12-30 PM|5-1-2024 1-05 PM",
        "30-12-2023|31-12-2023|01-01-2024|13-01-2024",
        "12-30-2023 23.00|01-02-2024 07.00|01-13-2024 06.00",
        "01.05.2024 10|02.05.2024 09|03.05.2024 08",
        "31-Dec-2023|2-Jan-2024|1-Feb-2024",
        "March 30, 2024|March 31, 2024|April 1, 2024",
        "IMG_9998|IMG_9999|IMG_0001|IMG_0002",
        "IMG_9999|IMG_0000",
        "f65530|f65535|f4|f9",
        "in0001|in0002|in0003|in0800",
        "1|2|99|100",
    ],
)
def test_names_are_sorted_chronologically(tmp_path, names):
    paths = [tmp_path / f"{name}.jpg" for name in names.split("|")]
    assert sort_chronologically(sorted(paths)) == paths
    assert find_unrelated_files(paths) == []


@pytest.mark.parametrize(
    "names", ["1.5|1.15|1.27", "01-02-2024|02-01-2024", "IMG_9950|IMG_9951|IMG_0020|IMG_0021"]
)
def test_ambiguous_names_are_rejected(tmp_path, names):
    with pytest.raises(VideoError, match=r"cannot tell whether .*jpg or .*jpg comes first"):
        sort_chronologically([tmp_path / f"{name}.jpg" for name in names.split("|")])


@pytest.mark.parametrize("suffix", ["jpg", "png", "bmp", "tif"])
@pytest.mark.parametrize(("fraction", "cause"), [(0, "the file is empty"), (0.5, "truncated")])
def test_unreadable_image_is_reported_and_skipped(tmp_path, suffix, fraction, cause):
    write_images(tmp_path, render_crossing(3)[0], "{}." + suffix)
    os.truncate(bad_path := tmp_path / f"2.{suffix}", int(bad_path.stat().st_size * fraction))
    first, warning, last = find_source(str(tmp_path))
    assert (first.number, last.number, warning.lost) == (1, 3, True)
    assert warning.text.startswith(f"lost frame 2, 2.{suffix}: ")
    assert cause in warning.text


@pytest.mark.parametrize("name", ["stack.TIFF", "été.tif", b"\xe9t\xe9.tif"])
def test_each_page_of_a_tiff_is_a_frame(tmp_path, name):
    cv2.imwritemulti(
        str(tmp_path / "a.tif"), [create_image(0) + np.uint16(300 + n) for n in range(40)]
    )
    try:
        path = (tmp_path / "a.tif").rename(tmp_path / os.fsdecode(name))
    except (OSError, UnicodeError):
        pytest.skip("this file system takes only Unicode")
    assert read_values(path) == read_values(tmp_path) == (list(range(300, 340)), [])


@pytest.mark.parametrize("transparent_value", [0, 255])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_mask_selects_opaque_white_pixels(tmp_path, transparent_value, dtype):
    image = np.array(
        [
            [
                (255, 255, 255, 255),
                (0, 0, 0, 255),
                (transparent_value, transparent_value, transparent_value, 0),
            ]
        ],
        dtype,
    )
    path = write_image(tmp_path / "roi.png", image * dtype(np.iinfo(dtype).max // 255))
    assert read_binary_mask(path).tolist() == [[True, False, False]]
