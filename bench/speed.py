"""Time and memory of otd through Python, as ratios in one run, on one thread unless stated.

These rows complement headline.py. DATA holds videos in clips/; the default is a generated street.

    python -m bench.speed DATA --rows sizes/480p-BGR "objects/*" memory
"""

from __future__ import annotations

import multiprocessing
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import psutil

import otd
from bench.common.frame_formats import FORMATS, YUV_FORMATS, get_format_options
from bench.common.tables import print_machine, print_table
from bench.common.timing import SIZES, Call, Run, Timer, create_apply_run, create_subtractor
from otd.evaluation.scenes import paste
from otd.evaluation.scenes.images import render_view
from otd.video import Image

HEADLINE_SIZES = ("576p", "720p", "1080p")  # headline.py times these as BGR
LAYOUTS = ("BGRA", "uint16, full range", "cropped view", "reversed channels")
# For a time and a frame's width: roll in degrees, zoom, and pixels right and down.
MOVES: dict[str, Callable[[int, int], tuple[float, ...]]] = {
    "pan": lambda time, width: (0, 1.5, width * time / 700, 0),
    "zoom": lambda time, _: (0, 1.003**time, 0, 0),
    "hand-held": lambda t, width: (np.sin(t / 7), 1.1, *(width / 80 * np.sin([t / 5, t / 3]))),
}


class Row(NamedTuple):
    """`measure` returns the values of otd and of `baseline`."""

    name: str
    baseline: str
    measure: Callable[[], list[float]]

    def format_cells(self) -> list[str]:
        value, baseline_value = self.measure()
        cells = f"{value:.3g}", f"{baseline_value:.3g}", f"{baseline_value / value:.3g}"
        return [self.name, self.baseline, *cells]


Rows = Iterator[Row]


def convert_frames(frames: list[Image], frame_format: str) -> list[Image]:
    return list(map(FORMATS[frame_format], frames))


def compare_with_peer(timer: Timer, frames: list[Image], peer: str = "MOG2") -> list[float]:
    return timer.measure_means(create_apply_run(frames), create_apply_run(frames, peer))


def compare_on_clip(
    timer: Timer, size: str, frame_format: str = "BGR", peer: str = "MOG2"
) -> list[float]:
    return compare_with_peer(timer, convert_frames(timer.read_frames(size), frame_format), peer)


def create_configured_call(method: str, argument: object) -> Call:
    subtractor = create_subtractor()
    getattr(subtractor, method)(argument)
    return subtractor.apply


def create_trained_subtractor(frames: list[Image], method: str = "otd") -> Any:
    subtractor = create_subtractor(method)
    for frame in frames:
        subtractor.apply(frame)
    return subtractor


def generate_size_rows(timer: Timer) -> Rows:
    """Milliseconds per frame, by size"""
    for size in SIZES:
        for frame_format in ("grey",) if size in HEADLINE_SIZES else ("BGR", "grey"):
            yield Row(
                f"{size}-{frame_format}",
                "MOG2",
                partial(compare_on_clip, timer, size, frame_format),
            )
    for peer in ("KNN", "CNT"):
        yield Row(f"720p-{peer}", peer, partial(compare_on_clip, timer, "720p", peer=peer))


def generate_format_rows(timer: Timer) -> Rows:
    """Milliseconds per 720p frame, in other types and layouts"""

    def time_yuv(frame_format: str) -> list[float]:
        frames = timer.read_frames("720p")
        return timer.measure_means(
            create_apply_run(
                convert_frames(frames, frame_format), **get_format_options(frame_format)
            ),
            create_apply_run(frames),
        )

    for frame_format in LAYOUTS:
        name = frame_format.split(",")[0].replace(" ", "-")
        yield Row(name, "MOG2", partial(compare_on_clip, timer, "720p", frame_format))
    for frame_format in YUV_FORMATS:
        yield Row(frame_format, "otd on BGR", partial(time_yuv, frame_format))


def generate_machine_rows(timer: Timer) -> Rows:
    """Milliseconds per frame by instruction set and threads, at 720p unless stated"""

    def time_instruction_set(name: str) -> list[float]:
        frames = timer.read_frames("720p")
        run = partial(create_configured_call, "setInstructionSet", name), frames
        return timer.measure_means(run, create_apply_run(frames, "MOG2"))

    def time_threads(size: str) -> list[float]:
        frames = timer.read_frames(size)
        return timer.measure_means(create_apply_run(frames, threads=2), create_apply_run(frames))

    def time_all_cores() -> list[float]:
        frames = timer.read_frames("1080p")
        cv2.setNumThreads(-1)
        means = timer.measure_means(
            create_apply_run(frames, threads=0), create_apply_run(frames, "MOG2")
        )
        cv2.setNumThreads(1)
        return means

    for name in otd.instruction_sets()[1:]:
        if name != "sse4.1":
            yield Row(name, "MOG2", partial(time_instruction_set, name))
    yield Row("4K-two-threads", "one thread", partial(time_threads, "4K"))
    yield Row("1080p-default-threads", "MOG2 on all cores", time_all_cores)


