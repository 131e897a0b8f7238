"""Streams, pipes and signals."""

import json
import os
import signal
import subprocess
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import otd
from otd.video.urls import redact_address
from tests.support.commands import (
    OTD,
    assert_rejected,
    detect_json_events,
    get_spans,
    read_tree,
    run_otd,
)
from tests.support.media_files import cv2, render_crossing
from tests.support.network_cameras import PASSWORD, serve_camera
from tests.support.recordings import decode_video, encode_video, measure_audio, read_packets

FRAMES = list(render_crossing(100)[0])
JPEGS = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in FRAMES]
requires_posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


def encode_h264(frames):
    return [data for _, data in read_packets(encode_video("stream.h264", frames, bf="0"))]


def test_password_is_used_but_never_shown(tmp_path):
    outputs = "--events {name}.json --save-model {name}.otd --report r.html --clips c --reconnect 0"
    with serve_camera([*JPEGS[:70], JPEGS[0][:150], *JPEGS[70:]]) as host:
        url = f"http://admin:{PASSWORD}@{host}/live?psw={PASSWORD}&jwt={PASSWORD}"
        result = run_otd("detect", url, "--fps", 25, *outputs.split())
    redacted_url = redact_address(url)
    assert result.returncode == 1
    assert f"{redacted_url}: damaged; lost frame 71 " in result.stderr
    assert f"otd: {redacted_url}: connection lost after frame 101\n" in result.stderr
    (events,) = tmp_path.glob("*.json")
    assert [event["source"] for event in json.loads(events.read_text())] == [redacted_url]
    assert PASSWORD not in f"{result.stdout}{result.stderr}{read_tree(tmp_path)}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("detect {url}", "401 Unauthorized (authorization failed)); check its address and login"),
        ("detect rtsp://admin:{password}@{host}/live", "check its address and login"),
        ("detect admin:{password}@{host}/live", "no such file"),
        ("detect clip.avi --masks out {url}", "unrecognized"),
        ("detect clip.avi --history={url}", "invalid int"),
        ("detect clip.avi --masks {url}", "local file"),
        ("evaluate {url}", "local file"),
        ("{url}", "invalid choice"),
    ],
)
def test_errors_hide_the_password(arguments, cause):
    password = f"wrong\\{PASSWORD}"
    with serve_camera() as host:
        url = f"http://admin:{password}@{host}/live"
        result = run_otd(*arguments.format(url=url, password=password, host=host).split())
    assert_rejected(result, cause)
    assert PASSWORD not in result.stderr


def test_streams_that_differ_only_in_their_query_have_distinct_names():
    with serve_camera(JPEGS, JPEGS) as host:
        urls = [f"http://admin:{PASSWORD}@{host}/live?channel={n}" for n in (7, 8)]
        events = detect_json_events(*urls, "--fps", 25, "--end", 3)
    assert sorted(event["source"] for event in events) == sorted(map(redact_address, urls))
    assert events[0]["source"] != events[1]["source"]


@pytest.mark.slow
def test_motion_jpeg_uses_arrival_times():
    with serve_camera(JPEGS[10:45], period=0.1) as host:
        url = f"http://admin:{PASSWORD}@{host}/live"
        result = run_otd("detect", url, "--reconnect", 0, "--format", "json", "--clips", "c")
    (event,) = json.loads(result.stdout)
    # At 25 frames per second it would last 0.76 s.
    assert event["end"] - event["start"] == pytest.approx(1.9, abs=0.6)
    assert decode_video(event["clip"])[0][-1] > 2.5


@contextmanager
def start_detect(*arguments, hangup_handler=signal.SIG_DFL):
    """Sets SIGHUP's handler, since the child would inherit SIG_IGN if pytest runs under nohup."""

    def set_handler():
        signal.signal(signal.SIGHUP, hangup_handler)

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*OTD, "detect", *arguments], preexec_fn=set_handler, **pipes) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


