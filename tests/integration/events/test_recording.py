"""Restarts, kills, failures and partial runs lose nothing."""

import csv
import json
import os
import re
import subprocess
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

import otd
from otd.evaluation.scenes import Camera
from otd.sinks import ClipSink, EventLogSink
from otd.sinks.markers import ClipMarker, get_marker_path
from otd.video import streams
from otd.video.clips import Clip
from tests.support.commands import (
    OTD,
    assert_rejected,
    detect_json_events,
    read_tree,
    run_detect,
    run_otd,
)
from tests.support.media_files import render_crossing
from tests.support.recordings import (
    av,
    count_stored_frames,
    create_tone,
    decode_video,
    encode_video,
)
from tests.support.services import run_process, serve_in_thread, serve_stream, wait_until

FRAMES = list(render_crossing(400, visits=((51, 80), (231, 260)))[0])
requires_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


def serve_video(frames, path="camera", **options):
    data = encode_video(Path("a.ts"), frames, **options).read_bytes()
    return serve_stream(lambda: [data], path)


def list_visible_files(directory="clips"):
    return sorted(path for path in Path(directory).glob("[!.]*") if path.is_file())


def read_rows(path="e.csv"):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.mark.slow
def test_restart_keeps_every_output_and_no_key_is_written():
    outputs = "--clips clips --snapshots clips --events e.csv --tracks t.csv --overlay o.mp4 "
    outputs += "--report r.html --model m.otd --end 15"
    with serve_video(FRAMES, path=f"live/{(key := 'k7Qx92LmPa41ZrTb')}") as url:
        first = run_detect(url, *outputs.split())
        before = read_tree(Path())
        second = run_detect(url, *outputs.split(), "--overwrite")
    rows, after = read_rows(), read_tree(Path())
    paths = [Path(row[column]) for row in rows for column in ("clip", "snapshot")]
    assert (len(rows), sorted(paths)) == (4, list_visible_files())
    assert all(re.search(r"-\d{8}T\d{6}Z(-\d)?$", path.stem) for path in paths)
    for path, data in before.items():
        if data and path.suffix != ".otd":
            assert any(each and each.startswith(data) for each in after.values()), path
    assert len(decode_video("o.mp4")[0]) == 375
    assert key not in f"{first.stderr}{second.stderr}{after}"
    assert not [path for path in after if path.name.startswith(".")]


@pytest.mark.slow
def test_kill_during_motion_leaves_clips_that_play_and_are_repaired():
    positions = [None] * 30 + [10 + abs(4 * t % 200 - 100) for t in range(500)]
    frames = Camera((160, 120), side=24, top=70).film(positions)[0]

    def count_frames():
        try:
            return sum(len(decode_video(path)[0]) for path in list_visible_files())
        except (av.FFmpegError, IndexError):  # it is being written
            return 0

    arguments = "--clips", "clips", "--events", "e.jsonl", "--max-event-duration", 8
    with serve_video(frames, audio_codec="aac") as url:
        with run_process([*OTD, "detect", url, *arguments], stderr=subprocess.DEVNULL):
            wait_until(lambda: count_frames() >= 460)
        assert count_frames() >= 460
        *finished, unfinished = sorted(list_visible_files(), key=os.path.getmtime)
        os.truncate(unfinished, unfinished.stat().st_size - 500)
        with open("e.jsonl", "a") as file:
            file.write('{"type": "trunc')
        run_detect(url, *arguments, "--end", 1)
    assert len(finished) == len(os.listdir("clips")) - 1 == 2
    assert len(decode_video(unfinished)[0]) == count_stored_frames(unfinished) > 25
    messages = map(json.loads, Path("e.jsonl").read_text().splitlines())
    events = [message["event"] for message in messages if message["type"] == "start"]
    assert [event["continues"] for event in events] == [None, events[0]["id"], events[1]["id"]]


@requires_posix
def test_repair_removes_an_empty_clip_and_skips_one_in_use():
    os.mkdir("clips")
    empty, in_use = (Path(f"clips/camera-20270101T00000{n}Z.mp4") for n in (1, 2))
    for path in (empty, in_use, get_marker_path(empty)):
        path.touch()
    marker = ClipMarker(in_use)
    with otd.EventDetector(sinks=[ClipSink("clips")]) as detector:
        detector.process_frame(FRAMES[0])
    marker.remove()
    assert list(Path("clips").iterdir()) == [in_use]


@pytest.mark.parametrize("name", ["e.json", "e.csv"])
def test_live_log_is_appended_to_and_an_unrelated_file_is_kept(name):
    Path(name).write_text("notes\n")
    for _ in range(2):
        with otd.EventDetector(sinks=[EventLogSink(name)]) as detector:
            for index, frame in enumerate(FRAMES[30:60]):
                detector.process_frame(frame, index / 25)
    assert len(read_rows() if name == "e.csv" else json.loads(Path(name).read_text())) == 2
    assert [path.read_text() for path in Path().glob("e-*")] == ["notes\n"]


