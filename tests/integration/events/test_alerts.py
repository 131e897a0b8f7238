"""Webhooks, commands and MQTT, against real servers."""

import json
import os
import shlex
import sys
import threading
import time
from pathlib import Path

import pytest

import otd
from otd.sinks import CommandSink, MqttSink, WebhookSink, delivery
from tests.support.commands import OTD, run_detect
from tests.support.media_files import render_crossing
from tests.support.recordings import encode_video
from tests.support.services import (
    HOST,
    TIMEOUT_SECONDS,
    find_free_port,
    find_program,
    publish_rtsp,
    run_mediamtx,
    run_mosquitto,
    run_process,
    run_webhook,
    subscribe_mqtt,
    wait_until,
)

FRAMES = list(render_crossing(80)[0])


def require_program(name):
    is_missing = not (find_program(name) or os.environ.get("OTD_REQUIRE_SERVERS"))
    return pytest.mark.skipif(is_missing, reason=f"needs {name}")


def process_frames(detector, first, last):
    for index in range(first, last):
        detector.process_frame(FRAMES[index], index / 25)


def get_payloads(received, topic):
    return [payload for _, each, payload in received if each == topic]


def test_command_gets_the_message_and_its_snapshot_without_a_shell():
    script = "import json, os, sys; m = json.load(sys.stdin); e = m['event']\n"
    script += "print(m['type'], e['zone'], os.path.getsize(e['snapshot']) > 0, sys.argv[1], "
    script += "file=open('log', 'a'))"
    command = shlex.join([sys.executable, "-c", script]) + " $(id);>x"
    zone = "--zone=$(touch y)=0,0,1,1"
    run_detect(encode_video("a.mp4", FRAMES), zone, "--on-event", command, "--snapshots", "images")
    expected = [f"{name} $(touch y) True $(id);>x" for name in ("start", "end")]
    assert Path("log").read_text().splitlines() == expected
    assert sorted(os.listdir()) == ["a.mp4", "images", "log"]


def test_failing_command_is_reported(caplog, monkeypatch):
    monkeypatch.setattr(CommandSink, "max_attempts", 1)
    sink = CommandSink([sys.executable, "-c", "raise SystemExit('no network')"])
    monkeypatch.setattr(delivery, "CLOSE_TIMEOUT_SECONDS", TIMEOUT_SECONDS)
    with otd.EventDetector(sinks=[sink]) as detector:
        process_frames(detector, 0, 30)
    assert "exit status 1: no network" in caplog.text
    assert "2 messages not delivered" in caplog.text


def test_webhook_is_retried_in_order_and_its_url_is_not_logged(caplog, monkeypatch):
    monkeypatch.setattr(delivery, "MIN_RETRY_SECONDS", 0.01)
    sink = WebhookSink(f"http://me:s%40cret@{HOST}:{(port := find_free_port())}/token123")
    with otd.EventDetector(sinks=[sink]) as detector:
        process_frames(detector, 0, 80)
        wait_until(lambda: "retrying" in caplog.text)
        with run_webhook(port, statuses=[503, 429]) as received:
            requests = [received.get(timeout=TIMEOUT_SECONDS) for _ in range(2)]
    assert [message["type"] for _, message, _ in requests] == ["start", "end"]
    assert requests[0][2]["Authorization"] == "Basic bWU6c0BjcmV0"
    assert "cret" not in caplog.text
    assert "token123" not in caplog.text


def test_rejected_message_does_not_block_the_next():
    with run_webhook(port := find_free_port(), statuses=[400]) as received:
        with otd.EventDetector(sinks=[WebhookSink(f"http://{HOST}:{port}")]) as detector:
            process_frames(detector, 0, 80)
        assert received.get(timeout=TIMEOUT_SECONDS)[1]["type"] == "end"


