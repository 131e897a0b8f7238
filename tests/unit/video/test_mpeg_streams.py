"""Program and transport streams with sparse timestamps, and H.264 with intra refresh."""

import re

import numpy as np
import pytest

from tests.support.media_files import cv2, render_crossing
from tests.support.recordings import decode_video, encode_video, read_packets, zero_bytes
from tests.support.sources import assert_frames_match, av, read_source, write_streams

FRAMES = [
    cv2.GaussianBlur(frame, (0, 0), 2) for frame in render_crossing(150, visits=((101, 130),))[0]
]
X265_OPTIONS = {"x265-params": "log-level=none"}


def assert_all_frames_are_read(path, expected_times):
    frames, warnings = read_source(path)
    assert ([frame.number for frame in frames], warnings) == (list(range(1, 151)), [])
    assert [frame.seconds for frame in frames] == expected_times
    for frame, expected in zip(frames, decode_video(path)[1], strict=True):
        assert np.abs(frame.image.to_array() - expected.astype(int)).mean() < 1
    return frames


def count_missing_timestamps(path):
    with av.open(str(path)) as container:
        return sum(packet.pts is None for packet in container.demux() if packet.size)


@pytest.mark.parametrize("crf", ["10", "18", "26", "34"])
@pytest.mark.parametrize(
    ("codec", "options"), [("libx264", {}), ("libx264", {"bf": "0"}), ("libx265", X265_OPTIONS)]
)
def test_program_stream_yields_every_frame_at_its_time(tmp_path, codec, options, crf):
    options = options | {"crf": crf, "g": "25", "preset": "veryfast"}
    path = write_streams(tmp_path / "a.mpg", FRAMES, codec=codec, options=options)
    assert count_missing_timestamps(path) > 0
    assert_all_frames_are_read(path, pytest.approx(np.arange(150) / 25, abs=1e-3))


@pytest.mark.parametrize("codec", ["mpeg2video", "mpeg4"])
def test_program_stream_with_older_codecs(tmp_path, codec):
    path = write_streams(tmp_path / "a.mpg", FRAMES, codec=codec, options={"bf": "2"})
    assert_all_frames_are_read(path, pytest.approx(np.arange(150) / 25, abs=1e-3))


def test_program_stream_whose_timestamps_become_sparse(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (50, 120, 160, 3), np.uint8)
    path = encode_video(tmp_path / "a.mpg", [*noise, *FRAMES[50:]], crf="24")
    frames = assert_all_frames_are_read(path, pytest.approx(np.arange(150) / 25, abs=1e-3))
    assert_frames_match(read_source(path, every=3, start=1.2)[0], frames)


def test_program_stream_keeps_a_gap_and_has_a_measured_rate(tmp_path):
    times = np.arange(150) / 10 + np.repeat([0, 60], 75)
    frames, _ = read_source(encode_video(tmp_path / "a.mpg", FRAMES, times=times, crf="10"))
    actual = np.array([frame.seconds for frame in frames])
    # Around the gap, the frames without a timestamp could be on either side.
    assert np.delete(actual - times, range(70, 85)) == pytest.approx(0, abs=0.2)


def test_program_stream_with_b_frames_is_not_copied_to_clips(tmp_path):
    frames, _ = read_source(encode_video(tmp_path / "a.mpg", FRAMES, crf="26"), packets=True)
    assert {packet.template for frame in frames for packet in frame.packets} == {None}


def test_transport_stream_with_one_timestamp_in_ten(tmp_path):
    data = bytearray(encode_video(path := tmp_path / "a.ts", FRAMES).read_bytes())
    for index, header in enumerate(re.finditer(b"\0\0\1\xe0..\x80", bytes(data), re.DOTALL)):
        if index % 10:
            data[header.end()] = 0  # PTS_DTS_flags; the fields become stuffing
    path.write_bytes(data)
    assert count_missing_timestamps(path) == 135
    assert_all_frames_are_read(path, pytest.approx(np.arange(150) / 25, abs=1e-3))


def record_intra_refresh(path, b_frames):
    parameters = f"intra-refresh=1:keyint=15:bframes={b_frames}"
    return encode_video(path, FRAMES, **{"x264-params": parameters})


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.ts", "a.mp4", "a.mkv"])
@pytest.mark.parametrize("b_frames", [0, 3])
def test_intra_refresh_can_start_at_any_time(tmp_path, name, b_frames):
    all_frames, _ = read_source(path := record_intra_refresh(tmp_path / name, b_frames))
    for index in range(10, 100, 7):
        frames, warnings = read_source(path, start=index / 25, end=(index + 20) / 25)
        assert ([frame.number for frame in frames], warnings) == (
            [*range(index + 1, index + 21)],
            [],
        )
        assert_frames_match(frames, all_frames)


@pytest.mark.parametrize("name", ["a.ts", "a.mp4"])
@pytest.mark.parametrize("parameters", ["intra-refresh=1", "open-gop=1", "open-gop=0"])
def test_only_gradual_refresh_keyframes_cannot_begin_a_copy(tmp_path, name, parameters):
    path = encode_video(tmp_path / name, FRAMES[:80], **{"x264-params": parameters})
    packets = [packet for frame in read_source(path, packets=True)[0] for packet in frame.packets]
    first, *others = (packet for packet in packets if packet.coded.is_keyframe)
    assert first.template
    is_gradual = parameters == "intra-refresh=1"
    assert {(p.is_recovery_point, p.template is None) for p in others} == {(is_gradual, is_gradual)}


def test_intra_refresh_reports_exactly_the_frames_that_damage_costs(tmp_path):
    all_frames, _ = read_source(path := record_intra_refresh(tmp_path / "a.mp4", 0))
    position, data = read_packets(path)[45]
    zero_bytes(path, position + 20, len(data) - 24)
    frames, (warning,) = read_source(path)
    lost = sorted(set(range(1, 151)) - {frame.number for frame in frames})
    assert f"lost frames {lost[0]}-{lost[-1]} " in warning.text
    assert_frames_match(frames, all_frames)
