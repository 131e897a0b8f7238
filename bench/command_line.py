"""The speed of `otd detect`: whole processes, on all cores, by the wall clock.

DATA holds videos in clips/. DVR-Scan's environment and the long videos are made once, in build/.
"""

from __future__ import annotations

import compileall
import json
import subprocess
import sys
import tempfile
import venv
from argparse import Namespace
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from statistics import median
from time import perf_counter

import av
import cv2
import numpy as np

from bench.common.tables import ROOT, Rows, create_parser, print_machine, print_table
from otd.video import Image, read_bgr_frames

CACHE_DIRECTORY = ROOT / "build/command-line"
DVR_SCAN = "dvr-scan-headless==1.8.2.1"
OTD = (sys.executable, "-m", "otd", "detect")
DECODE_LOOP = "import sys, cv2\nc = cv2.VideoCapture(sys.argv[1])\nwhile c.read()[0]: pass"
FPS, LOOP_SECONDS = 25, 30
# In each loop of the generated video: when a figure appears and leaves, its height, its speed.
VISITS = ((4, 8, 400, 12), (14, 15, 160, 40), (21, 26, 90, 4))
OUTPUTS = (
    *("--tracks t.csv", "--clips c", "--report r.html", "--masks m.mkv", "--masks m"),
    *("--overlay o.mp4", "--two-pass", "--every 2 --downscale 2"),
)

Span = tuple[float, float]


def time_commands(repeats: int, *commands: Sequence[object]) -> list[tuple[float, str]]:
    """Each command's median seconds, and what it printed. They alternate, in an empty directory."""

    def run_command(command: Sequence[object]) -> tuple[float, str]:
        with tempfile.TemporaryDirectory() as directory:
            start_time = perf_counter()
            run = subprocess.run(
                list(map(str, command)), cwd=directory, capture_output=True, text=True
            )
            seconds = perf_counter() - start_time
        if run.returncode:
            sys.exit(run.stderr)
        return seconds, run.stdout

    rounds = [[run_command(command) for command in commands] for _ in range(repeats)]
    return [(median(s for s, _ in runs), runs[0][1]) for runs in zip(*rounds, strict=True)]


def measure_decoding(options: Namespace) -> Rows:
    """Events only, against a loop that only reads with cv2.VideoCapture"""
    yield ["Clip", "otd detect, s", "cv2.VideoCapture alone, s", "otd detect / cv2.VideoCapture"]
    for clip in options.clips:
        commands = (*OTD, clip), (sys.executable, "-c", DECODE_LOOP, clip)
        (otd_seconds, _), (decode_seconds, _) = time_commands(options.repeats or 7, *commands)
        yield [
            clip.stem,
            f"{otd_seconds:.2f}",
            f"{decode_seconds:.2f}",
            f"{otd_seconds / decode_seconds:.2f}",
        ]


def measure_scanning(options: Namespace) -> Rows:
    """--every 2 --downscale 2 on 1080p, against DVR-Scan with -fs 1 -df 2"""
    if not (dvr_scan := CACHE_DIRECTORY / "dvr-scan/bin/dvr-scan").exists():
        venv.create(CACHE_DIRECTORY / "dvr-scan", with_pip=True)
        subprocess.run([dvr_scan.with_name("pip"), "install", "-q", DVR_SCAN], check=True)
    clip_1080p = next(
        clip for clip in options.clips if len(next(read_bgr_frames(str(clip)))) == 1080
    )
    loops = round(60 * options.minutes / LOOP_SECONDS)
    visits = [
        (LOOP_SECONDS * n + a, LOOP_SECONDS * n + b) for n in range(loops) for a, b, *_ in VISITS
    ]
    videos = {
        "Visits, with B-frames": (encode_visits(clip_1080p, b_frames=3), visits),
        "Visits, without B-frames": (encode_visits(clip_1080p, b_frames=0), visits),
        f"{clip_1080p.stem}, looped": (clip_1080p, []),
    }
    yield [
        "Video",
        "otd, s",
        "DVR-Scan, s",
        "Speed-up over DVR-Scan",
        "otd: events missed, false",
        "DVR-Scan: events missed, false",
    ]
    for name, (loop, truth) in videos.items():
        video = loop_clip(loop, 60 * options.minutes)
        (otd_seconds, events), (dvr_scan_seconds, timestamps) = time_commands(
            options.repeats or 1,
            (*OTD, video, "--every", 2, "--downscale", 2, "--format", "json"),
            (dvr_scan, "-i", video, "-so", "-q", "-fs", 1, "-df", 2),
        )
        time_fields = (
            map(float, timestamp.split(":")) for timestamp in timestamps.replace(",", " ").split()
        )
        times = [3600 * hours + 60 * minutes + seconds for hours, minutes, seconds in time_fields]
        otd_spans = [(event["start"], event["end"]) for event in json.loads(events)]
        dvr_scan_spans = list(zip(times[::2], times[1::2], strict=True))
        errors = [
            format_event_errors(spans, truth) if truth else ""
            for spans in (otd_spans, dvr_scan_spans)
        ]
        yield [
            name,
            f"{otd_seconds:.1f}",
            f"{dvr_scan_seconds:.1f}",
            f"{dvr_scan_seconds / otd_seconds:.2f}",
            *errors,
        ]