def generate_motion_rows(timer: Timer) -> Rows:
    """Milliseconds per frame while the camera moves"""

    def measure(size: str, move: str) -> list[float]:
        frames, (width, _) = timer.read_frames(size), SIZES[size]
        poses = (MOVES[move](time, width) for time in range(len(frames)))
        views = [render_view(f, SIZES[size], *pose) for f, pose in zip(frames, poses, strict=True)]
        return compare_with_peer(timer, views)

    for size in ("480p", "720p", "1080p"):
        for move in MOVES:
            yield Row(f"{size}-{move}", "MOG2", partial(measure, size, move))


def create_detect_run(frames: list[Image], **options: Any) -> Run:
    return lambda: create_subtractor(**options).detect, frames


def generate_detect_rows(timer: Timer) -> Rows:
    """Milliseconds per frame of detect, and of apply in a region of interest"""

    def time_detect(size: str) -> list[float]:
        frames = timer.read_frames(size)
        return timer.measure_means(create_detect_run(frames), create_apply_run(frames))

    def time_roi(side: int) -> list[float]:
        frames, roi = timer.read_frames("720p"), np.zeros((720, 1280), np.uint8)
        roi[-side:, 500 : 500 + side] = 1
        return timer.measure_means(
            (partial(create_configured_call, "setROI", roi), frames), create_apply_run(frames)
        )

    for size in ("320x240", "720p", "1080p"):
        yield Row(f"detect-{size}", "apply", partial(time_detect, size))
    for side in (200, 600):
        yield Row(f"roi-{side}x{side}", "all of 720p", partial(time_roi, side))


def generate_call_rows(timer: Timer) -> Rows:
    """Milliseconds of the other calls; train's are per frame"""

    def create_repeated_run(call: Callable[[], object]) -> Run:
        return lambda: lambda _: call(), [None] * 4

    def time_background(size: str) -> list[float]:
        """Each call follows an apply, so that no result can be cached."""
        frames, means = timer.read_frames(size)[:40], []
        for subtractor in map(create_subtractor, ("otd", "MOG2")):
            times = []
            for frame in frames:
                subtractor.apply(frame)
                times.append(timer.measure_milliseconds(subtractor.getBackgroundImage))
            means.append(np.median(times))
        return means

    def time_train(size: str) -> list[float]:
        frames = timer.read_frames(size)
        total, per_frame = timer.measure_means(
            create_repeated_run(lambda: create_subtractor().train(frames)), create_apply_run(frames)
        )
        return [total / len(frames), per_frame]

    def time_file(method: str, size: str) -> list[float]:
        frames = timer.read_frames(size)
        subtractor = create_trained_subtractor(frames)
        with tempfile.TemporaryDirectory() as directory:
            subtractor.save(path := Path(directory, "model.otd"))
            call = getattr(subtractor, method)
            return timer.measure_means(
                create_repeated_run(partial(call, path)), create_apply_run(frames)
            )

    for size in ("320x240", "720p", "4K"):
        yield Row(f"getBackgroundImage-{size}", "MOG2's", partial(time_background, size))
        for name, measure in (
            ("train", time_train),
            ("save", partial(time_file, "save")),
            ("load", partial(time_file, "load")),
        ):
            yield Row(f"{name}-{size}", "apply", partial(measure, size))


