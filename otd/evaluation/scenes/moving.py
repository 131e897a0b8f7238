"""Scenes from a moving camera."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from otd.evaluation.scenes.builder import Effect, FrameBuilder, SceneContext, create_walker, ramp
from otd.evaluation.scenes.images import create_texture, render_view
from otd.evaluation.scenes.scene import Group
from otd.video import import_cv2

MOVING = Group()
LIMITS = {"false_alarms": 0.5, "recall": 80, "warm_up": 100}


def _create_moving_camera(
    context: SceneContext, pose: Callable[[int], Iterable[float]], start: int = 0
) -> list[Effect]:
    """The world is the background, enlarged and given detail. `pose` gives the view's arguments."""
    cv2, size = import_cv2(), (3 * context.width, 2 * context.height)
    world = cv2.resize(context.background, size, interpolation=cv2.INTER_CUBIC)
    world += 6 * create_texture(size, 2.8, context.script_rng)

    def draw_view(builder: FrameBuilder) -> None:
        builder.image = render_view(world, context.size, *pose(builder.time))

    return [draw_view, create_walker(context, start, x=50)]


@MOVING.scene(**LIMITS, scored=range(100))
def pan(context: SceneContext) -> list[Effect]:
    """A steady pan, with a slight tilt."""
    speed = context.draw_uniform(0.7, 3)
    return _create_moving_camera(context, lambda time: (0, 1, speed * time, time / 5))


@MOVING.scene(**LIMITS, scored=range(100))
def zoom(context: SceneContext) -> list[Effect]:
    """A steady zoom, in or out."""
    factor = context.draw_uniform(1.002, 1.004) ** (2 * context.draw_integer(0, 1) - 1)
    return _create_moving_camera(context, lambda time: (0, factor**time, 0, 0))


@MOVING.scene(**LIMITS, scored=range(100))
def hand_held(context: SceneContext) -> list[Effect]:
    """Roll, distance and aim all wander, and turn about every ten frames."""
    wander = create_texture((200, 1), 9, context.script_rng, channels=4)[0] * (1.1, 0.008, 10.6, 8)
    return _create_moving_camera(context, lambda time: wander[time + 100] + (0, 1, 0, 0))


@MOVING.scene(**LIMITS, scored=range(145, 245))
def patrol(context: SceneContext) -> list[Effect]:
    """The camera visits another preset for 100 frames. Scoring starts 5 frames after its return."""
    away = context.draw_uniform(250, 340)
    return _create_moving_camera(
        context, lambda time: (0, 1, away * (ramp(time, 20) - ramp(time - 120, 20)), 0), 145
    )
