"""Disturbances from cameras, codecs and mains lighting."""

from __future__ import annotations

import numpy as np

from otd.evaluation.scenes.builder import (
    Effect,
    FrameBuilder,
    SceneContext,
    create_walker,
    during,
    ramp,
)
from otd.evaluation.scenes.images import create_texture, paste
from otd.evaluation.scenes.scene import Group
from otd.video import import_cv2

EQUIPMENT = Group()


def _create_infrared_effect(context: SceneContext) -> Effect:
    """There is no colour, leaves turn pale, and the camera's own lamp favours the middle."""
    weights = np.array([-0.3, context.draw_uniform(0.7, 1), 0.5], np.float32)
    distance = np.hypot(context.columns / context.width - 0.5, context.rows / context.height - 0.5)
    lamp, sigma = 1 - context.draw_uniform(0.6, 1) * distance**2, context.draw_uniform(3, 5)

    def record_infrared(builder: FrameBuilder) -> None:
        builder.frame = np.dstack(
            [context.sensor.record(builder.image @ weights * lamp, sigma)] * 3
        )

    return record_infrared


@EQUIPMENT.scene(recall=75, scored=range(25, 175))
def night_mode(context: SceneContext) -> list[Effect]:
    """At dusk the infrared-cut filter swings out."""
    return [create_walker(context, 25), during(0)(_create_infrared_effect(context))]


@EQUIPMENT.scene(scored=range(25, 175))
def day_mode(context: SceneContext) -> list[Effect]:
    """At dawn it swings back, before a model that has never seen colour."""
    return [create_walker(context, 25), during(-np.inf, 0)(_create_infrared_effect(context))]


@EQUIPMENT.scene(false_alarms=0.5)
def auto_exposure(context: SceneContext) -> list[Effect]:
    """A big white lorry passes. The exposure falls to keep the mean, lags, and then recovers."""
    body = context.create_object_texture(
        (context.draw_integer(220, 280), 150), (245, 245, 245), contrast=4
    )
    target, exposure_rate, gain = (
        float(context.background.mean()),
        context.draw_uniform(0.1, 0.25),
        1.0,
    )

    @during(0)
    def draw_lorry(builder: FrameBuilder) -> None:
        nonlocal gain
        builder.draw_object(body, 6 * (builder.time + 1) - body.shape[1], 70)
        gain += exposure_rate * (target / float(builder.image.mean()) - gain)
        builder.apply_gain(gain)

    return [draw_lorry]


@EQUIPMENT.scene()
def keyframes(context: SceneContext) -> list[Effect]:
    """A low-bitrate encoder sends coarse keyframes, and refines each until the next."""
    cv2, interval, min_quality = (
        import_cv2(),
        context.draw_integer(25, 60),
        context.draw_integer(15, 30),
    )

    def compress_frame(builder: FrameBuilder) -> None:
        quality = round(min_quality + (80 - min_quality) * ramp(builder.time % interval, 10))
        _, packed = cv2.imencode(".jpg", builder.frame, [cv2.IMWRITE_JPEG_QUALITY, quality])
        builder.frame = cv2.imdecode(packed, cv2.IMREAD_COLOR)

    return [create_walker(context), compress_frame]


@EQUIPMENT.scene(false_alarms=0.2)
def flicker(context: SceneContext) -> list[Effect]:
    """Lamps on the mains beat with a rolling shutter, and dark bands creep down the frame."""
    depth, spacing, speed = (
        context.draw_uniform(0.05, 0.1),
        context.draw_uniform(60, 120),
        context.draw_uniform(1, 6),
    )

    def draw_bands(builder: FrameBuilder) -> None:
        phase = 2 * np.pi * (context.rows - speed * builder.time) / spacing
        builder.image *= 1 + depth * np.sin(phase)[..., None]

    return [create_walker(context), draw_bands]


@EQUIPMENT.scene(scored=range(10, 160))
def lens_covered(context: SceneContext) -> list[Effect]:
    """A cloth has hung over the lens for a while, and is pulled away at time 0."""
    start, cover = (
        -context.draw_integer(60, 200),
        14 + 3 * create_texture(context.size, 80, context.script_rng),
    )

    def draw_cover(builder: FrameBuilder) -> None:
        rows = round(context.height * (ramp(builder.time - start, 4) - ramp(builder.time + 4, 4)))
        builder.image[:rows] = cover[:rows]

    return [draw_cover, create_walker(context, 10)]


@EQUIPMENT.scene(false_alarms=0.05, scored=range(60, 210))
def monitor(context: SceneContext) -> list[Effect]:
    """A screen lights up and stays on. It appeared in place, so it is soon background."""
    x, y = context.draw_integer(40, 240), context.draw_integer(10, 35)
    paste(context.background, np.full((50, 70, 3), 25, np.float32), x, y)
    desktop = context.create_object_texture((66, 46), (225, 190, 150), contrast=20)

    @during(0)
    def draw_screen(builder: FrameBuilder) -> None:
        paste(builder.image, desktop, x + 2, y + 2)

    return [draw_screen, create_walker(context, 60)]


@EQUIPMENT.scene(false_alarms=0.05)
def frozen(context: SceneContext) -> list[Effect]:
    """A stalled stream repeats one frame until time 0. The noise that returns is no motion."""
    sigma, start = context.draw_uniform(3, 6), -context.draw_integer(100, 250)
    stalled = context.sensor.record(context.background, sigma)

    def repeat_frame(builder: FrameBuilder) -> None:
        builder.sigma = sigma
        if start <= builder.time < 0:
            builder.frame = stalled

    return [create_walker(context), repeat_frame]
