import os
from functools import cache

import numpy as np
import pytest

from otd.video import SourceWarning, VideoError, read_bgr_frames
from tests.support.media_files import read_video, render_crossing
from tests.support.recordings import (
    av,
    create_tone,
    decode_video,
    encode_video,
    read_packets,
    zero_bytes,
)
from tests.support.sources import assert_frames_match, read_source

FRAMES = list(render_crossing(100, visits=((1, 30), (41, 70), (75, 100)))[0])
FORMATS = [
    ("a.mp4", "libx264"),
    ("a.mkv", "libx264"),
    ("a.ts", "libx264"),
    ("a.avi", "libx264"),
    ("h.mp4", "libx265"),
    ("h.mkv", "libx265"),
    ("m.mp4", "mpeg4"),
    ("j.avi", "mjpeg"),
]
for_each_format = pytest.mark.parametrize(("name", "codec"), FORMATS)


@pytest.fixture(scope="module")
def get_sample(tmp_path_factory):
    directory = tmp_path_factory.mktemp("samples")
    return cache(lambda name, codec: encode_video(directory / name, FRAMES, codec))


@pytest.mark.parametrize(
    ("name", "codec"), [*FORMATS, ("a.h264", "libx264"), ("50%d:é.flv", "flv")]
)
def test_frames_have_presentation_order_and_timestamps(get_sample, name, codec):
    frames, warnings = read_source(path := get_sample(name, codec))
    assert ([frame.number for frame in frames], warnings) == (list(range(1, 101)), [])
    assert_frames_match(frames, frames)
    assert np.abs(frames[-1].image.to_array() - decode_video(path)[1][-1].astype(int)).mean() < 1


def test_planes_are_not_copied_and_bgr_matches_opencv(get_sample):
    path = get_sample("a.mp4", "libx264")
    planes = read_source(path)[0][0].image.pixels
    assert [plane.shape for plane in planes] == [(120, 160), (60, 80), (60, 80)]
    assert not any(plane.flags.owndata for plane in planes)
    assert np.abs(np.array(list(read_bgr_frames(str(path))), int) - read_video(path)).max() <= 1


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv422p", "yuv444p", "yuv420p10le"])
@pytest.mark.parametrize(("colour_space", "colour_range"), [(1, 1), (1, 2), (5, 2)])
def test_colour_range_and_matrix_are_applied(tmp_path, pixels, colour_space, colour_range):
    colours = np.array([[(0, 0, 0), (255, 255, 255), (30, 200, 40), (20, 30, 220)]], np.uint8)
    image = colours.repeat(33, 0).repeat(32, 1)[:, :-1]
    tags = {"colorspace": colour_space, "color_range": colour_range}
    picture = read_source(
        encode_video(tmp_path / "a.mkv", [image], "ffv1", pixels=pixels, tags=tags)
    )[0][0].image
    scale = 257 if "10" in pixels else 1
    assert picture.format[:3] == (127, 33, 3)
    assert picture.to_array()[16:17, 16::32] / scale == pytest.approx(colours, abs=4)
    if picture.is_planar:
        converted = type(picture)(image).to_planar(template=picture)
        for actual, decoded in zip(converted.pixels, picture.pixels, strict=True):
            assert np.median(np.abs(actual - decoded.astype(int))) <= 1


@pytest.mark.parametrize("pixels", ["gray16le", "gray12le"])
def test_high_bit_depth_grey_keeps_its_values(tmp_path, pixels):
    image = FRAMES[0][..., 1] + np.uint16(3000)
    (frame,), _ = read_source(encode_video(tmp_path / "a.mkv", [image], "ffv1", pixels=pixels))
    assert frame.image.pixels.dtype == np.uint16
    assert np.array_equal(frame.image.pixels, image)


