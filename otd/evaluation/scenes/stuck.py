"""Scenes that provoke persistent false positives."""

from __future__ import annotations

import numpy as np

from otd.evaluation.scenes.builder import (
    WALKER_COLOUR,
    WALKER_SIDE,
    Effect,
    FrameBuilder,
    SceneContext,
    create_walker,
    during,
    replace_background,
)
from otd.evaluation.scenes.images import FloatImage, blur_image, create_texture, paste, render_view
from otd.evaluation.scenes.scene import Group
from otd.video import import_cv2

STUCK = Group()
AFTER_CHANGE = range(25, 175)  # the frames scored after a change that lasts


@STUCK.scene(false_alarms=0.01, scored=range(52, 202))
def smear(context: SceneContext) -> list[Effect]:
    """For 50 frames after a lost packet, the decoder repeats one row to the foot of the frame."""
    row = context.draw_integer(110, 170)
    return [
        during(0, 50)(lambda builder: np.copyto(builder.image[row:], builder.image[row])),
        create_walker(context, 52),
    ]


def _change_view_permanently(context: SceneContext, view: FloatImage) -> list[Effect]:
    return [during(0)(replace_background(view)), create_walker(context, AFTER_CHANGE.start)]


@STUCK.scene(scored=AFTER_CHANGE)
def refocus(context: SceneContext) -> list[Effect]:
    """The camera goes out of focus permanently."""
    return _change_view_permanently(
        context, blur_image(context.background, context.draw_uniform(1.5, 3))
    )


@STUCK.scene()
def hunting(context: SceneContext) -> list[Effect]:
    """Twice, the autofocus loses the scene and finds it again within 25 frames."""
    max_sigma = context.draw_uniform(2, 3)

    @during(0)
    def defocus_lens(builder: FrameBuilder) -> None:
        if 0 < (phase := (builder.time % 75 - 20) / 25) < 1:
            builder.image = blur_image(builder.image, max_sigma * np.sin(np.pi * phase) ** 2)

    return [create_walker(context), defocus_lens]


@STUCK.scene(scored=AFTER_CHANGE)
def knock(context: SceneContext) -> list[Effect]:
    """The camera is left rolled by a degree or two."""
    return _change_view_permanently(
        context,
        render_view(
            context.background,
            context.size,
            context.draw_uniform(0.7, 2),
            context.draw_uniform(1, 1.03),
        ),
    )


@STUCK.scene(scored=AFTER_CHANGE)
def new_view(context: SceneContext) -> list[Effect]:
    """From one frame to the next, the camera looks a third of its width to the left."""
    return _change_view_permanently(
        context,
        render_view(context.background, context.size, right=-context.draw_uniform(100, 140)),
    )


