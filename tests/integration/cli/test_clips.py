import os
from pathlib import Path

import numpy as np
import pytest

from otd.video.writers import CODECS, create_container
from tests.support.commands import assert_rejected, detect_json_events, run_detect, run_otd
from tests.support.media_files import render_crossing, write_image, write_images
from tests.support.recordings import (
    TONE_HZ,
    av,
    count_stored_frames,
    create_tone,
    decode_video,
    encode_video,
    measure_audio,
    read_packets,
)

FRAMES = list(render_crossing(160, visits=((46, 65), (111, 130)))[0])


def assert_clip_covers(clip, first, last, max_lead_in=0):
    """`clip` has frames `first` to `last`, from 1, at 25 fps, and up to 4 trailing B-frames."""
    times, images = decode_video(clip)
    errors = [np.abs(image - FRAMES[first + 14].astype(int)).mean() for image in images]
    lead_in = int(np.argmin(errors)) - 15
    assert 0 <= lead_in <= max_lead_in
    assert 0 <= len(images) - lead_in - (last - first + 1) <= 4
    assert times[: last - first] == pytest.approx(times[0] + np.arange(last - first) / 25, abs=2e-3)
    assert times[0] < 0.1
    assert count_stored_frames(clip) == len(images)
    return lead_in


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "codec", "audio_codec", "suffix"),
    [
        ("a.mp4", "libx264", "aac", ".mp4"),
        ("a.ts", "libx264", "aac", ".mp4"),
        ("a.mkv", "libx265", "flac", ".mp4"),
        ("a.mov", "libx264", "pcm_alaw", ".mov"),
        ("a.avi", "mjpeg", "adpcm_ima_wav", ".mov"),
        ("a.mkv", "ffv1", "pcm_s16le", ".mkv"),
    ],
)
def test_clips_are_stream_copies_with_padding_and_audio(name, codec, audio_codec, suffix):
    encode_video(
        name,
        FRAMES,
        codec,
        audio_codec=audio_codec,
        keyframe_interval=12 if codec == "ffv1" else 25,
    )
    events = detect_json_events(
        name, "--clips", "out", "--padding", 0.4, "--every", 1 + (name == "a.mp4")
    )
    clips = [Path("out", f"a-000{n}-0h00m0{s}s{suffix}") for n, s in ((1, 1), (2, 4))]
    assert [Path(event["clip"]) for event in events] == sorted(Path("out").iterdir()) == clips
    stored = Path(name).read_bytes()
    for event, clip in zip(events, clips, strict=True):
        first, last = event["first_frame"] - 10, event["last_frame"] + 10
        lead_in = assert_clip_covers(clip, first, last, max_lead_in=25)
        assert measure_audio(clip) == (
            pytest.approx(1.6 + lead_in / 25, abs=0.3),
            pytest.approx(TONE_HZ, abs=5),
        )
        if name != "a.ts":  # which splits frames across transport packets
            assert all(data in stored for _, data in read_packets(clip))


@pytest.mark.parametrize("source", ["stills", "a.avi", "far.mkv"])
def test_uncopyable_source_is_encoded(source):
    """The keyframe of far.mkv is more than 5 s before the clip."""
    if source == "stills":
        write_images(Path(source), FRAMES[:90])
    else:
        codec = "ffv1" if source == "far.mkv" else "libx264"
        frames = FRAMES[:25] * 4 * (source == "far.mkv") + FRAMES[:90]
        encode_video(source, frames, codec, audio_codec="pcm_s16le", keyframe_interval=500)
    (event,) = detect_json_events(source, "--clips", "out", "--padding", 0.4, "--gap", 0.8)
    assert_clip_covers(event["clip"], 36, 75)
    assert len(decode_video(event["clip"])[0]) == 40
    if source != "stills":
        assert measure_audio(event["clip"]) == (
            pytest.approx(1.6, abs=0.1),
            pytest.approx(TONE_HZ, abs=5),
        )


@pytest.mark.parametrize("suffix", CODECS)
def test_each_container_supports_its_listed_codecs(suffix):
    with create_container(Path("a"), suffix) as container:
        names = {av.Codec(name).name for name in CODECS[suffix]}
        assert names <= container.supported_codecs
        assert {av.Codec(name).canonical_name for name in names} == CODECS[suffix]


def test_crossing_is_padded_from_its_first_frame():
    """The square vanishes before it is clear of the second line."""
    lines = "--line", "gate=60,0,60,119", "--line", "end=95,0,95,119"
    source = encode_video("a.avi", FRAMES[:100], "mjpeg")
    (event,) = detect_json_events(
        source, *lines, "--clips", "out", "--padding", 0.2, "--report", "r.html"
    )
    frames = event["last_frame"] - event["first_frame"] + 1
    assert frames > 1
    assert len(decode_video(event["clip"])[0]) == 5 + frames + 5
    assert os.listdir("out") == [Path(event["clip"]).name]


def test_padding_does_not_reach_across_a_pause():
    times = np.arange(160) / 25 + np.repeat([0, 3600], [75, 85])
    for event in detect_json_events(
        encode_video("a.mp4", FRAMES, times=times, audio_codec="aac"), "--clips", "out"
    ):
        assert 2 < max(decode_video(event["clip"])[0]) < 4


def test_event_in_the_first_frame_has_all_its_audio():
    write_image(Path("empty.png"), FRAMES[0])
    with av.open("a.mov", "w") as container:
        video = container.add_stream("mjpeg", 25, {"qmax": "2"}, width=160, height=120)
        video.codec_context.pix_fmt = "yuvj420p"
        audio = container.add_stream("pcm_s16le", 8000, layout="mono")
        for number, image in enumerate(FRAMES[45:95]):
            container.mux(video.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
            container.mux(audio.encode(create_tone(number / 25)))
    (event,) = detect_json_events("a.mov", "--plate", "empty.png", "--clips", "out")
    assert (event["first_frame"], measure_audio(event["clip"])[0]) == (1, 2)


def test_clip_can_be_scanned_again():
    """It starts at the keyframe, frame 26."""
    clip = detect_json_events(encode_video("a.mp4", FRAMES), "--clips", "out", "--padding", 0.4)[0][
        "clip"
    ]
    (event,) = detect_json_events(clip)
    assert (event["first_frame"], event["start"]) == (21, 0.8)


@pytest.mark.slow
def test_only_earlier_clips_of_the_same_source_are_replaced():
    for directory in ("door", "yard"):
        os.mkdir(directory)
        encode_video(f"{directory}/a.mp4", FRAMES)
    run_detect("door/a.mp4", "yard/a.mp4", "--clips", "out")
    run_detect("door/a.mp4", "--clips", "out")
    assert_rejected(run_otd("detect", "door/a.mp4", "--clips", "out"), "already holds clips")
    run_detect("door/a.mp4", "--clips", "out", "--overwrite", "--end", 4.6, "--min-duration", 0.5)
    names = [name.rpartition("-")[0] for name in sorted(os.listdir("out"))]
    assert names == ["a-0001", "a-1-0001", "a-2-0001"]