@pytest.mark.parametrize(
    "rotation", [(90,), (180,), (270,), (0, True), (90, True), (0, False, True)]
)
def test_display_rotation_is_applied(tmp_path, rotation):
    (frame,), _ = read_source(
        path := encode_video(tmp_path / "a.mp4", FRAMES[:1], rotation=rotation)
    )
    degrees, mirrored, flipped = (*rotation, False, False)[:3]
    expected = np.rot90(decode_video(path)[1][0], degrees // 90)[:: -1 if flipped else 1]
    assert np.array_equal(frame.image.to_array(), expected[:, :: -1 if mirrored else 1])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_timestamp_gap_is_preserved(tmp_path, name):
    times = np.arange(50) / 25 + np.repeat([0, 3600], 25)
    frames, warnings = read_source(encode_video(tmp_path / name, FRAMES[:50], times=times))
    assert ([frame.seconds for frame in frames], warnings) == (pytest.approx(times), [])


def test_concatenated_files_have_continuous_times_and_one_size(tmp_path):
    small = [np.ascontiguousarray(frame[::2, ::2]) for frame in FRAMES[:25]]
    segments = encode_video(tmp_path / "1.ts", FRAMES[:25]), encode_video(tmp_path / "2.ts", small)
    (tmp_path / "a.ts").write_bytes(b"".join(segment.read_bytes() for segment in segments))
    frames, warnings = read_source(tmp_path / "a.ts")
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(50) / 25)
    assert {frame.image.format[:2] for frame in frames} == {(160, 120)}
    assert warnings == [
        SourceWarning("changes from 160x120 colour uint8 to 80x60 colour uint8 at frame 26")
    ]


@for_each_format
@pytest.mark.parametrize("every", [1, 2, 5])
def test_time_range_keeps_frame_numbers_and_timestamps(get_sample, name, codec, every):
    frames, warnings = read_source(get_sample(name, codec), start=1.2, end=3.2, every=every)
    assert_frames_match(frames, read_source(get_sample(name, codec))[0])
    assert [(frame.number - 1) // every for frame in frames] == [*range(30 // every, 80 // every)]
    assert not warnings


@pytest.mark.slow
@for_each_format
@pytest.mark.parametrize(("frame", "size"), [(25, 8192), (33, 8192), (25, 300), (60, 3000)])
def test_damaged_frames_are_skipped_and_reported(get_sample, tmp_path, name, codec, frame, size):
    (path := tmp_path / name).write_bytes(get_sample(name, codec).read_bytes())
    position, data = read_packets(path)[frame]
    zero_bytes(path, position + len(data) // 2, size)
    frames, warnings = read_source(path)
    assert_frames_match(frames, read_source(get_sample(name, codec))[0])
    lost = sorted(set(range(1, 101)) - {frame.number for frame in frames})
    assert frames[-1].number == 100
    assert 1 <= len(lost) <= 55
    assert [warning.lost for warning in warnings] == [True]
    assert f"{lost[0]}-{lost[-1]} (" in warnings[0].text or f"frame {lost[0]} (" in warnings[0].text
    with pytest.raises(VideoError, match="damaged"):
        list(read_bgr_frames(str(path)))


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "libx264"), ("j.avi", "mjpeg")])
@pytest.mark.parametrize("is_padded", [False, True], ids=["cut", "unfinished download"])
def test_truncation_is_reported(get_sample, tmp_path, name, codec, is_padded):
    (path := tmp_path / name).write_bytes(data := get_sample(name, codec).read_bytes())
    os.truncate(path, len(data) // 2)
    os.truncate(path, len(data) if is_padded else len(data) // 2)
    frames, warnings = read_source(path)
    assert_frames_match(frames, read_source(get_sample(name, codec))[0])
    assert warnings[-1].lost
    assert warnings[-1].text.startswith(f"truncated after frame {frames[-1].number} ")


def test_audio_may_be_longer_than_video(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        video = container.add_stream("ffv1", 25, width=160, height=120)
        audio = container.add_stream("pcm_s16le", 8000, layout="mono")
        container.mux(video.encode(av.VideoFrame.from_ndarray(FRAMES[0], "bgr24")))
        for number in range(75):
            container.mux(audio.encode(create_tone(number / 25)))
    frames, warnings = read_source(tmp_path / "a.mkv")
    assert (len(frames), warnings) == (1, [])


def test_metadata_need_not_be_utf_8(get_sample, tmp_path):
    (tmp_path / "a.avi").write_bytes(
        get_sample("j.avi", "mjpeg").read_bytes().replace(b"Lavf", b"\xe9t\xe9 ")
    )
    assert len(read_source(tmp_path / "a.avi")[0]) == 100
