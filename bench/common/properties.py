"""Properties of the subtractor on any video, checked on random cases. A seed determines a case.

Each check takes a factory and seeds, and yields a line for each violation.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from statistics import fmean
from typing import TypeVar

import numpy as np

from bench.common.disturbances import PERSISTENT, TRANSIENT, Disturbance, create_corrupt_rows
from bench.common.frame_formats import FORMATS, YUV_FORMATS, get_format_options
from otd.box import Box
from otd.evaluation.peers import create_peer
from otd.evaluation.scenes import (
    BACKGROUNDS,
    Clip,
    Scene,
    Size,
    create_background,
    create_textured_square,
)
from otd.evaluation.scenes.builder import Effect, FrameBuilder, SceneContext, during
from otd.evaluation.scenes.scene import EffectFactory
from otd.evaluation.scoring import Factory, PixelMetrics

RECOVERY_FRAMES = 60
SCORED_FRAMES = 30
THRESHOLDS = (4, 8, 16, 32, 64)
# In percentage points: of false alarms, of recall, and of a mean F-measure.
FALSE_ALARM_TOLERANCE, RECALL_TOLERANCE, F_TOLERANCE = 0.1, 5, 1
RELIABLE_RECALL, MIN_RECALL = 90, 60  # in percent
CASE_FORMS = ("BGR", "grey", "uint16, full range", "uint16, thermal", "float32, 0..1", *YUV_FORMATS)
MAX_WIDTH = 360  # pixels

Choice = TypeVar("Choice")


def _draw_choice(rng: np.random.Generator, choices: Sequence[Choice]) -> Choice:
    return choices[int(rng.integers(len(choices)))]


def _draw_log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


@dataclass(frozen=True)
class CameraSetup:
    """The camera of a case."""

    seed: int
    kind: str
    size: Size
    frame_format: str
    roi: Box | None

    @classmethod
    def draw(cls, seed: int, rng: np.random.Generator, max_width: int) -> CameraSetup:
        frame_format, width = _draw_choice(rng, CASE_FORMS), _draw_log_uniform(rng, 96, max_width)
        step = 2 if frame_format in YUV_FORMATS else 1
        size = np.array([width, width * rng.uniform(0.55, 1.1)], int) // step * step
        extent = (size * rng.uniform(0.3, 0.9, 2)).astype(int)
        roi = Box(*rng.integers(size - extent).tolist(), *extent.tolist())
        kind = _draw_choice(rng, list(BACKGROUNDS))
        return cls(
            seed, kind, tuple(size.tolist()), frame_format, _draw_choice(rng, [None, None, roi])
        )

    def __str__(self) -> str:
        roi = f", ROI {tuple(self.roi)}" if self.roi else ""
        return (
            f"seed {self.seed}: {self.kind} {self.size[0]}x{self.size[1]} {self.frame_format}{roi}"
        )

    @property
    def view(self) -> Box:
        return self.roi or Box(0, 0, *self.size)

    def render_clip(self, create_effects: EffectFactory, warm_up: int, scored: range) -> Clip:
        """The script must end its image effects with `convert_frame`, or frames stay uint8."""

        def create_roi_effects(context: SceneContext) -> Sequence[Effect]:
            if self.roi:
                context.set_roi(self.roi)
            return create_effects(context)

        background = create_background(self.kind, self.size, self.seed)
        if self.frame_format in ("grey", "uint16, thermal"):
            background = FORMATS["grey"](background)
        scene = Scene(create_roi_effects, warm_up=warm_up, scored=scored, size=None)
        return replace(scene, options=get_format_options(self.frame_format)).film(
            background, self.seed
        )

    def convert_frame(self, builder: FrameBuilder) -> None:
        builder.frame = FORMATS[self.frame_format](builder.frame)

    def create_walker(
        self, context: SceneContext, get_position: Callable[[int], float | None]
    ) -> Effect:
        """A contrasting object. `get_position` gives its position across the view, from 0 to 1."""
        x, y, width, height = self.view
        sprite = create_textured_square(
            max(min(width, height) // 3, 8), context.background, context.script_rng
        )

        def draw_walker(builder: FrameBuilder) -> None:
            if (position := get_position(builder.time)) is not None:
                distance = width - len(sprite)
                builder.draw_object(
                    sprite, x + round(position * distance), y + (height - len(sprite)) // 2
                )

        return draw_walker


def create_recovery_case(seed: int, max_width: int = MAX_WIDTH) -> tuple[str, Clip]:
    """Up to three disturbances, transient or persistent, end at time 0. Then a walker enters."""
    rng = np.random.default_rng([seed, 2])
    setup = CameraSetup.draw(seed, rng, max_width)
    plan: list[tuple[Disturbance, range, bool]] = []
    end = 0
    for _ in range(rng.integers(1, 4)):
        disturbance, start = (
            _draw_choice(rng, PERSISTENT + TRANSIENT),
            end - int(_draw_log_uniform(rng, 1, 120)),
        )
        plan.insert(
            0, (disturbance, range(start, end), disturbance in PERSISTENT and rng.random() < 0.6)
        )
        end = start - int(rng.integers(40))

    def create_effects(context: SceneContext) -> list[Effect]:
        early: list[Effect] = []
        late: list[Effect] = []
        for disturbance, times, persists in plan:
            effect = during(times.start, math.inf if persists else times.stop)(
                disturbance(context, times)
            )
            (late if disturbance is create_corrupt_rows else early).append(effect)
        walker = setup.create_walker(
            context,
            lambda t: (t - RECOVERY_FRAMES) / SCORED_FRAMES if t >= RECOVERY_FRAMES else None,
        )
        return [*early, walker, setup.convert_frame, *late]

    description = ", ".join(
        f"{disturbance.__name__.removeprefix('create_')} from {times.start} "
        + ("on" if persists else f"to {times.stop}")
        for disturbance, times, persists in plan
    )
    warm_up = int(_draw_log_uniform(rng, 5, 300)) - end
    return f"{setup}; {description}", setup.render_clip(
        create_effects, warm_up, range(RECOVERY_FRAMES, RECOVERY_FRAMES + SCORED_FRAMES)
    )


def check_recovery(
    create: Factory, seeds: Iterable[int], max_width: int = MAX_WIDTH
) -> Iterator[str]:
    """60 frames after the disturbances, a model is as good as one initialised when they ended."""
    for seed in seeds:
        name, clip = create_recovery_case(seed, max_width)
        frames = list(clip.frames)
        used = replace(clip, frames=frames).compute_metrics(create)
        fresh = replace(clip, frames=frames[-RECOVERY_FRAMES - SCORED_FRAMES :]).compute_metrics(
            create
        )
        if used.false_alarms > fresh.false_alarms + FALSE_ALARM_TOLERANCE:
            yield f"{name}: false alarms {used.false_alarms:.2f}%, fresh {fresh.false_alarms:.2f}%"
        if _get_recall(used) < _get_recall(fresh) - RECALL_TOLERANCE:
            yield f"{name}: recall {_get_recall(used):.0f}%, fresh {_get_recall(fresh):.0f}%"


def create_hold_case(seed: int, max_width: int = MAX_WIDTH) -> tuple[str, Clip]:
    """An object stops at time 0. The end of its hold is scored, and the time from 60 frames on."""
    rng = np.random.default_rng([seed, 3])
    setup, hold = CameraSetup.draw(seed, rng, max_width), int(_draw_log_uniform(rng, 80, 600))
    method = _draw_choice(rng, ["setHistory", "setHoldFrames"])
    walks = method == "setHistory" or rng.random() < 0.5
    approach = 16  # frames for which part of its final position may already be covered

    def create_effects(context: SceneContext) -> list[Effect]:
        context.add_call(method, hold)
        walker = setup.create_walker(context, lambda time: 1 + min(time, 0) / approach)

        def update_truth(builder: FrameBuilder) -> None:
            builder.scored &= not hold - approach <= builder.time < hold + RECOVERY_FRAMES
            if builder.time >= hold:
                builder.objects.clear()

        return [during(-approach if walks else 0)(walker), update_truth, setup.convert_frame]

    scored = range(hold - approach - SCORED_FRAMES, hold + RECOVERY_FRAMES + SCORED_FRAMES)
    clip = setup.render_clip(
        create_effects, approach + int(_draw_log_uniform(rng, 30, 300)), scored
    )
    return f"{setup}; {method}({hold}), {'walks in' if walks else 'appears'}", clip


def check_hold_duration(
    create: Factory, seeds: Iterable[int], max_width: int = MAX_WIDTH
) -> Iterator[str]:
    """A stopped object is foreground for the hold time, and no longer."""
    for seed in seeds:
        name, clip = create_hold_case(seed, max_width)
        counts = clip.compute_metrics(create).frames
        held, after = PixelMetrics(counts[:SCORED_FRAMES]), PixelMetrics(counts[SCORED_FRAMES:])
        if _get_recall(held) < MIN_RECALL:
            yield f"{name}: recall {_get_recall(held):.0f}% before the hold ends"
        if after.false_alarms > FALSE_ALARM_TOLERANCE:
            yield f"{name}: false alarms {after.false_alarms:.2f}% after the hold"


def create_sensitivity_case(seed: int, max_width: int = MAX_WIDTH) -> tuple[str, Clip, Clip]:
    """An object of any size, contrast and speed in a quiet scene: as delivered, and as uint8."""
    rng = np.random.default_rng([seed, 4])
    setup = CameraSetup.draw(seed, rng, max_width)
    x, y, width, height = setup.view
    extent = [round(_draw_log_uniform(rng, 2, 0.7 * side)) for side in setup.size]
    contrast, speed, sigma = (
        _draw_log_uniform(rng, 8, 100),
        _draw_log_uniform(rng, 0.5, 6),
        rng.uniform(1, 4),
    )
    speed = min(speed, width / SCORED_FRAMES)
    direction = rng.choice([-1, 1]) * np.array([rng.uniform(-1, 1), 1, rng.uniform(-1, 1)])
    top, opaque = y + (height - extent[1]) // 2, rng.random() < 0.5

    def create_effects(context: SceneContext) -> list[Effect]:
        step = contrast * (direction if context.background.ndim == 3 else direction[1])

        def draw_object(builder: FrameBuilder) -> None:
            builder.sigma = sigma
            if builder.time >= 0:
                body = builder.add_object(
                    Box(x + round(speed * builder.time) + 2 - extent[0], top, *extent)
                )
                body[...] = (body.mean(axis=(0, 1)) if opaque else body) + step

        return [draw_object]

    plain = setup.render_clip(
        create_effects, int(_draw_log_uniform(rng, 30, 300)), range(SCORED_FRAMES)
    ).kept()
    delivered = replace(
        plain, frames=[(FORMATS[setup.frame_format](f), t) for f, t in plain.frames]
    )
    name = (
        f"{setup}; {'opaque' if opaque else 'tinted'} {extent[0]}x{extent[1]}, contrast "
        f"{contrast:.0f}, speed {speed:.1f}, noise {sigma:.1f}"
    )
    if setup.frame_format in YUV_FORMATS:
        return name, delivered, delivered  # MOG2 takes the luma
    return name, delivered, plain


def check_sensitivity(
    create: Factory, seeds: Iterable[int], max_width: int = MAX_WIDTH
) -> Iterator[str]:
    """At each varThreshold, otd finds what MOG2 finds reliably, and what it finds at a higher one.

    Over all the cases, its mean F-measure at each is no lower than MOG2's.
    """
    f_differences: dict[int, list[float]] = {threshold: [] for threshold in THRESHOLDS}
    for seed in seeds:
        name, delivered, plain = create_sensitivity_case(seed, max_width)
        recalls = {}
        for threshold in THRESHOLDS:
            metrics = delivered.compute_metrics(partial(create, varThreshold=threshold))
            mog2 = plain.compute_metrics(partial(create_peer, "MOG2", varThreshold=threshold))
            recall = recalls[threshold] = _get_recall(metrics)
            f_differences[threshold].append(100 * (metrics.total.f_measure - mog2.total.f_measure))
            is_reliable = (
                _get_recall(mog2) >= RELIABLE_RECALL and mog2.false_alarms <= FALSE_ALARM_TOLERANCE
            )
            if is_reliable and recall < MIN_RECALL:
                yield f"{name}: recall {recall:.0f}% at {threshold}, where MOG2 is reliable"
        for low, high in combinations(THRESHOLDS, 2):
            if recalls[low] < recalls[high] - RECALL_TOLERANCE:
                yield f"{name}: recall {recalls[low]:.0f}% at {low}, {recalls[high]:.0f}% at {high}"
                break
    for threshold, differences in f_differences.items():
        if differences and fmean(differences) < -F_TOLERANCE:
            yield f"all cases: mean F at {threshold} is {-fmean(differences):.1f} below MOG2's"


def _get_recall(metrics: PixelMetrics) -> float:
    return metrics.recall or 0


CHECKS = {
    "recovery": check_recovery,
    "hold_duration": check_hold_duration,
    "sensitivity": check_sensitivity,
}
