"""Encoded outputs: deep and anamorphic video, other encoders, and large frames."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import otd
from otd.sinks import ClipSink, OverlaySink, ReportSink
from otd.video import pre_roll
from tests.support.commands import detect_json_events
from tests.support.media_files import cv2, render_crossing
from tests.support.recordings import av, decode_video, encode_video

FRAMES = list(render_crossing(45)[0])


def write_outputs(frames, overlay="o.mp4"):
    """Return the paths of the overlay and the clip."""
    sinks = [ClipSink("clips"), OverlaySink(overlay), ReportSink("r.html")]
    with otd.EventDetector(sinks=sinks) as detector:
        for index, frame in enumerate(frames):
            detector.process_frame(frame, index / 25)
    assert not detector.sinks.has_failed
    return overlay, *Path("clips").iterdir()


def measure_flicker(path):
    levels = [image[:50].mean() for image in decode_video(path)[1]]
    assert 30 < levels[0] < 225
    return np.ptp(levels)


@pytest.mark.parametrize(("dtype", "offset", "scale"), [("u2", 8000, 1), ("f4", 0.2, 1e-3)])
def test_hot_object_does_not_change_the_brightness(dtype, offset, scale):
    frames = [(offset + scale * frame[..., 1].astype(float)).astype(dtype) for frame in FRAMES]
    for index, frame in enumerate(frames[20:]):
        frame[70:94, 4 * index : 4 * index + 24] = offset + scale * 1000
    assert max(map(measure_flicker, write_outputs(frames))) < 3


def test_ten_bit_video_keeps_its_brightness():
    frames = [90 + frame // 5 for frame in FRAMES]
    for index, frame in enumerate(frames[20:]):
        frame[70:94, 4 * index : 4 * index + 24] = 255
    list(
        otd.detect_events(
            encode_video("a.mp4", frames, pixels="yuv420p10le"), sinks=[OverlaySink("o.mp4")]
        )
    )
    assert measure_flicker("o.mp4") < 3
    assert decode_video("o.mp4")[1][0].mean() == pytest.approx(frames[0].mean(), abs=4)


@pytest.mark.parametrize(
    ("suffix", "codec"), [(".mp4", "vp9"), (".mov", "mpeg4"), (".avi", "mpeg4")]
)
def test_outputs_are_encoded_without_libx264(monkeypatch, suffix, codec):
    monkeypatch.setattr(av, "codecs_available", av.codecs_available - {"libx264"})
    overlay, clip = write_outputs(FRAMES, "o" + suffix)
    with av.open(overlay) as container:
        assert container.streams.video[0].codec_context.name == codec
    assert len(decode_video(overlay)[0]) == len(decode_video(clip)[0]) == len(FRAMES)
    assert "data:video/mp4" in Path("r.html").read_text("utf-8")


def test_large_pre_roll_is_compressed_and_large_frames_are_scaled(monkeypatch):
    monkeypatch.setattr(pre_roll, "MAX_UNCOMPRESSED_BYTES", 50_000)
    monkeypatch.setattr(pre_roll, "MAX_ENCODED_PIXELS", 80 * 60)
    expected = [cv2.resize(frame, (80, 60), interpolation=cv2.INTER_AREA) for frame in FRAMES]
    errors = np.abs(np.array(decode_video(write_outputs(FRAMES)[1])[1], int) - expected)
    assert errors.mean(axis=(1, 2, 3)).max() < 8


def test_outputs_keep_the_sample_aspect_ratio():
    encode_video("a.mp4", FRAMES, **{"x264-params": "sar=2/1"})
    sinks = [ClipSink("clips"), OverlaySink("o.mp4")]
    start = next(iter(list(otd.detect_events("a.mp4", sinks=sinks, start=0.2))))
    for path in ("o.mp4", start.event.clip):
        with av.open(str(path)) as container:
            assert container.streams.video[0].sample_aspect_ratio == Fraction(2)
    assert cv2.imdecode(np.frombuffer(start.snapshot, np.uint8), 1).shape == (120, 320, 3)


def test_events_of_a_directory_name_their_file():
    Path("card").mkdir()
    encode_video("card/1.mp4", FRAMES + FRAMES[:20] * 2)
    encode_video("card/2.mp4", [255 - frame for frame in FRAMES])
    events = detect_json_events("card", "--clips", "clips")
    assert [(Path(e["file"]).name, e["file_offset"]) for e in events] == [
        ("1.mp4", 0.8),
        ("2.mp4", 0.8),
    ]
    assert [len(decode_video(event["clip"])[0]) for event in events] == [85, 45]


def test_each_video_stream_is_a_source():
    with av.open("a.mkv", "w") as container:
        streams = [container.add_stream("libx264", 25, width=160, height=120) for _ in range(2)]
        for image in [*FRAMES, None]:
            for stream in streams:
                frame = None if image is None else av.VideoFrame.from_ndarray(image, "bgr24")
                container.mux(stream.encode(frame))
    clips = sorted(
        Path(event["clip"]).name for event in detect_json_events("a.mkv", "--clips", "clips")
    )
    assert clips == ["a-1-0001-0h00m00s.mp4", "a-2-0001-0h00m00s.mp4"]
