"""The headline speeds: multiples of a peer's speed in the same run, through Python, on one thread.

Each time is the mean over frames 201 to 400, or over all of a shorter clip, of each frame's best of
several passes. DATA holds the labelled sequences, and the clips in boxes/ and clips/.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import geometric_mean

import cv2
import numpy as np

from bench.common.frame_formats import FORMATS
from bench.common.sequence_sets import SETS, find_set_sequences
from bench.common.tables import Rows, create_parser, print_machine, print_table
from bench.common.timing import TIMED_FRAMES, Call, Run, Timer, create_apply_run, create_subtractor
from otd.evaluation.scenes import Sensor
from otd.evaluation.scenes.images import render_view
from otd.video import Image

CLIPS = ("street_720p", "campus_576p", "road_720p", "crowd_1080p")
CAMERA_COUNT = 16
DISTURBANCES: dict[str, Callable[[Image], Image]] = {
    "an illumination step": lambda frame: cv2.convertScaleAbs(frame, alpha=1.4),
    "a camera bump": lambda frame: render_view(frame, frame.shape[1::-1], 1.5, 1.02, 6, 3),
    "a new view": lambda frame: cv2.flip(frame, -1),
}


def format_header(label: str, method: str = "otd", baseline: str = "MOG2") -> list[str]:
    times = (f"{name}, ms per frame" for name in (method, baseline[0].upper() + baseline[1:]))
    return [label, *times, f"Speed-up over {baseline}"]


def format_row(name: str, time: float, baseline: float) -> list[str]:
    return [name, f"{time:.3g}", f"{baseline:.3g}", f"{baseline / time:.3g}"]


def compare_with_mog2(timer: Timer, name: str, run: Run, frames: list[Image]) -> list[str]:
    return format_row(name, *timer.measure_steady_means(run, create_apply_run(frames, "MOG2")))


def time_clips(timer: Timer) -> Rows:
    """Against MOG2"""
    yield format_header("Clip")
    for name in CLIPS:
        frames = timer.read_clip(name)
        yield compare_with_mog2(timer, name, create_apply_run(frames), frames)
    scene = frames[0].astype(np.float32)
    sensor = Sensor(scene.shape, np.random.default_rng(0))
    frames = [sensor.record(scene) for _ in range(TIMED_FRAMES.start)]
    yield compare_with_mog2(timer, "1080p with only sensor noise", create_apply_run(frames), frames)


def time_sequences(timer: Timer) -> Rows:
    """Speed-up on the labelled sequences"""
    assert timer.data
    yield ["Labelled sequences", "Speed-up over MOG2", "Speed-up over CNT"]
    ratios = {}
    for group in SETS:
        names = []
        for sequence in find_set_sequences(timer.data, group):
            frames = [frame for frame, _ in islice(sequence, TIMED_FRAMES.stop)]
            runs = (create_apply_run(frames, method) for method in ("otd", "MOG2", "CNT"))
            time, *baselines = timer.measure_steady_means(*runs)
            names.append(name := f"{sequence.category}/{sequence.name}")
            ratios[name] = [baseline / time for baseline in baselines]
        means = [geometric_mean(ratios[name][n] for name in names) for n in range(2)]
        yield [f"{group.capitalize()}, geometric mean", *(f"{mean:.3g}" for mean in means)]
    slowest = min(ratios, key=lambda name: ratios[name][0])
    yield [f"The slowest: {slowest}", *(f"{ratio:.3g}" for ratio in ratios[slowest])]


def time_variants(timer: Timer) -> Rows:
    """road_720p in other formats and configurations, against MOG2"""
    yield format_header("road_720p")
    frames = timer.read_clip("road_720p")
    floats = [frame.astype(np.float32) for frame in frames]
    yield compare_with_mog2(timer, "float32", create_apply_run(floats), floats)
    del floats

    def create_sse41() -> Call:
        subtractor = create_subtractor()
        subtractor.setInstructionSet("sse4.1")
        return subtractor.apply

    yield compare_with_mog2(timer, "SSE4.1", (create_sse41, frames), frames)
    planar = list(map(FORMATS["I420"], frames))
    run = lambda: create_subtractor(pixelFormat="I420", downscale=4).detect, planar
    luma = [frame[: len(frames[0])] for frame in planar]
    yield compare_with_mog2(
        timer, "`detect` on I420 with `downscale=4`; MOG2 on the luma", run, luma
    )

    def create_cameras(method: str) -> Call:
        subtractors = cycle([create_subtractor(method) for _ in range(CAMERA_COUNT)])
        return lambda frame: next(subtractors).apply(frame)

    # Each camera shows another part of the clip, so that no frame stays in cache either.
    order = [frames[20 * camera + index] for index in range(80) for camera in range(CAMERA_COUNT)]
    times = timer.measure_times(
        *((partial(create_cameras, method), order) for method in ("otd", "MOG2"))
    )
    yield format_row(
        f"{CAMERA_COUNT} cameras, round-robin", *(each[len(order) // 2 :].mean() for each in times)
    )


def time_threads(timer: Timer) -> Rows:
    """Two threads against one"""
    frames = timer.read_clip("crowd_1080p")
    yield format_header("Clip", "Two threads", "one thread")
    yield format_row(
        "crowd_1080p",
        *timer.measure_steady_means(create_apply_run(frames, threads=2), create_apply_run(frames)),
    )


def time_gate(timer: Timer) -> Rows:
    """The gate's ablation"""

    def create_ungated() -> Call:
        subtractor = create_subtractor()
        subtractor._override(activates_all_tiles=True)
        return subtractor.apply

    yield format_header("Clip", "With the gate", "all tiles active")
    for name in CLIPS:
        frames = timer.read_clip(name)
        runs = create_apply_run(frames), (create_ungated, frames)
        yield format_row(name, *timer.measure_steady_means(*runs))


def time_slowest_frames(timer: Timer) -> Rows:
    """The slowest frame of road_720p from a disturbance on, against MOG2's median frame"""
    yield format_header("road_720p", baseline="MOG2's median")
    frames, start = timer.read_clip("road_720p")[:260], TIMED_FRAMES.start
    baseline = float(np.median(timer.measure_times(create_apply_run(frames, "MOG2"))[0]))
    for name, disturb in DISTURBANCES.items():
        [times] = timer.measure_times(
            create_apply_run([*frames[:start], *map(disturb, frames[start:])])
        )
        yield format_row(f"Slowest frame after {name}", times[start - 1 :].max(), baseline)


PARTS = {
    "clips": time_clips,
    "sequences": time_sequences,
    "variants": time_variants,
    "threads": time_threads,
    "gate": time_gate,
    "slowest": time_slowest_frames,
}


def main() -> None:
    parser = create_parser(__doc__, PARTS)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--repeats", type=int, default=3, help="passes (3)")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    print_machine()
    for name in options.parts or PARTS:
        print_table(
            str(PARTS[name].__doc__), PARTS[name](Timer(options.data, repeat_count=options.repeats))
        )


if __name__ == "__main__":
    main()