@pytest.mark.slow
def test_truncated_source_replaces_nothing():
    source = encode_video(Path("a.mkv"), FRAMES)
    arguments = "a.mkv", "--clips=clips", "--events=e.csv", "--save-model=m.otd", "--overwrite"
    run_detect(*arguments)
    whole = source.read_bytes()
    os.truncate(source, len(whole) // 3)
    before = read_tree(Path())
    assert run_otd("detect", *arguments).returncode == 1
    assert before.items() <= read_tree(Path()).items()
    assert (len(read_rows("e.partial.csv")), len(list_visible_files("clips/a.partial"))) == (1, 1)
    assert not otd.BackgroundSubtractorOTD.load("m.partial.otd").empty()
    source.write_bytes(whole)
    run_detect(*arguments)
    assert read_tree(Path()).keys() == before.keys()


def test_stopped_run_replaces_nothing():
    list(otd.detect_events(encode_video("a.mp4", FRAMES), sinks=[EventLogSink("e.csv")]))
    messages = []
    sinks, is_stopped = [EventLogSink("e.csv")], lambda: bool(messages)
    for message in otd.detect_events("a.mp4", sinks=sinks, is_stopped=is_stopped):
        messages.append(message)
    assert (len(read_rows()), len(read_rows("e.partial.csv"))) == (2, 1)


def test_file_on_a_server_needs_overwrite():
    encode_video("a.mkv", FRAMES[:5])
    Path("e.csv").write_text("earlier")
    handler = partial(SimpleHTTPRequestHandler, directory=os.getcwd())
    with serve_in_thread(ThreadingHTTPServer(("127.0.0.1", 0), handler)) as server:
        result = run_otd("detect", f"http://127.0.0.1:{server.server_port}/a.mkv", "--events=e.csv")
    assert_rejected(result, "add --overwrite")


@requires_posix
def test_other_outputs_continue_when_one_fails():
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    outputs = "--overlay o.mp4 --save-model m.otd --clips clips --padding 0.2 --events e.csv"
    encode_video("a.mp4", FRAMES, crf="25")
    result = run_otd("detect", "a.mp4", *outputs.split(), preexec_fn=limit_file_size)
    assert (result.returncode, "File too large" in result.stderr) == (1, True)
    assert [len(decode_video(row["clip"])[0]) >= 40 for row in read_rows()] == [True, True]


def test_failed_clip_is_reported_and_the_next_one_is_written():
    def fail_once(clip, frame, add_frame=Clip.add_frame):
        if frame.number == 60:
            raise OSError("No space left on device")
        add_frame(clip, frame)

    source, sinks = (
        encode_video("a.mp4", FRAMES),
        [ClipSink("clips"), EventLogSink((rows := []).append)],
    )
    with patch.object(Clip, "add_frame", fail_once):
        messages = list(otd.detect_events(source, sinks=sinks))
    assert [message.status for message in messages if message.clip] == ["clip_failed", "clip_saved"]
    assert len("".join(rows).splitlines()) == 2


@pytest.mark.parametrize("keyframe_interval", [300, 45])
def test_clip_holds_nothing_from_before_the_start(keyframe_interval):
    source = encode_video("a.mp4", FRAMES[:300], keyframe_interval=keyframe_interval)
    (event,) = detect_json_events(source, "--start", 8, "--clips", "clips")
    assert count_stored_frames(event["clip"]) == len(decode_video(event["clip"])[0]) == 100


def test_overlapping_events_share_a_clip():
    zones = "--zone=left=0,0,0.5,1", "--zone=right=0.5,0,0.5,1"
    events = detect_json_events(
        encode_video("a.mp4", FRAMES), *zones, "--clips", "clips", "--padding", 4
    )
    (clip,) = list_visible_files()
    assert [Path(event["clip"]) for event in events] == [clip] * 4
    assert len(decode_video(clip)[0]) == pytest.approx(360, abs=4)


def test_max_storage_deletes_only_the_oldest_files_of_this_camera():
    os.mkdir("clips")
    names = [
        "holiday.mp4",
        "b-20270101T000000Z.mp4",
        "a-20270101T000000Z.mp4",
        "a-20270102T000000Z.jpg",
    ]
    for age, name in enumerate(names):
        Path("clips", name).write_bytes(bytes(2_000_000))
        os.utime(Path("clips", name), (age, age))
    run_detect(encode_video("a.mp4", FRAMES[:100]), "--clips", "clips", "--max-storage", "3MB")
    assert set(os.listdir("clips")) == {*names, "a-0001-0h00m02s.mp4"} - {names[2]}


@requires_posix
def test_more_sources_than_file_descriptors():
    import resource

    data = encode_video(Path("a.mp4"), [np.zeros((16, 16), np.uint8)] * 2).read_bytes()
    paths = [Path(f"{index}.mp4") for index in range(300)]
    for path in paths:
        path.write_bytes(data)
    limit = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))  # noqa: E731
    run_detect(*paths, "--events", "{name}.csv", "--jobs", 2, preexec_fn=limit)
    assert len(list(Path().glob("*.csv"))) == 300


def test_stream_whose_video_stops_is_lost_and_reconnects(monkeypatch):
    """Its audio continues."""
    monkeypatch.setattr(streams, "READ_TIMEOUT_SECONDS", 1.0)
    with av.open("a.ts", "w") as container:
        video = container.add_stream("libx264", 25, {"tune": "zerolatency"}, width=160, height=120)
        audio = container.add_stream("aac", 8000, layout="mono")
        for index in range(3000):
            if index < 20:
                container.mux(video.encode(av.VideoFrame.from_ndarray(FRAMES[index], "bgr24")))
            container.mux(audio.encode(create_tone(index / 25)))
    data = Path("a.ts").read_bytes()

    def create_chunks():
        yield data[: len(data) // 4]
        for offset in range(len(data) // 4, len(data), 188):
            yield data[offset : offset + 188]
            time.sleep(0.05)

    with serve_stream(create_chunks) as url:
        messages = otd.detect_events(url, sinks=[ClipSink("clips")])
        statuses = (message.status for message in messages if message.status)
        assert [next(statuses), next(statuses)] == ["lost", "back"]
        messages.close()
