"""Disturbances of random strength and position, for frames of any size, grey or BGR."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from otd.box import Box
from otd.evaluation.scenes.builder import (
    Effect,
    FrameBuilder,
    SceneContext,
    ramp,
    replace_background,
)
from otd.evaluation.scenes.images import (
    FloatImage,
    blur_image,
    create_background,
    paste,
    render_view,
)

Disturbance = Callable[[SceneContext, range], Effect]  # takes the times at which it acts


def draw_box(context: SceneContext, min_fraction: float, max_fraction: float) -> Box:
    """A box inside the frame, whose sides are between these fractions of the frame's."""
    width, height = (
        max(round(side * context.draw_uniform(min_fraction, max_fraction)), 1)
        for side in context.size
    )
    x, y = (
        context.draw_integer(0, context.width - width),
        context.draw_integer(0, context.height - height),
    )
    return Box(x, y, width, height)


def create_sprite(context: SceneContext, width: int, height: int) -> FloatImage:
    """An object of any colour and texture."""
    sprite = context.create_object_texture(
        (width, height), context.script_rng.uniform(20, 235, 3), context.draw_uniform(0, 25)
    )
    return sprite if context.background.ndim == 3 else sprite[..., 1]


def create_gain_change(context: SceneContext, times: range) -> Effect:
    gains = context.draw_uniform(0.5, 1.4) * context.script_rng.uniform(0.85, 1.15, 3)
    frames = context.draw_integer(1, len(times))
    return lambda builder: builder.apply_channel_gains(
        1 + ramp(builder.time + 1 - times.start, frames) * (gains - 1)
    )


def create_light_spot(context: SceneContext, _: range) -> Effect:
    """A local gain, above or below 1."""
    x, y, width, height = draw_box(context, 0.2, 0.6)
    distance = np.hypot((context.columns - x) / width - 0.5, (context.rows - y) / height - 0.5)
    gain = 1 + context.draw_uniform(-0.5, 1) * np.clip(
        (0.5 - distance) * context.draw_uniform(3, 30), 0, 1
    )
    return lambda builder: builder.apply_gain(gain)


def create_defocus(context: SceneContext, _: range) -> Effect:
    sigma = context.draw_uniform(1, 3)
    return lambda builder: np.copyto(builder.image, blur_image(builder.image, sigma))


def create_camera_bump(context: SceneContext, _: range) -> Effect:
    pose = (
        context.draw_uniform(-3, 3),
        context.draw_uniform(1, 1.04),
        context.draw_uniform(-8, 8),
        context.draw_uniform(-8, 8),
    )
    return lambda builder: np.copyto(builder.image, render_view(builder.image, context.size, *pose))


def create_pan(context: SceneContext, _: range) -> Effect:
    right = context.draw_uniform(-0.5, 0.5) * context.width
    return lambda builder: np.copyto(
        builder.image, render_view(builder.image, context.size, right=right)
    )


def create_view_change(context: SceneContext, _: range) -> Effect:
    view = create_background("clutter", context.size, context.draw_integer(0, 10**6)).astype(
        np.float32
    )
    return replace_background(view if context.background.ndim == 3 else view[..., 1])


def create_screen(context: SceneContext, _: range) -> Effect:
    """A part of the view changes in place."""
    x, y, width, height = draw_box(context, 0.1, 0.5)
    sprite = create_sprite(context, width, height)

    def draw_screen(builder: FrameBuilder) -> None:
        paste(builder.image, sprite, x, y)

    return draw_screen


def create_noise(context: SceneContext, _: range) -> Effect:
    sigma = context.draw_uniform(4, 10)
    return lambda builder: setattr(builder, "sigma", sigma)


def create_blank_frames(context: SceneContext, _: range) -> Effect:
    """The lens is covered or dazzled."""
    level = context.script_rng.choice([0, 15, 255])
    return lambda builder: builder.image.fill(level)


def create_static(context: SceneContext, _: range) -> Effect:
    return lambda builder: np.copyto(
        builder.image, 128 + 60 * context.sensor.noise(builder.image.shape)
    )


def create_smear(context: SceneContext, _: range) -> Effect:
    row = context.draw_integer(context.height // 4, context.height * 3 // 4)
    return lambda builder: np.copyto(builder.image[row:], builder.image[row])


def create_shake(context: SceneContext, _: range) -> Effect:
    amplitude = context.draw_uniform(1, 6)
    return lambda builder: builder.move_camera(
        *context.script_rng.uniform(-amplitude, amplitude, 2).tolist()
    )


def create_rain(context: SceneContext, _: range) -> Effect:
    drops = (round(context.width * context.height * context.draw_uniform(0.001, 0.005)), 1)

    def draw_streaks(builder: FrameBuilder) -> None:
        rows = context.script_rng.integers(context.height - 7, size=drops) + np.arange(8)
        builder.image[rows, context.script_rng.integers(context.width, size=drops)] = 235

    return draw_streaks


def create_large_occluder(context: SceneContext, times: range) -> Effect:
    """A large object crosses the whole frame."""
    _, y, width, height = draw_box(context, 0.5, 1)
    body, distance = create_sprite(context, width, height), context.width + width

    def draw_occluder(builder: FrameBuilder) -> None:
        paste(
            builder.image,
            body,
            round(distance * ramp(builder.time - times.start, len(times))) - width,
            y,
        )

    return draw_occluder


def create_corrupt_rows(context: SceneContext, _: range) -> Effect:
    """Some rows of the delivered frame are 0, or far above the normal range."""
    rows, high = draw_box(context, 0.02, 0.3).slices[0], context.draw_integer(0, 1)

    def corrupt_rows(builder: FrameBuilder) -> None:
        kind = builder.frame.dtype
        builder.frame[rows] = high * (255 if kind.kind == "f" else np.iinfo(kind).max)

    return corrupt_rows


PERSISTENT: tuple[Disturbance, ...] = (
    create_gain_change,
    create_light_spot,
    create_defocus,
    create_camera_bump,
    create_pan,
    create_view_change,
    create_screen,
    create_noise,
)
TRANSIENT: tuple[Disturbance, ...] = (
    create_blank_frames,
    create_static,
    create_smear,
    create_shake,
    create_rain,
    create_large_occluder,
    create_corrupt_rows,
)