@STUCK.scene(scored=range(90, 240))
def knock_in_wind(context: SceneContext) -> list[Effect]:
    """The view jumps by 16 pixels, and the noise learnt for swaying trees must jump with it."""
    cv2 = import_cv2()
    rows, columns = (a.copy() for a in np.broadcast_arrays(context.rows[:90], context.columns))
    amplitude = np.float32(3) * (columns // 40 % 2 == 0)

    def sway_trees(builder: FrameBuilder) -> None:
        sources = columns + amplitude * np.sin(
            context.rows[:90] / 9 + context.draw_uniform(0, 2 * np.pi)
        )
        builder.image[:90] = cv2.remap(
            context.background, sources, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
        )

    return [
        sway_trees,
        create_walker(context, 90),
        during(0)(lambda builder: builder.move_camera(16, 0)),
    ]


def _create_car_park(context: SceneContext, speed: int) -> list[Effect]:
    """A car stands from time 0, and is background by the time that frames are scored."""
    car, period = (
        context.create_object_texture((WALKER_SIDE, WALKER_SIDE)),
        context.draw_integer(80, 120),
    )
    person = context.create_object_texture((30, 50), np.subtract(255, WALKER_COLOUR))

    def draw_car(builder: FrameBuilder) -> None:
        if builder.time >= 0 or speed:
            paste(builder.image, car, 150 + speed * min(builder.time, 0), 120)

    return [
        draw_car,
        during(0)(lambda builder: builder.draw_object(person, builder.time % period * 10, 115)),
    ]


@STUCK.scene(false_alarms=0.05, scored=range(600, 900))
def parked(context: SceneContext) -> list[Effect]:
    """People hurry past a car that is suddenly there. Its hold of 500 frames must still end."""
    return _create_car_park(context, speed=0)


@STUCK.scene(false_alarms=0.05, scored=range(600, 900))
def driven_in(context: SceneContext) -> list[Effect]:
    """The same, with a car that drives in, and so gets the full hold time."""
    return _create_car_park(context, speed=4)


@STUCK.scene(false_alarms=0.01, scored=range(300, 450))
def beacon(context: SceneContext) -> list[Effect]:
    """A red lamp goes on and off all the time."""
    glass, half_period = (
        np.hypot(context.columns - 200, context.rows - 50) < 8,
        context.draw_integer(3, 40),
    )

    def draw_lamp(builder: FrameBuilder) -> None:
        if builder.time % (2 * half_period) < half_period:
            builder.image[glass] = (0, 0, 255)

    return [create_walker(context, 300), draw_lamp]


@STUCK.scene(false_alarms=0.01, scored=range(300, 450))
def clock(context: SceneContext) -> list[Effect]:
    """The camera writes the time into its five frames a second. A minute turns while scored."""
    cv2 = import_cv2()

    def draw_clock(builder: FrameBuilder) -> None:
        minutes, seconds = divmod(35 * 60 + builder.time // 5 - 70, 60)
        corner, ink = builder.image[:24, 264:], np.zeros((24, context.width - 264), np.uint8)
        text = f"12:{minutes:02}:{seconds:02}"
        cv2.putText(ink, text, (6, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.45, 255, 1, cv2.LINE_AA)
        corner += ink[..., None] / 255 * (255 - corner)

    return [create_walker(context, 300), draw_clock]


@STUCK.scene(false_alarms=0.5, recall=70)
def headlights(context: SceneContext) -> list[Effect]:
    """Twice in the night, a beam from beyond the frame makes the ground three times as bright."""
    colour = (context.draw_uniform(0.8, 1.1) * np.array([0.6, 0.7, 0.75])).astype(np.float32)

    def draw_beam(builder: FrameBuilder) -> None:
        if builder.time < 0:
            builder.apply_gain(0.25)
            return
        middle = builder.time % 75 * 13 - 150
        distance = np.hypot((context.columns - middle) / 90, (context.rows - 160) / 45)
        beam = np.exp(-(np.minimum(distance, 2) ** 4))
        builder.image *= np.dstack([0.25 + gain * beam for gain in colour])

    return [create_walker(context), draw_beam]


@STUCK.scene(false_alarms=0.2)
def cloud_shadow(context: SceneContext) -> list[Effect]:
    """The soft shadow of a small cloud crosses the ground."""
    depth, radius = context.draw_uniform(0.25, 0.45), context.draw_uniform(4000, 12000) ** 0.5

    @during(0)
    def draw_shadow(builder: FrameBuilder) -> None:
        distance = np.hypot(context.columns - (4 * builder.time - 200), context.rows - 120) / radius
        builder.apply_gain(1 - depth * np.exp(-(distance**2)))

    return [create_walker(context), draw_shadow]


@STUCK.scene(false_alarms=0.2, warm_up=20)
def sunshine(context: SceneContext) -> list[Effect]:
    """On a new model, low sun spreads from a corner, raises the contrast and casts shadows."""
    relief = context.background - blur_image(context.background, 1.5)
    exposed = np.clip(1 + 2 * create_texture(context.size, 21, context.script_rng), 0, 1)
    warmth = (context.draw_uniform(0.25, 0.45) * np.array([0.75, 1, 1.15])).astype(np.float32)
    distance = np.hypot(context.width - context.columns, 1.5 * (context.height - context.rows))[
        ..., None
    ]
    draw_walker = create_walker(context)

    @during(0)
    def draw_sunlight(builder: FrameBuilder) -> None:
        lit = exposed * np.clip((4 * min(builder.time, 50) - distance) / 40, 0, 1)
        builder.image += 0.6 * lit * relief
        draw_walker(builder)
        builder.image *= 1 + lit * warmth

    return [draw_sunlight]
