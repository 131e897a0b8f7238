"""`otd detect` on damaged, rotated, concatenated and mixed recordings."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import otd
from otd.evaluation.scenes import Camera
from tests.support.commands import detect_json_events, get_spans, run_detect, run_otd
from tests.support.media_files import (
    LANE,
    SIDE,
    cv2,
    read_image,
    render_crossing,
    write_image,
    write_images,
)
from tests.support.recordings import decode_video, encode_video, read_packets, zero_bytes

FRAMES = list(render_crossing(150, visits=((21, 40), (121, 140)))[0])
VISITS = [(21, 40), (121, 140)]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_corruption_is_reported_and_gives_no_event(name):
    path = encode_video(Path(name), FRAMES)
    zero_bytes(path, read_packets(path)[75][0] + 2000, 8192)
    result = run_otd("detect", name, "--format", "json")
    assert (result.returncode, get_spans(json.loads(result.stdout))) == (1, VISITS)
    assert re.match(
        rf"otd: {name}: damaged; lost frames 7\d-100 \(.* to 0:00:04.000\)\n", result.stderr
    )


def test_timestamp_gap_of_an_hour_splits_an_event():
    times = np.arange(40) / 25 + np.repeat([0, 3600], [30, 10])
    first, second = detect_json_events(
        encode_video("a.mkv", FRAMES[:40], times=times), "--overlay", "o.mp4"
    )
    assert (first["end"], second["start"]) == (1.16, 3601.2)
    assert decode_video("o.mp4")[0] == pytest.approx(times)


def test_size_change_is_logged_and_gives_no_event():
    larger = [cv2.resize(frame, (320, 180)) for frame in FRAMES[75:]]
    parts = encode_video(Path("1.ts"), FRAMES[:75]), encode_video(Path("2.ts"), larger)
    Path("a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    result = run_detect("a.ts", "--format", "json", "--masks", "m.mkv", "--clips", "clips")
    first, second = events = json.loads(result.stdout)
    assert get_spans(events) == VISITS
    assert second["track"] > first["track"]
    assert [second[key] for key in "xy"] == pytest.approx([first[key] for key in "xy"], abs=4)
    assert "a.ts: changes from 160x120 colour uint8 to 320x180 colour uint8" in result.stderr
    assert len(decode_video("m.mkv")[0]) == 150
    assert len(decode_video(second["clip"])[0]) >= 80


@pytest.mark.slow
@pytest.mark.parametrize("grey", [range(60, 150), range(60), range(1, 150, 2)], ids=str)
def test_mixed_grey_colour_and_empty_images(grey):
    frames = [frame[..., 1] if n in grey else frame for n, frame in enumerate(FRAMES)]
    (write_images(Path("stills"), frames) / "51.png").write_bytes(b"")
    result = run_otd("detect", "stills", "--format", "json", "--overlay", "o.mp4")
    assert (result.returncode, get_spans(json.loads(result.stdout))) == (1, VISITS)
    assert "otd: stills: lost frame 51, 51.png: the file is empty\n" in result.stderr
    assert "160x120 grey uint8" in result.stderr
    assert len(decode_video("o.mp4")[0]) == 149


def test_results_of_a_rotated_video_are_upright():
    encode_video("a.mp4", [np.rot90(frame, -1).copy() for frame in FRAMES[:50]], rotation=(90,))
    outputs = "--masks m --background b.png --clips c --roi 0,60,160,60"
    (event,) = detect_json_events("a.mp4", *outputs.split())
    assert (event["y"], event["direction"]) == (pytest.approx(LANE, abs=4), "right")
    assert read_image(Path("m/mask000021.png"))[LANE + SIDE // 2, 10 + SIDE // 2] == 255
    assert np.abs(read_image(Path("b.png")) - FRAMES[0].astype(int))[60:].mean() < 4
    assert cv2.VideoCapture(event["clip"]).read()[1].shape == (120, 160, 3)


@pytest.mark.parametrize("pixels", ["yuvj420p", "yuv420p10le", "yuv444p"])
def test_background_has_the_true_colours_at_an_odd_size(pixels):
    frames = [frame[:119, :159].copy() for frame in FRAMES[:45]]
    codec = "mjpeg" if "j" in pixels else "ffv1"
    events = detect_json_events(
        encode_video("a.mkv", frames, codec, pixels=pixels), "--background", "b.png"
    )
    background = read_image(Path("b.png")) / (257 if "10" in pixels else 1)
    assert get_spans(events) == VISITS[:1]
    assert np.abs(background - np.mean(frames[:20], axis=0)).mean() < 3


@pytest.mark.parametrize(("saved", "loaded"), [("stills", "a.mp4"), ("a.mp4", "stills")])
def test_model_transfers_between_video_and_images(saved, loaded):
    encode_video("a.mp4", FRAMES[:50])
    write_images(Path("stills"), FRAMES[:50])
    run_detect(saved, "--end", 0.8, "--save-model", "m")
    events = detect_json_events(
        loaded, "--start", 0.8, "--load-model", "m", "--background", "b.png"
    )
    assert get_spans(events) == VISITS[:1]
    assert np.abs(read_image(Path("b.png")) - FRAMES[0].astype(int)).mean() < 4


def test_nv12_model_is_accepted():
    subtractor = otd.BackgroundSubtractorOTD(pixelFormat="NV12")
    for frame in FRAMES[:20]:
        y, chroma = np.split(cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420), [120])
        subtractor.apply(np.vstack([y, chroma.reshape(2, -1).T.reshape(60, 160)]))
    subtractor.save("m")
    events = detect_json_events(
        encode_video("a.mp4", FRAMES[20:50]), "--load-model=m", "--background=b.png"
    )
    assert get_spans(events) == [(1, 20)]
    assert np.abs(read_image(Path("b.png")) - FRAMES[0].astype(int)).mean() < 4


@pytest.mark.slow
@pytest.mark.parametrize("learning", ["--two-pass", "--plate=empty.png"])
def test_object_in_the_first_frame_is_detected(learning):
    tags = {"colorspace": 1, "color_range": 2}
    write_image(Path("empty.png"), FRAMES[0])
    (event,) = detect_json_events(
        encode_video("a.mp4", FRAMES[20:100], tags=tags), learning, "--masks", "m"
    )
    assert (event["first_frame"], event["last_frame"]) == (1, 20)
    assert np.count_nonzero(read_image(Path("m/mask000001.png"))) == pytest.approx(SIDE**2, 0.3)


def test_parked_object_ends_its_event_and_is_held_for_seconds():
    positions = [None] * 20 + list(range(10, 90, 4)) + [90] * 160
    encode_video("a.mp4", list(Camera((160, 120), side=SIDE, top=LANE).film(positions)[0]))
    (event,) = detect_json_events("a.mp4", "--hold", 4, "--every", 2, "--save-model", "m")
    assert 40 <= event["last_frame"] <= 100
    assert otd.BackgroundSubtractorOTD.load("m").getHoldFrames() == 50


def test_roi_image_selects_opaque_white_pixels():
    roi = np.full((60, 80, 4), 255, np.uint8)
    roi[:, :45, 3] = 0
    events = detect_json_events(
        encode_video("a.mp4", FRAMES[:50]), "--roi", write_image(Path("r.png"), roi)
    )
    assert get_spans(events) == [(pytest.approx(36, abs=1), 40)]


def test_video_is_read_from_standard_input():
    with encode_video(Path("a.ts"), FRAMES).open("rb") as file:
        events = detect_json_events("-", "--clips", "clips", stdin=file)
    assert (get_spans(events), events[0]["source"]) == (VISITS, "standard input")
