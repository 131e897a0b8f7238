"""Scenes that provoke false negatives."""

from __future__ import annotations

import numpy as np

from otd.box import Box
from otd.evaluation.scenes.builder import (
    WALKER_SIDE,
    WALKER_TOP,
    Effect,
    FrameBuilder,
    SceneContext,
    create_walker,
    during,
    ramp,
)
from otd.evaluation.scenes.images import FloatImage, blur_image, paste
from otd.evaluation.scenes.scene import Group

BLIND = Group()


@BLIND.scene(recall=90, scored=range(70))
def zone(context: SceneContext) -> list[Effect]:
    """The region of interest is so small that a slow lorry fills it."""
    side = context.draw_integer(20, 50)
    region = Box(160, 130, side, side)
    roi = np.zeros((context.height, context.width), np.uint8)
    roi[region.slices] = 1
    context.add_call("setROI", roi)
    level = context.draw_uniform(120, 200)
    body = context.create_object_texture((120, side), (level, level, level + 30), contrast=5.6)

    @during(0)
    def draw_lorry(builder: FrameBuilder) -> None:
        front = 2 * builder.time  # from the region's left edge
        paste(builder.image[region.slices], body, front - 120, 0)
        back = max(front - 120, 0)
        builder.add_object(Box(region.x + back, region.y, min(front, side) - back, side))

    return [draw_lorry]


def _create_occluder(context: SceneContext, sprite: FloatImage) -> list[Effect]:
    """Nine tenths of a background that was given are hidden for 200 frames."""
    context.add_call("setBackgroundImage", context.sensor.record(context.background))
    width = int(context.width * context.draw_uniform(0.85, 0.92))

    def draw_occluder(builder: FrameBuilder) -> None:
        right = round(width * (ramp(builder.time + 1, 8) - ramp(builder.time - 200, 8)))
        builder.draw_object(sprite[:, :width], right - width, 0)
        builder.scored &= builder.time not in range(200, 215)

    return [draw_occluder]


@BLIND.scene(recall=90, scored=range(260))
def parcel(context: SceneContext) -> list[Effect]:
    """A parcel stops on a plain belt, close to the camera."""
    wrapping, context.background = (
        context.background / np.float32(2),
        np.full_like(context.background, 200),
    )
    return _create_occluder(context, wrapping)


@BLIND.scene(recall=90, scored=range(260))
def bus(context: SceneContext) -> list[Effect]:
    """A bus with the colours and textures of the scene stops in front of it."""
    return _create_occluder(context, context.background[::-1, ::-1].copy())


@BLIND.scene(recall=95, warm_up=3, scored=range(1000))
def resting(context: SceneContext) -> list[Effect]:
    """A fly lands on a plain dish as the recording starts. The user asked for an endless hold."""
    context.background[...] = 130
    context.add_call("setBackgroundImage", context.sensor.record(context.background))
    context.add_call("setHoldFrames", 10**6)
    x, y, half = (
        context.draw_integer(60, 290),
        context.draw_integer(40, 200),
        context.draw_integer(6, 12),
    )
    body = np.hypot((context.columns - x) / half, (context.rows - y) / 3) < 1
    dish = (
        context.background
        - context.draw_uniform(40, 60) * blur_image(body.astype(np.float32), 0.7)[..., None]
    )
    box = Box(x - half + 1, y - 2, 2 * half - 1, 5)

    @during(0)
    def draw_fly(builder: FrameBuilder) -> None:
        builder.image[...] = dish
        builder.add_object(box, body[box.slices])

    return [draw_fly]


@BLIND.scene(false_alarms=0.01, recall=60)
def faint(context: SceneContext) -> list[Effect]:
    """A slow animal of 8x8 pixels differs from what is under it by 12 levels in each channel."""
    offsets, y = np.roll([-12, 12, 12], context.draw_integer(0, 2)), context.draw_integer(150, 200)

    @during(0)
    def draw_animal(builder: FrameBuilder) -> None:
        builder.add_object(Box(20 + builder.time, y, 8, 8))[...] += offsets

    return [draw_animal]


