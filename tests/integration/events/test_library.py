"""detect_events, EventDetector and the sink protocol."""

import json
import threading
from datetime import datetime, timezone
from pathlib import Path

import numpy as np
import pytest

import otd
from otd.sinks import ClipSink, EventLogSink, ModelSink, ReportSink, background_tasks
from tests.support.commands import detect_json_events
from tests.support.media_files import cv2, render_crossing
from tests.support.recordings import encode_video
from tests.support.services import wait_until

FRAMES = list(render_crossing(80)[0])


def process_frames(detector, frames):
    return [m for i, frame in enumerate(frames) for m in detector.process_frame(frame, i / 25)]


def test_detect_events_agrees_with_the_command():
    zones, lines = [otd.Zone("left", (0, 0, 0.5, 1))], [otd.Line("gate", (60, 0), (60, 119))]
    messages = list(
        otd.detect_events(encode_video(Path("a.mp4"), FRAMES), zones=zones, lines=lines)
    )
    assert [(m.type, m.event.zone or m.event.line) for m in messages] == [
        *(("start", "left"), ("start", "gate"), ("end", "gate"), ("end", "left"))
    ]
    rows = [{"source": m.source, **m.event.to_dict()} for m in messages if m.type == "end"]
    assert rows == detect_json_events("a.mp4", "--zone=left=0,0,0.5,1", "--line=gate=60,0,60,119")
    assert cv2.imdecode(np.frombuffer(messages[0].snapshot, np.uint8), 1).shape == (120, 160, 3)


@pytest.mark.parametrize("pixel_format", [None, "I420", "BGRA"])
def test_start_is_returned_during_the_event_from_a_reused_buffer(pixel_format):
    code = {None: None, "I420": cv2.COLOR_BGR2YUV_I420, "BGRA": cv2.COLOR_BGR2BGRA}[pixel_format]
    frames = [cv2.cvtColor(frame, code) if code is not None else frame for frame in FRAMES[:30]]
    detector = otd.EventDetector(pixel_format="I420" if pixel_format == "I420" else None)
    buffer, messages = np.empty_like(frames[0]), []
    for index, frame in enumerate(frames):
        buffer[:] = frame
        messages += detector.process_frame(buffer, index / 25)
    buffer[:] = 0
    (start,) = messages
    assert (start.type, start.event.first_frame, start.event.start) == ("start", 21, 0.8)
    assert abs((datetime.now(timezone.utc) - start.event.start_time).total_seconds()) < 60
    assert cv2.imdecode(np.frombuffer(start.snapshot, np.uint8), 1).mean() > 50
    (end,) = detector.close()
    assert (end.event.id, end.event.last_frame) == (start.event.id, 30)
    assert (end.event.end_time - end.event.start_time).total_seconds() == pytest.approx(0.36)


def test_covered_or_lost_camera_is_a_status_message():
    detector = otd.EventDetector()
    frames = FRAMES[:20] * 2 + [np.zeros_like(FRAMES[0])] * 35 + FRAMES[:20] * 3
    messages = process_frames(detector, frames) + detector.report_lost()
    messages += detector.process_frame(FRAMES[0], 10)
    assert [m.status for m in messages if m.status] == ["covered", "back", "lost", "back"]


def test_failing_sink_does_not_stop_the_others(caplog):
    class FailingSink(otd.Sink):
        def write_message(self, message):
            raise RuntimeError("a bug in a user's sink")

    class MaskSink(otd.Sink):
        needs_mask, foreground_count = True, 0

        def write_frame(self, result):
            self.foreground_count += np.count_nonzero(result.mask)

    sinks = [FailingSink(), masks := MaskSink(), EventLogSink("e.jsonl")]
    with otd.EventDetector(sinks=sinks) as detector:
        process_frames(detector, FRAMES)
    lines = Path("e.jsonl").read_text().splitlines()
    assert [json.loads(line)["type"] for line in lines] == ["start", "end"]
    assert masks.foreground_count > 5000
    assert caplog.messages == ["FailingSink failed"]


def test_leaving_the_loop_closes_the_sinks_and_the_reader():
    thread_count = threading.active_count()
    messages = otd.detect_events(encode_video("a.mp4", FRAMES), sinks=[ClipSink("clips")])
    clip = next(messages).event.clip
    messages.close()
    assert list(Path("clips").iterdir()) == [clip]
    assert threading.active_count() <= thread_count + 1  # the reader may be finishing its packet


def test_settings_and_regions_change_while_running():
    detector = otd.EventDetector(var_threshold=30, hold=2)
    process_frames(detector, FRAMES[:20])
    subtractor = detector.result.model.subtractor
    assert (subtractor.getVarThreshold(), subtractor.getHoldFrames()) == (30, 50)
    detector.configure(var_threshold=None, hold=4, roi=[(0, 0, 1, 0.3)])
    assert not [m for i in range(20, 40) for m in detector.process_frame(FRAMES[i], i / 25)]
    assert (subtractor.getVarThreshold(), subtractor.getHoldFrames()) == (16, 100)
    with pytest.raises(ValueError, match="rank cannot change"):
        detector.configure(rank=2)


def test_model_and_report_are_saved_before_closing(monkeypatch):
    monkeypatch.setattr(background_tasks, "FIRST_SAVE_SECONDS", 1e-9)
    with otd.EventDetector(sinks=[ModelSink("m.otd"), ReportSink("r.html")]) as detector:
        process_frames(detector, FRAMES[:3])
        wait_until(lambda: Path("m.otd").exists() and Path("r.html").exists())
        assert not otd.BackgroundSubtractorOTD.load("m.otd").empty()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: otd.EventDetector(gap=-1), "gap must be"),
        (lambda: otd.EventDetector(zone=[]), "zone"),
        (lambda: otd.EventDetector(zones=[(0, 0, 1, 1)]), "list of otd.Zone"),
        (lambda: otd.EventDetector().process_frame(None), "NumPy array"),
        (lambda: otd.EventDetector(pixel_format="I420").process_frame(FRAMES[0]), "shape"),
        (lambda: otd.Zone("a", [(0, 0), (1, 1)]), "three corners"),
        (lambda: otd.detect_events("a.mp4", every=0), "every=0"),
    ],
)
def test_invalid_arguments_name_the_cause(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call()
