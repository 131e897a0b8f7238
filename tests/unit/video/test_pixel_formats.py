from fractions import Fraction

import numpy as np
import pytest

from otd.video import find_source
from tests.support.sources import av, create_ramp, read_source, write_streams


def write_raw_frame(path, frame, codec, **attributes):
    with av.open(str(path), "w") as container:
        size = {"width": frame.width, "height": frame.height}
        stream = container.add_stream(codec, 25, pix_fmt=frame.format.name, **size, **attributes)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def create_yuv_frame(samples, matrix, colour_range):
    planes = np.broadcast_to(np.uint8(samples)[:, None, None], (3, 16, 16)).copy()
    frame = av.VideoFrame.from_ndarray(planes, "yuv444p")
    frame.colorspace, frame.color_range = matrix, colour_range
    return frame


@pytest.mark.parametrize("pixel_format", ["bayer_rggb16le", "bayer_rggb16be"])
def test_bayer_keeps_16_bits(tmp_path, pixel_format):
    mosaic = np.tile(np.uint16([[1001, 2002], [2002, 3003]]), (8, 8))
    frame = av.VideoFrame.from_ndarray(mosaic, pixel_format)
    (frame,), _ = read_source(write_raw_frame(tmp_path / "a.nut", frame, "rawvideo"))
    assert frame.image.to_array()[8, 8].tolist() == [3003, 2002, 1001]


@pytest.mark.parametrize("matrix", [3, 10, 11, 12, 13, 14])
def test_matrix_that_swscale_rejects_is_approximated(tmp_path, matrix):
    frame = create_yuv_frame((126, 128, 128), matrix, 1)
    path = write_raw_frame(tmp_path / "a.mp4", frame, "libx264", colorspace=matrix)
    (frame,), warnings = read_source(path)
    assert frame.image.to_array()[8, 8] == pytest.approx([128] * 3, abs=2)
    assert ["read as BT.2020" in warning.text for warning in warnings] == [True] * (matrix != 3)


@pytest.mark.parametrize(("colour_range", "samples"), [(2, (110, 118, 208)), (1, (110, 119, 197))])
def test_ycgco_is_converted(tmp_path, colour_range, samples):
    frame = create_yuv_frame(samples, 8, colour_range)
    tags = {"colorspace": 8, "color_range": colour_range}
    (frame,), warnings = read_source(write_raw_frame(tmp_path / "a.mkv", frame, "ffv1", **tags))
    assert (frame.image.to_array()[8, 8], warnings) == (pytest.approx([40, 100, 200], abs=2), [])


@pytest.mark.parametrize("ratio", [Fraction(1), Fraction(2), Fraction(10, 11)])
def test_sample_aspect_ratio_is_reported(tmp_path, ratio):
    path = write_streams(tmp_path / "a.mp4", create_ramp(2), sample_aspect_ratio=ratio)
    list(source := find_source(str(path)))
    assert source.sample_aspect_ratio == ratio


def test_rotation_inverts_the_sample_aspect_ratio(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25, width=64, height=48)
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(90)
        frame = av.VideoFrame.from_ndarray(create_ramp(1)[0], "bgr24")
        container.mux([*stream.encode(frame), *stream.encode(None)])
    list(source := find_source(str(tmp_path / "a.mp4")))
    assert source.sample_aspect_ratio == Fraction(1, 2)
