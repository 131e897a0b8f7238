"""Common disturbances of a fixed camera. They need no OpenCV, and accept any background size."""

from __future__ import annotations

from typing import Any

import numpy as np

from otd.box import Box
from otd.evaluation.scenes.builder import WALKER_SIDE, Effect, FrameBuilder, during, ramp
from otd.evaluation.scenes.images import choose_contrasting_colour, paste, shift_image
from otd.evaluation.scenes.scene import Scene

after_warm_up = during(0)


def get_walker_top(builder: FrameBuilder) -> int:
    return (builder.height - WALKER_SIDE) // 2


@after_warm_up
def draw_walker(builder: FrameBuilder) -> None:
    builder.draw_object(builder.context.square, 2 * builder.time, get_walker_top(builder))


@after_warm_up
def draw_stopping_walker(builder: FrameBuilder) -> None:
    builder.draw_object(builder.context.square, 2 * min(builder.time, 50), get_walker_top(builder))


def draw_ghost(builder: FrameBuilder) -> None:
    if builder.time < 0:
        paste(builder.image, builder.context.square, builder.width // 3, get_walker_top(builder))


@after_warm_up
def draw_van(builder: FrameBuilder) -> None:
    pixels = builder.add_object(
        Box(0, 0, min(8 * (builder.time + 1), builder.width * 2 // 3), builder.height)
    )
    pixels[...] = choose_contrasting_colour(builder.image[::8, ::8])


@after_warm_up
def draw_dot(builder: FrameBuilder) -> None:
    pixels = builder.add_object(
        Box(builder.width // 3 + builder.time // 2, builder.height // 2, 2, 2)
    )
    step = 100 if pixels.mean() < 128 else -100
    pixels += np.where((pixels + step >= 0) & (pixels + step <= 255), step, -step)


def apply_cloud(builder: FrameBuilder) -> None:
    builder.apply_gain(1 - 0.3 * ramp(builder.time + 1, 25))


@after_warm_up
def apply_lamp(builder: FrameBuilder) -> None:
    builder.apply_gain(1.4)


@after_warm_up
def apply_shake(builder: FrameBuilder) -> None:
    builder.move_camera(*builder.context.rng.integers(-2, 3, 2).tolist())


@after_warm_up
def apply_tremor(builder: FrameBuilder) -> None:
    builder.move_camera(*builder.context.rng.uniform(-2, 2, 2).tolist())


@after_warm_up
def apply_bump(builder: FrameBuilder) -> None:
    builder.move_camera(4, 0)


def draw_foliage(builder: FrameBuilder) -> None:
    """The left third sways, in bands that lag behind each other."""
    for index, band in enumerate(np.array_split(builder.image[:, : builder.width // 3], 8)):
        band[...] = shift_image(band, 2 * np.sin(0.37 * builder.time + 0.8 * index), 0)


@after_warm_up
def draw_rain(builder: FrameBuilder) -> None:
    rows = builder.context.rng.integers(builder.height - 7, size=(100, 1)) + np.arange(8)
    builder.image[rows, builder.context.rng.integers(builder.width, size=(100, 1))] = 235


@after_warm_up
def apply_noise(builder: FrameBuilder) -> None:
    builder.sigma = 10.0


def apply_soft_light(builder: FrameBuilder) -> None:
    positions = np.linspace(-1.5, 2.5, builder.width)
    builder.apply_gain(1 + 0.4 * ramp(builder.time + 1, 5) * np.exp(-(positions**2)))


@after_warm_up
def apply_hard_light(builder: FrameBuilder) -> None:
    builder.apply_gain(np.where(np.arange(builder.width) > builder.width * 0.55, 1.35, 1))


@after_warm_up
def apply_white_balance(builder: FrameBuilder) -> None:
    builder.apply_channel_gains((0.8, 1.0, 1.2) if builder.image.ndim == 3 else 1.1)


@after_warm_up
def apply_gamma(builder: FrameBuilder) -> None:
    builder.image[...] = 255 * (builder.image / 255) ** np.float32(0.7)


@after_warm_up
def draw_cast_shadow(builder: FrameBuilder) -> None:
    builder.shadow = Box(2 * builder.time, get_walker_top(builder) + WALKER_SIDE, WALKER_SIDE, 30)
    builder.image[builder.shadow.slices] *= 0.65


@after_warm_up
def draw_dark_patch(builder: FrameBuilder) -> None:
    builder.image[20:80, 60:200] *= 0.7


@after_warm_up
def draw_faint_walker(builder: FrameBuilder) -> None:
    pixels = builder.add_object(Box(2 * builder.time, get_walker_top(builder), 16, 16))
    pixels += 16 if pixels.mean() < 200 else -16


@after_warm_up
def draw_plain_walker(builder: FrameBuilder) -> None:
    """It has a shadow's brightness, but hides the background's texture."""
    pixels = builder.add_object(
        Box(2 * builder.time, get_walker_top(builder), WALKER_SIDE, WALKER_SIDE)
    )
    pixels[...] = 0.6 * pixels.mean(axis=(0, 1))


@after_warm_up
def draw_fast_dot(builder: FrameBuilder) -> None:
    pixels = builder.add_object(Box(10 + 7 * builder.time, builder.height // 2, 2, 2))
    pixels += 100 if pixels.mean() < 128 else -100


@after_warm_up
def draw_sudden_van(builder: FrameBuilder) -> None:
    pixels = builder.add_object(Box(0, 0, builder.width * 2 // 3, builder.height))
    pixels[...] = choose_contrasting_colour(builder.image[::8, ::8])


def draw_parked_at_sunset(builder: FrameBuilder) -> None:
    """The walker comes in. The light changes colour while it stands, and then it is gone."""
    if builder.time < 100:
        builder.draw_object(
            builder.context.square,
            builder.width // 3 + 4 * min(builder.time, 0),
            get_walker_top(builder),
        )
    builder.apply_channel_gains(1 + ramp(builder.time + 1, 80) * np.array([-0.3, -0.15, 0.05]))


def _create_scene(*effects: Effect, **details: Any) -> Scene:
    return Scene(lambda _: effects, **{"false_alarms": 0.5, "size": None, **details})


FIELD = {
    "still": _create_scene(false_alarms=0.001, recall=None),
    "cloud": _create_scene(draw_walker, apply_cloud),
    "lamp": _create_scene(draw_walker, apply_lamp),
    "shake": _create_scene(draw_walker, apply_shake),
    "bump": _create_scene(draw_walker, apply_bump),
    "foliage": _create_scene(draw_foliage, draw_walker),
    "rain": _create_scene(draw_walker, draw_rain),
    "noise": _create_scene(draw_walker, apply_noise, scored=range(25, 150)),
    "stopped": _create_scene(draw_stopping_walker, recall=95, scored=range(450)),
    "ghost": _create_scene(draw_ghost, false_alarms=0.01, recall=None, scored=range(25, 150)),
    "van": _create_scene(draw_van, recall=90, scored=range(60)),
    "dot": _create_scene(draw_dot, false_alarms=0.001, recall=75),
}

# Variations of the same disturbances.
SHADOWS = {"detectShadows": True}
VARIATIONS = {
    "soft_light": _create_scene(draw_walker, apply_soft_light),
    "hard_light": _create_scene(draw_walker, apply_hard_light),
    "white_balance": _create_scene(draw_walker, apply_white_balance),
    "gamma": _create_scene(draw_walker, apply_gamma),
    "tremor": _create_scene(draw_walker, apply_tremor),
    "cast_shadow": _create_scene(draw_cast_shadow, draw_walker, false_alarms=0.2, options=SHADOWS),
    "dark_patch": _create_scene(draw_dark_patch, recall=None, scored=range(60)),
    "faint_walker": _create_scene(
        draw_faint_walker, false_alarms=0.01, recall=70, scored=range(60)
    ),
    "plain_walker": _create_scene(draw_plain_walker, recall=75, scored=range(60), options=SHADOWS),
    "fast_dot": _create_scene(draw_fast_dot, false_alarms=0.001, recall=75, scored=range(40)),
    "sudden_van": _create_scene(draw_sudden_van, recall=90, scored=range(30)),
    "parked_at_sunset": _create_scene(draw_parked_at_sunset, false_alarms=0.05, recall=95),
}
