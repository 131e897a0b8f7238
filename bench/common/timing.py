"""Times calls on frames that are decoded in advance."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import otd
from otd.evaluation.peers import create_peer
from otd.evaluation.scenes import Size
from otd.evaluation.scenes.street import render_street_frames
from otd.video import Image, read_bgr_frames

SIZES = {
    "160x120": (160, 120),
    "320x240": (320, 240),
    "641x361": (641, 361),
    "480p": (854, 480),
    "576p": (768, 576),
    "720p": (1280, 720),
    "1080p": (1920, 1080),
    "4K": (3840, 2160),
}

TIMED_FRAMES = range(200, 400)

Call = Callable[[Any], object]
Run = tuple[Callable[[], Call], list[Any]]  # a factory of the function, and its arguments


def create_subtractor(method: str = "otd", **options: Any) -> Any:
    if method == "otd":
        return otd.createBackgroundSubtractorOTD(**{"threads": 1, **options})
    return create_peer(method, **options)


def create_apply_run(frames: list[Image], method: str = "otd", **options: Any) -> Run:
    return lambda: create_subtractor(method, **options).apply, frames


@dataclass
class Timer:
    """Reads clips from `data`, and times each run `repeat_count` times with `clock`."""

    data: Path | None = None
    frame_count: int = 100
    repeat_count: int = 3
    clock: Callable[[], float] = perf_counter

    @cached_property
    def clips(self) -> dict[Path, int]:
        """The videos for timing, and their heights."""
        paths = sorted(self.data.glob("clips/*.mp4")) if self.data else []
        if self.data and not paths:
            raise SystemExit(f"{self.data} has no videos in clips/")
        return {path: len(next(read_bgr_frames(str(path)))) for path in paths}

    def read_frames(self, size: str | Size, max_count: int | None = None) -> list[Image]:
        """BGR, from the clip nearest in height. More of small frames, and fewer above 1080p."""
        size = SIZES[size] if isinstance(size, str) else size
        frame_count = max_count or int(
            self.frame_count * (5 if size[1] < 480 else 1 if size[1] <= 1080 else 0.25)
        )
        source: Iterable[Image] = (frame for frame, _ in islice(render_street_frames(), 110, None))
        if self.clips:
            source = read_bgr_frames(
                str(min(self.clips, key=lambda c: abs(self.clips[c] - size[1])))
            )
        return [cv2.resize(frame, size) for frame in islice(source, max(frame_count, 2))]

    def read_clip(self, name: str) -> list[Image]:
        """Up to TIMED_FRAMES.stop frames of the video `name` in DATA."""
        if not self.data:
            raise SystemExit(f"{name} needs DATA")
        [path] = self.data.glob(f"*/{name}.mp4")
        return list(islice(read_bgr_frames(str(path)), TIMED_FRAMES.stop))

    def measure_steady_means(self, *runs: Run) -> list[float]:
        """Each run's mean milliseconds over TIMED_FRAMES, or over all of a shorter clip."""
        truncated = [(create_call, frames[: TIMED_FRAMES.stop]) for create_call, frames in runs]
        return [
            float(
                times[TIMED_FRAMES.start - 1 if len(times) + 1 == TIMED_FRAMES.stop else 0 :].mean()
            )
            for times in self.measure_times(*truncated)
        ]

    def measure_milliseconds(self, call: Callable[[], object]) -> float:
        start_time = self.clock()
        call()
        return 1000 * (self.clock() - start_time)

    def measure_times(self, *runs: Run) -> list[NDArray[np.float64]]:
        """Each run's milliseconds for each call but its first, which allocates.

        Runs alternate, and each call's minimum over the passes excludes scheduling noise.
        """

        def time_pass(create_call: Callable[[], Call], arguments: list[Any]) -> list[float]:
            call = create_call()
            return [self.measure_milliseconds(partial(call, argument)) for argument in arguments][
                1:
            ]

        rounds = [[time_pass(*run) for run in runs] for _ in range(self.repeat_count)]
        return [np.min(each, axis=0) for each in zip(*rounds, strict=True)]

    def measure_means(self, *runs: Run) -> list[float]:
        return [float(times.mean()) for times in self.measure_times(*runs)]