def generate_scaling_rows(timer: Timer) -> Rows:
    """Milliseconds per frame at 10 times the pixels or objects, against 10 times the base case"""

    def render_squares(image: Image, count: int) -> list[Image]:
        """`count` squares appear on a grid over a static image, and move right."""
        side = int(np.ceil(np.sqrt(count)))
        positions = [(i % side * 1800 // side, i // side * 1040 // side) for i in range(count)]
        frames = [image.copy() for _ in range(40)]
        for step, frame in enumerate(frames[10:]):
            for x, y in positions:
                paste(frame, np.full((12, 12, 3), (255, 0, 255), np.uint8), x + 2 * step, y)
        return frames

    def time_scaling(
        run: Callable[[list[Image]], Run], jobs: Callable[[], list[list[Image]]]
    ) -> list[float]:
        large, base = timer.measure_means(*map(run, jobs()))
        return [large, 10 * base]

    def read_sized_clips() -> list[list[Image]]:
        return [timer.read_frames(size, timer.length // 4) for size in ((4048, 2276), "720p")]

    def render_crowded_clips() -> list[list[Image]]:
        return [render_squares(timer.read_frames("1080p", 1)[0], count) for count in (1000, 100)]

    for name, run in (("apply", create_apply_run), ("detect", create_detect_run)):
        yield Row(f"{name}-pixels", "10 x 720p", partial(time_scaling, run, read_sized_clips))
        yield Row(
            f"{name}-objects", "10 x 100 objects", partial(time_scaling, run, render_crowded_clips)
        )


def measure_resident_growth(method: str, frames: list[Image]) -> int:
    """Bytes that a fresh process gains from one model, once the libraries are paged in."""
    cv2.setNumThreads(1)
    mask, process = np.ones(frames[0].shape[:2], np.uint8), psutil.Process()
    create_trained_subtractor([frame[:64, :64] for frame in frames], method)
    before = process.memory_info().rss
    subtractor = create_subtractor(method)
    for frame in frames * 20:
        subtractor.apply(frame, mask)
    return process.memory_info().rss - before


def generate_memory_rows(timer: Timer) -> Rows:
    """Bytes per pixel of BGR"""

    def measure_resident(size: str) -> list[float]:
        frames = timer.read_frames(size, 3)
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            totals = [
                pool.apply(measure_resident_growth, (method, frames)) for method in ("otd", "MOG2")
            ]
        return [total / np.prod(SIZES[size]) for total in totals]

    def measure_allocated(size: str, move: str | None = None) -> list[float]:
        frames = timer.read_frames(size)
        if move:
            frames = [
                render_view(f, SIZES[size], *MOVES[move](t, f.shape[1]))
                for t, f in enumerate(frames)
            ]
        return [
            total / np.prod(SIZES[size])
            for total in (create_trained_subtractor(frames).getMemoryUsage(), frames[0].nbytes)
        ]

    def measure_file(size: str) -> list[float]:
        frames = timer.read_frames(size)
        with tempfile.TemporaryDirectory() as directory:
            create_trained_subtractor(frames).save(path := Path(directory, "model.otd"))
            return [
                total / np.prod(SIZES[size]) for total in (path.stat().st_size, frames[0].nbytes)
            ]

    for size in ("720p", "1080p", "4K"):
        yield Row(f"resident-{size}", "MOG2", partial(measure_resident, size))
        yield Row(f"allocated-{size}", "a frame", partial(measure_allocated, size))
    yield Row("allocated-1080p-pan", "a frame", partial(measure_allocated, "1080p", "pan"))
    yield Row("file-1080p", "a frame", partial(measure_file, "1080p"))


IMPORT_SCRIPT = """
from time import perf_counter as now
start = now()
import numpy
middle = now()
import otd
print(1000 * (now() - middle), 1000 * (middle - start))
"""


def generate_import_rows(timer: Timer) -> Rows:
    """Milliseconds to import otd, beyond NumPy"""

    def measure() -> list[float]:
        runs = [
            subprocess.check_output([sys.executable, "-c", IMPORT_SCRIPT])
            for _ in range(timer.repeat_count)
        ]
        return list(np.min([list(map(float, run.split())) for run in runs], axis=0))

    yield Row("otd", "NumPy", measure)


# Each part's rows, and the unit of their values.
PARTS: dict[str, tuple[Callable[[Timer], Rows], str]] = {
    "sizes": (generate_size_rows, "ms per frame"),
    "formats": (generate_format_rows, "ms per frame"),
    "machine": (generate_machine_rows, "ms per frame"),
    "moving": (generate_motion_rows, "ms per frame"),
    "objects": (generate_detect_rows, "ms per frame"),
    "calls": (generate_call_rows, "ms"),
    "growth": (generate_scaling_rows, "ms per frame"),
    "memory": (generate_memory_rows, "bytes per pixel"),
    "import": (generate_import_rows, "ms"),
}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", metavar="DATA")
    parser.add_argument("--rows", nargs="+", default=["*"], help="parts, names or patterns of them")
    parser.add_argument("--list", action="store_true", help="only name the rows")
    parser.add_argument("--frames", type=int, default=100, help="of each clip (100)")
    parser.add_argument("--repeats", type=int, default=3, help="of each run (3)")
    help_text = "measure this process's CPU time, for a busy machine"
    parser.add_argument("--cpu-time", action="store_true", help=help_text)
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    timer = Timer(options.data, options.frames, options.repeats, clock)

    rows = {
        f"{part}/{row.name}": (part, row)
        for part, (generate_rows, _) in PARTS.items()
        for row in generate_rows(timer)
    }
    selected: set[str] = set()
    for pattern in options.rows:
        names = {name for name in rows if fnmatch(name, pattern) or fnmatch(name, f"{pattern}/*")}
        if not names:
            parser.error(f"no row is named {pattern}; see --list")
        selected |= names
    rows = {name: rows[name] for name in rows if name in selected}
    if options.list:
        print(*rows, sep="\n")
        return
    cv2.setNumThreads(1)
    print_machine()
    for part, members in groupby(rows.values(), lambda member: member[0]):
        generate_rows, unit = PARTS[part]
        header = ["Case", "Baseline", f"otd, {unit}", f"Baseline, {unit}", "Baseline / otd"]
        cells = (row.format_cells() for _, row in members)
        print_table(str(generate_rows.__doc__), [header, *cells], labels=2)


if __name__ == "__main__":
    main()