def test_blocked_receiver_delays_nothing_and_keeps_the_newest_messages():
    class BlockedSink(delivery.DeliverySink):
        def deliver(self, payload):
            sources.append(json.loads(payload)["source"])
            unblocked.wait()

    sources, unblocked, sink = [], threading.Event(), BlockedSink("receiver")
    with otd.EventDetector(sinks=[sink]) as detector:
        process_frames(detector, 0, 1)
        for index in range(1501):
            sink.write_message(otd.Message("status", str(index), "camera"))
            wait_until(lambda: sources)
        unblocked.set()
    assert sources == ["0", *map(str, range(501, 1501))]


@require_program("mosquitto")
def test_mqtt_delivers_after_an_outage_and_announces_each_zone():
    sink = MqttSink(f"mqtt://{HOST}:{(port := find_free_port())}")
    detector = otd.EventDetector(sinks=[sink], name="yard", zones=[otd.Zone("a/#", (0, 0, 1, 1))])
    process_frames(detector, 0, 30)
    with run_mosquitto(port), subscribe_mqtt(port) as received:

        def get_entities():
            latest = {topic: data for _, topic, data in received if topic.endswith("/config")}
            return {json.loads(data)["name"]: json.loads(data) for data in latest.values() if data}

        def wait_for_payload(topic, expected):
            wait_until(lambda: b"".join(get_payloads(received, topic)[-1:]).startswith(expected))

        wait_until(lambda: len(get_entities()) == 4)
        entities = get_entities()
        for sensor, image in (("Motion", "Snapshot"), ("a/# motion", "a/# snapshot")):
            assert entities[sensor]["device_class"] == "motion"
            wait_for_payload(entities[sensor]["state_topic"], b"ON")
            wait_for_payload(entities[sensor]["availability_topic"], b"online")
            wait_for_payload(entities[image]["image_topic"], b"\xff\xd8")
        process_frames(detector, 30, 80)
        wait_for_payload(entities["a/# motion"]["state_topic"], b"OFF")
        wait_for_payload("otd/yard/events", b'{"type": "end"')
        detector.configure(zones=[])
        detector.process_frame(FRAMES[0], 4)
        wait_until(lambda: set(get_entities()) == {"Motion", "Snapshot"})
        detector.close()
        wait_for_payload("otd/yard/availability", b"offline")
    assert not detector.sinks.has_failed


@require_program("mosquitto")
@require_program("mediamtx")
def test_rtsp_camera_alerts_while_the_object_moves():
    rtsp, mqtt, http = (find_free_port() for _ in range(3))
    url, visible = f"rtsp://{HOST}:{rtsp}/door", threading.Event()
    Path("otd.toml").write_text(
        f'webhook = "http://{HOST}:{http}"\nmqtt = "mqtt://{HOST}:{mqtt}"\nsnapshots = "images"\n'
        f'[[camera]]\nname = "door"\nsource = "{url}"\n'
    )

    def get_frame():
        index = int(time.monotonic() * 25)
        return FRAMES[20 + abs(index % 38 - 19) if visible.is_set() else index % 20]

    with (
        run_mediamtx(rtsp),
        run_mosquitto(mqtt),
        run_webhook(http) as posts,
        subscribe_mqtt(mqtt) as received,
        publish_rtsp(url, (160, 120), get_frame),
    ):
        with run_process([*OTD, "detect", "--config", "otd.toml"]):
            wait_until(lambda: get_payloads(received, "otd/door/availability"))
            time.sleep(1)
            visible.set()
            _, message, _ = posts.get(timeout=TIMEOUT_SECONDS)
            assert (message["type"], message["camera"]) == ("start", "door")
            assert Path(message["event"]["snapshot"]).read_bytes().startswith(b"\xff\xd8")
            assert (
                json.loads(wait_until(lambda: get_payloads(received, "otd/door/events"))[0])
                == message
            )
        wait_until(lambda: get_payloads(received, "otd/door/availability")[-1] == b"offline")
