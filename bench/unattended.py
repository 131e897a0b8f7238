"""Alert latency, recovery from SIGKILL, and resource use of `otd detect` on a live source.

Needs Mosquitto and MediaMTX on the PATH.
"""

from __future__ import annotations

import csv
import io
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from itertools import count
from pathlib import Path
from statistics import median

import av
import psutil

import otd
from bench.common.tables import Rows, create_parser, print_machine, print_table
from otd.evaluation.scenes import Camera
from tests.support import services
from tests.support.services import HOST, find_free_port, run_process, wait_until

DETECT = (sys.executable, "-m", "otd", "detect")
FPS, LOOP_SECONDS, SMALL_SIZE = 25, 60, (96, 64)
FILE_OUTPUTS = (
    *("--clips=clips", "--snapshots=snapshots", "--events=events.csv", "--tracks=tracks.csv"),
    *("--report=report.html", "--overlay=overlay.mp4", "--masks=masks.mkv", "--model=model.otd"),
    "--background=background.png",
)


def get_receiver_options(http_port: int, mqtt_port: int) -> tuple[str, str]:
    return f"--webhook=http://{HOST}:{http_port}", f"--mqtt=mqtt://{HOST}:{mqtt_port}"


def measure_latency(options: Namespace) -> Rows:
    """From an object's first frame, before it is encoded for 25 fps RTSP, to the start message"""
    camera, (rtsp, mqtt, http) = Camera((640, 360), side=60), (find_free_port() for _ in range(3))
    empty = [camera.render_empty() for _ in range(FPS)]
    visit = [camera.render_square(40 + 12 * step) for step in range(FPS // 2)]
    url, frame_indexes, appearances, pending = f"rtsp://{HOST}:{rtsp}/camera", count(), [], []

    def get_frame() -> object:
        if len(pending) == len(visit):
            appearances.append(time.monotonic())
        return pending.pop(0) if pending else empty[next(frame_indexes) % FPS]

    with (
        services.run_mediamtx(rtsp),
        services.run_mosquitto(mqtt),
        services.run_webhook(http) as posts,
        services.subscribe_mqtt(mqtt) as received,
        services.publish_rtsp(url, (640, 360), get_frame),
        run_process([*DETECT, url, *get_receiver_options(http, mqtt), *FILE_OUTPUTS[:3]]),
    ):
        wait_until(lambda: received)
        time.sleep(3)
        for _ in range(options.events):
            pending.extend(visit)
            time.sleep(2.5)
    messages = {
        "Webhook": [(arrival, message) for arrival, message, _ in posts.queue],
        "MQTT": [(t, json.loads(data)) for t, topic, data in received if topic.endswith("/events")],
    }
    yield ["Receiver", "Events", "Median latency, s", "Maximum latency, s"]
    for name, arrivals in messages.items():
        starts = [arrival for arrival, message in arrivals if message["type"] == "start"]
        latencies = [end - start for start, end in zip(appearances, starts, strict=True)]
        yield [name, str(len(latencies)), f"{median(latencies):.3f}", f"{max(latencies):.3f}"]


def generate_stream(seconds: float, visit_count: int) -> Iterator[bytes]:
    """MPEG-TS in chunks of a second: one encoded loop, repeated with continuous timestamps."""
    camera, period = Camera(SMALL_SIZE, side=16), LOOP_SECONDS * FPS // visit_count
    empty, settings = (
        [camera.render_empty() for _ in range(FPS)],
        {"g": "25", "preset": "ultrafast"},
    )
    with av.open(buffer := io.BytesIO(), "w", "mpegts") as container:
        stream = container.add_stream("libx264", FPS, settings, width=96, height=64)
        packets = []
        for index in range(LOOP_SECONDS * FPS):
            step = index % period - 50
            image = camera.render_square(2 * step) if 0 <= step < 40 else empty[index % FPS]
            packets += stream.encode(av.VideoFrame.from_ndarray(image, "bgr24"))
        packets += stream.encode(None)
        for index in range(round(seconds * FPS)):
            packet = av.Packet(bytes(original := packets[index % len(packets)]))
            packet.stream, packet.time_base = stream, Fraction(1, FPS)
            packet.pts = packet.dts = index
            packet.is_keyframe = original.is_keyframe
            container.mux(packet)
            if index % FPS == 0:
                yield buffer.getvalue()
                buffer.seek(0)
                buffer.truncate()


def count_decoded_frames(path: Path) -> int:
    """0 if it does not play to its end."""
    try:
        with av.open(str(path)) as container:
            return sum(1 for _ in container.decode(video=0))
    except av.FFmpegError:
        return 0


def measure_recovery(options: Namespace) -> Rows:
    """SIGKILL at random times, each followed by the same command"""
    chunks, rng = list(generate_stream(600, 6)), random.Random(0)

    def send_chunks() -> Iterator[bytes]:
        connections.append(time.monotonic())
        for chunk in chunks:
            yield chunk
            time.sleep(0.025)

    connections: list[float] = []
    with services.serve_stream(send_chunks) as url:
        command = [*DETECT, url, *FILE_OUTPUTS]
        subprocess.run([*command, "--end=5"], check=True, stderr=subprocess.DEVNULL)
        for index in range(options.kills):
            connections.clear()
            with run_process(command, stderr=subprocess.DEVNULL) as process:
                wait_until(lambda: connections)
                # One run in ten is killed at about the time of the first periodic save.
                time.sleep(rng.uniform(5, 5.6) if index % 10 == 9 else rng.uniform(0.1, 1.5))
                assert process.poll() is None, "the run ended before it was killed"
            otd.BackgroundSubtractorOTD.load("model.otd")
        subprocess.run([*command, "--end=5"], check=True, stderr=subprocess.DEVNULL)
    clips = list(Path("clips").glob("[!.]*"))
    tables = [Path(name).read_text().splitlines() for name in ("events.csv", "tracks.csv")]
    rows = [row for table in tables for row in csv.DictReader(table, strict=True)]
    yield ["Check", "Count", "Failures"]
    yield ["Model loads after a kill", str(options.kills), "0"]  # a failure has raised
    yield ["Clips play", str(len(clips)), str(sum(not count_decoded_frames(c) for c in clips))]
    yield ["Rows parse", str(len(rows)), str(sum(None in (*r, *r.values()) for r in rows))]
    named = [row["clip"] for row in rows if "clip" in row]
    yield [
        "Events have their clip",
        str(len(named)),
        str(sum(not os.path.isfile(c) for c in named)),
    ]
    yield ["Hidden files left", "", str(len(list(Path().rglob(".*"))))]


def measure_resources(options: Namespace) -> Rows:
    """Every output on, faster than real time, with the receivers down in the middle half"""
    seconds, http, mqtt = 3600 * options.hours, find_free_port(), find_free_port()
    command = [
        *FILE_OUTPUTS,
        *get_receiver_options(http, mqtt),
        "--on-event=true",
        "--max-storage=2MB",
    ]

    def get_stream_seconds() -> float:
        assert process.poll() is None, "the run has ended"
        lines = Path("events.csv").read_text().splitlines() if os.path.exists("events.csv") else []
        return max(
            (float(row["end"]) for row in csv.DictReader(lines[:1] + lines[1:][-1:])), default=0
        )

    yield ["Stream time, h", "Receivers", "Resident memory, MB", "Open files", "Threads"]
    with (
        services.serve_stream(lambda: generate_stream(seconds + 2 * LOOP_SECONDS, 1)) as url,
        ExitStack() as receivers,
        run_process([*DETECT, url, *command]) as process,
    ):
        usage = psutil.Process(process.pid)
        for step in range(8):
            if step in (0, 6):
                receivers.enter_context(services.run_mosquitto(mqtt))
                receivers.enter_context(services.run_webhook(http))
            elif step == 2:
                receivers.close()
            samples = []
            while not samples or get_stream_seconds() < seconds * (step + 1) / 8:
                samples.append(
                    (usage.memory_info().rss / 1e6, usage.num_fds(), usage.num_threads())
                )
                time.sleep(0.2)
            peaks = (f"{max(column):.0f}" for column in zip(*samples, strict=True))
            yield [f"{options.hours * (step + 1) / 8:g}", "down" if 2 <= step < 6 else "up", *peaks]


PARTS = {"latency": measure_latency, "kills": measure_recovery, "soak": measure_resources}


def main() -> None:
    parser = create_parser(__doc__, PARTS)
    parser.add_argument("--events", type=int, default=20, help="whose latency is measured (20)")
    parser.add_argument("--kills", type=int, default=50, help="(50)")
    parser.add_argument("--hours", type=float, default=6, help="of stream in the soak (6)")
    options = parser.parse_args()
    print_machine()
    for part in options.parts or PARTS:
        with tempfile.TemporaryDirectory() as directory:
            os.chdir(directory)
            print_table(str(PARTS[part].__doc__), PARTS[part](options))


if __name__ == "__main__":
    main()