def format_event_errors(found: list[Span], truth: list[Span]) -> str:
    def count_unmatched(spans: list[Span], other_spans: list[Span]) -> int:
        return sum(not any(a <= d and c <= b for c, d in other_spans) for a, b in spans)

    return f"{count_unmatched(truth, found)} of {len(truth)}, {count_unmatched(found, truth)}"


def encode_visits(source: Path, b_frames: int) -> Path:
    """One loop of H.264, with a key frame every two seconds."""
    if not (path := CACHE_DIRECTORY / f"visits-{b_frames}.mp4").exists():
        with av.open(str(partial_path := CACHE_DIRECTORY / "partial.mp4"), "w") as container:
            settings = {"preset": "veryfast", "crf": "23", "g": str(2 * FPS), "bf": str(b_frames)}
            stream = container.add_stream("libx264", FPS, settings, width=1920, height=1080)
            for image in render_visits(source):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
            container.mux(stream.encode(None))
        partial_path.replace(path)
    return path


def render_visits(source: Path) -> Iterator[Image]:
    """A clip's median, with sensor noise, across which pieces of the clip move."""
    samples = list(islice(read_bgr_frames(str(source)), 0, 180, 20))
    background, rng = np.median(samples, axis=0), np.random.default_rng(0)
    noisy = [
        cv2.convertScaleAbs(background + rng.normal(0, 2, background.shape)) for _ in range(FPS)
    ]
    for number in range(LOOP_SECONDS * FPS):
        image = noisy[number % FPS].copy()
        for start, end, height, speed in VISITS:
            if start * FPS <= number < end * FPS:
                left, width = 100 + speed * (number - start * FPS), height // 3
                figure = cv2.resize(255 - samples[0][400:1000, 900:1100], (width, height))
                image[600 : 600 + height, left : left + width] = figure
        yield image


def loop_clip(clip: Path, seconds: float) -> Path:
    """Repeats `clip` for `seconds`, by stream copy."""
    if not (path := CACHE_DIRECTORY / f"{clip.stem}-{seconds:g}s.mp4").exists():
        with av.open(str(partial_path := CACHE_DIRECTORY / "partial.mp4"), "w") as output:
            stream, offset = None, 0
            while not stream or offset * stream.time_base < seconds:
                with av.open(str(clip)) as container:
                    video = container.streams.video[0]
                    stream = stream or output.add_stream_from_template(video)
                    for packet in filter(lambda packet: packet.size, container.demux(video)):
                        packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                        packet.stream = stream
                        output.mux(packet)
                    offset += video.duration
        partial_path.replace(path)
    return path


def measure_outputs(options: Namespace) -> Rows:
    """The time with each option, against that of events alone"""
    columns = []
    for clip in options.clips:
        commands = [(*OTD, clip, *option.split()) for option in ("", *OUTPUTS)]
        baseline, *others = (
            seconds for seconds, _ in time_commands(options.repeats or 3, *commands)
        )
        columns.append([f"{seconds / baseline:.2f}" for seconds in others])
    yield ["Time relative to events alone", *(clip.stem for clip in options.clips)]
    yield from ([f"`{option}`", *row] for option, *row in zip(OUTPUTS, *columns, strict=True))


PARTS = {"decoding": measure_decoding, "scanning": measure_scanning, "outputs": measure_outputs}


def main() -> None:
    parser = create_parser(__doc__, PARTS)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--repeats", type=int, help="runs of each command (7, 1 and 3, by part)")
    parser.add_argument("--minutes", type=float, default=5, help="of each long video (5)")
    options = parser.parse_args()
    options.clips = sorted(options.data.resolve().glob("clips/*.mp4"))
    if not options.clips:
        sys.exit(f"{options.data} has no videos in clips/")
    CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    compileall.compile_dir(ROOT / "otd", quiet=1)  # as an installed package is
    print_machine()
    for part in options.parts or PARTS:
        print_table(str(PARTS[part].__doc__), PARTS[part](options))


if __name__ == "__main__":
    main()