@pytest.mark.slow
@requires_posix
@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_dropped_stream_reconnects_and_keeps_its_model(scheme):
    """The stream reconnects with an object in view, which a new model would learn as background."""
    if scheme == "rtsp":
        before, after = encode_h264(FRAMES[:20] * 3), encode_h264(FRAMES[20:] + FRAMES[60:] * 2)
    else:
        before, after = JPEGS[:20] * 3, JPEGS[20:] + JPEGS[60:] * 2
    # Motion JPEG is timed by arrival: sent at full speed, the object would be too brief to confirm.
    period = 1 / 40 if scheme == "http" else 0
    with serve_camera(before, None, after, period=period) as host:
        url = f"{scheme}://admin:{PASSWORD}@{host}/live"
        with start_detect(url, "--format=csv", "--clips=c", "--padding=0.4") as process:
            _, row = process.stdout.readline(), process.stdout.readline().split(",")
            process.terminate()
            log_lines = process.stderr.read().splitlines()
    assert log_lines[0].endswith("; reconnecting")
    assert "reconnected at " in log_lines[1]
    assert (int(row[3]), int(row[4]), int(row[6])) == (61, 80, pytest.approx(10, abs=4))
    assert float(row[1]) >= 1.5
    (clip,) = Path("c").iterdir()
    assert len(decode_video(clip)[0]) >= 30
    if scheme == "rtsp":
        assert float(row[2]) - float(row[1]) == pytest.approx(0.76)
        assert measure_audio(clip)[0] == pytest.approx(1.2, abs=0.1)


def test_file_on_a_server_ends(tmp_path):
    encode_video("a.mkv", FRAMES)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            events = detect_json_events(f"http://127.0.0.1:{server.server_port}/a.mkv")
        finally:
            server.shutdown()
    assert (get_spans(events), events[0]["start"]) == ([(21, 40)], 0.8)


@pytest.mark.slow
@requires_posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("source", ["pipe", "stream"])
def test_signal_stops_a_stalled_source_and_finalizes_outputs(source, name):
    outputs = "--masks m.mkv --overlay o.mp4 --background b.png --save-model m.otd --clips c "
    outputs += "--report r.html --tracks t.csv --format json --padding 0.2"
    video = encode_video(Path("a.ts"), FRAMES).read_bytes()
    os.mkfifo("pipe")
    with (
        serve_camera(encode_h264(FRAMES * 2)[:120], stalls=True) as host,
        open("pipe", "r+b", 0) as pipe,
    ):
        address = "pipe" if source == "pipe" else f"rtsp://admin:{PASSWORD}@{host}/live"
        with start_detect(address, *outputs.split()) as process:
            if source == "pipe":
                pipe.write(video)
            printed = process.stdout.readline() + process.stdout.read(1)  # an event has ended
            time.sleep(0.3)
            process.send_signal(number := getattr(signal, name))
            assert process.wait(30) == 128 + number
            printed, summary = printed + process.stdout.read(), process.stderr.read()
    assert summary.startswith("stopped after ")
    assert (
        len(decode_video("m.mkv")[0])
        == len(decode_video("o.mp4")[0])
        == int(summary.split()[2])
        > 60
    )
    (event,) = json.loads(printed)
    assert len(decode_video(event["clip"])[0]) >= 30
    assert "1 motion event" in Path("r.html").read_text("utf-8")
    assert len(Path("t.csv").read_text().splitlines()) == 21
    assert Path("b.png").exists()
    assert not otd.BackgroundSubtractorOTD.load("m.otd").empty()


@requires_posix
def test_signal_interrupts_opening_a_pipe():
    os.mkfifo("pipe")
    with start_detect("pipe", "absent.mp4", "--overlay", "{name}.avi") as process:
        assert "no such file" in process.stderr.readline()
        process.terminate()
        assert process.wait(30) == 128 + signal.SIGTERM
    assert os.listdir() == ["pipe"]


@requires_posix
def test_ignored_sighup_stays_ignored():
    os.mkfifo("pipe")
    arguments = "pipe", "absent.mp4", "--overlay", "{name}.avi"
    with start_detect(*arguments, hangup_handler=signal.SIG_IGN) as process:
        assert "no such file" in process.stderr.readline()
        process.send_signal(signal.SIGHUP)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        process.terminate()
        assert process.wait(30) == 128 + signal.SIGTERM