@BLIND.scene(
    false_alarms=0.001, recall=60, warm_up=30, scored=range(20), size=(3840, 2160), plain_level=25
)
def meteor(context: SceneContext) -> list[Effect]:
    """Each frame of a 4K night sky has a streak somewhere: 10x2 pixels, 30 levels bright."""

    @during(0)
    def draw_streak(builder: FrameBuilder) -> None:
        builder.add_object(
            Box(context.draw_integer(100, 3700), context.draw_integer(100, 2000), 10, 2)
        )[...] += 30

    return [draw_streak]


@BLIND.scene(
    false_alarms=0.0005, margin=2, warm_up=20, scored=range(20), size=(2304, 2304), plain_level=150
)
def fish(context: SceneContext) -> list[Effect]:
    """Two fish, 6 pixels thick, swim 10 apart in a large frame. The gap is not to be filled."""
    x, y = context.draw_integer(850, 950), context.draw_integer(950, 1050)

    @during(0)
    def draw_fish(builder: FrameBuilder) -> None:
        for offset in (0, 16):
            builder.add_object(Box(x + 9 * builder.time, y + offset + 3 * builder.time, 60, 6))[
                ...
            ] -= 50

    return [draw_fish]


@BLIND.scene(recall=75)
def dead_pixels(context: SceneContext) -> list[Effect]:
    """A thermal sensor uses 500 of its 65536 counts. Its first row and a few pixels give 0."""
    alive = context.script_rng.random((context.height, context.width)) > context.draw_uniform(
        0.005, 0.02
    )
    alive[0] = False

    def record_thermal(builder: FrameBuilder) -> None:
        builder.frame = (builder.frame[..., 1].astype(np.uint16) * 2 + 29000) * alive

    return [create_walker(context), record_thermal]


@BLIND.scene(false_alarms=0.5, scored=range(100), plain_level=0)
def depth_holes(context: SceneContext) -> list[Effect]:
    """A depth camera, in millimetres, loses other pixels in each frame. A person is 300 nearer."""
    context.background += 4000 - 10 * context.rows
    hole_fraction = context.draw_uniform(0.01, 0.05)

    @during(0)
    def draw_person(builder: FrameBuilder) -> None:
        builder.add_object(Box(10 + 2 * builder.time, WALKER_TOP, 40, 100))[...] -= 300

    def record_depth(builder: FrameBuilder) -> None:
        depth = builder.image + 8 * context.sensor.noise(builder.image.shape)
        builder.frame = depth.astype(np.uint16) * (
            context.rng.random(depth.shape, np.float32) > hole_fraction
        )

    return [draw_person, record_depth]


@BLIND.scene(recall=75)
def glitch(context: SceneContext) -> list[Effect]:
    """In floats from 0 to 1, eight rows of one frame read 255. The walker comes 100 frames on."""

    def corrupt_rows(builder: FrameBuilder) -> None:
        builder.frame = builder.frame[..., 1] / np.float32(255)
        if builder.time == -100:
            builder.frame[96:104] = 255

    return [create_walker(context), corrupt_rows]


@BLIND.scene(warm_up=100, scored=range(100), plain_level=2, options={"pixelFormat": "I420"})
def full_range(context: SceneContext) -> list[Effect]:
    """Full-range YUV at night: background and walker are both below limited-range black."""
    chroma = np.full((context.height // 2, context.width), 128, np.uint8)
    sprite = np.full((WALKER_SIDE, WALKER_SIDE), 15, np.float32)

    def record_yuv(builder: FrameBuilder) -> None:
        if builder.time >= 0:
            builder.draw_object(sprite, 10 + 2 * builder.time, WALKER_TOP)
        builder.sigma = 1
        builder.frame = np.vstack([builder.frame, chroma])

    return [record_yuv]
