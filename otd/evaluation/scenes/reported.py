"""Imitations of real recordings from outside surveillance: water, night, microscopes and traps."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from otd.box import Box
from otd.evaluation.scenes.builder import (
    WALKER_SIDE,
    WALKER_TOP,
    Effect,
    FrameBuilder,
    SceneContext,
    during,
    ramp,
)
from otd.evaluation.scenes.images import FloatImage, blur_image, paste
from otd.evaluation.scenes.scene import Group
from otd.video import import_cv2

REPORTED = Group()


def _get_luma(context: SceneContext) -> FloatImage:
    return np.asarray(context.background.mean(axis=2), np.float32)


def _get_ellipse(
    context: SceneContext, x: float, y: float, rx: float, ry: float
) -> NDArray[np.bool_]:
    return np.asarray(np.hypot((context.columns - x) / rx, (context.rows - y) / ry) < 1)


def _mark_shape(builder: FrameBuilder, shape: NDArray[np.bool_]) -> None:
    """Declares each connected part of a frame-sized mask an object."""
    cv2 = import_cv2()
    for *box, _ in cv2.connectedComponentsWithStats(shape.view(np.uint8))[2][1:].tolist():
        builder.add_object(Box(*box), shape[Box(*box).slices])


def _render_spots(
    context: SceneContext, positions: NDArray[np.floating], peaks: FloatImage | float, sigma: float
) -> FloatImage:
    """Gaussian spots at `positions` (y, x), which wrap round the frame."""
    impulses = np.zeros((context.height, context.width), np.float32)
    rows, columns = (positions % impulses.shape).astype(int).T
    impulses[rows, columns] = peaks
    return blur_image(impulses, sigma) * np.float32(2 * np.pi * sigma**2)


@REPORTED.scene(recall=80, false_alarms=0.5, warm_up=100, options={"detectShadows": True})
def silhouettes(context: SceneContext) -> list[Effect]:
    """Fish in turbid water are flat shapes with a shadow's brightness, beside a darker one."""
    context.background[...] = 0.15 * blur_image(_get_luma(context), 1)[..., None] + (65, 72, 70)
    haze, gains = (
        blur_image(context.background, 6),
        [0.3, *context.script_rng.uniform(0.6, 0.75, 4).tolist()],
    )

    @during(0)
    def draw_fish(builder: FrameBuilder) -> None:
        for n, gain in enumerate(gains):
            x = (2 * builder.time + 70 * n) % context.width
            body = _get_ellipse(context, x, 50 + 35 * n, 39 - 3 * n, 10.5 - 0.75 * n)
            alpha = blur_image(body.astype(np.float32), 2)[..., None]
            builder.image += alpha * (gain * haze - builder.image)
            _mark_shape(builder, body)

    return [draw_fish]


@REPORTED.scene(recall=70, false_alarms=0.5, warm_up=900, scored=range(100, 400))
def loiterer(context: SceneContext) -> list[Effect]:
    """Under infrared, a faint figure edges out and waits at a gate where a torch has glinted."""
    context.background[...] = 0.15 * blur_image(_get_luma(context), 1)[..., None] + 45
    x, y = context.draw_integer(100, 250), context.draw_integer(90, 130)
    level = context.background[y : y + 60, x : x + 12].mean() + 24
    sprite = context.create_object_texture((12, 60), [level] * 3, contrast=3.5)

    def draw_gate(builder: FrameBuilder) -> None:
        time = builder.time
        if time < -300 and time % 100 < 20:
            centre = np.array([[y + 30 + 25 * np.sin(time / 23), x + 6 + 5 * np.sin(time / 7)]])
            builder.image += _render_spots(context, centre, 120, 3.9)[..., None]
        if time >= 0:
            builder.draw_object(
                sprite[:, : 1 + int(11 * ramp(time, 60))], x + round(4 * np.sin(time / 50)), y
            )

    return [draw_gate]


@REPORTED.scene(recall=70, false_alarms=0.5, margin=4, warm_up=30)
def particles(context: SceneContext) -> list[Effect]:
    """Under a microscope, 150 faint specks diffuse. The empty slide was given."""
    context.background[...] = (60, 132, 152)
    context.add_call("setBackgroundImage", context.sensor.record(context.background))
    positions = context.script_rng.uniform(0, (context.height, context.width), (150, 2)).astype(
        np.float32
    )
    depths = context.script_rng.uniform(12, 26, 150).astype(np.float32)

    @during(0)
    def draw_specks(builder: FrameBuilder) -> None:
        positions[...] += context.script_rng.normal(0, 0.5, positions.shape)
        specks = _render_spots(context, positions, depths, 2)
        builder.image -= specks[..., None]
        _mark_shape(builder, specks > 10)

    return [draw_specks]


@REPORTED.scene(recall=70, false_alarms=0.5, margin=4, warm_up=0, scored=range(200))
def drifting_cells(context: SceneContext) -> list[Effect]:
    """Dark cells drift together over a plain slide. `train` is given the recording first."""
    steps = context.script_rng.normal(context.script_rng.uniform(0.1, 0.2, 2), 0.3, (200, 60, 2))
    paths = context.script_rng.uniform(0, (context.height, context.width), (60, 2)) + steps.cumsum(
        axis=0
    )
    covers = [np.minimum(_render_spots(context, positions, 1, 3), 1) for positions in paths]
    recording = [context.sensor.record(np.dstack([150 - 80 * cover] * 3)) for cover in covers]
    context.add_call("train", recording)

    def replay_frame(builder: FrameBuilder) -> None:
        builder.frame = recording[builder.time]
        _mark_shape(builder, covers[builder.time] > 0.3)

    return [replay_frame]


@REPORTED.scene(recall=50, margin=4, warm_up=10, scored=range(60))
def speckle(context: SceneContext) -> list[Effect]:
    """Sonar has new speckle in each frame, and a thin echo swims across."""
    cv2, seabed = import_cv2(), 25 + _get_luma(context) / 4

    def record_sonar(builder: FrameBuilder) -> None:
        echo = _get_ellipse(context, 30 + 4.5 * builder.time, 150 - builder.time, 16, 3) & (
            builder.time >= 0
        )
        noise = 28 * cv2.blur(context.rng.standard_normal(seabed.shape, np.float32), (4, 2))
        builder.frame = np.clip(seabed + 65 * echo + noise, 0, 255).astype(np.uint8)
        _mark_shape(builder, echo)

    return [record_sonar]


@REPORTED.scene(recall=70, false_alarms=0.5, warm_up=60)
def mist(context: SceneContext) -> list[Effect]:
    """Streaks of mist gust through an infrared beam, and lift for a while."""
    cv2, sprite = (
        import_cv2(),
        context.create_object_texture((WALKER_SIDE, WALKER_SIDE), [212] * 3, contrast=4),
    )
    context.background[...] = 0.6 * _get_luma(context)[..., None]
    beam = np.minimum(context.rows / context.height + 0.2, 1)

    def draw_mist(builder: FrameBuilder) -> None:
        if builder.time >= 0:
            builder.draw_object(sprite, 10 + 2 * builder.time, WALKER_TOP)
        noise = context.rng.standard_normal((context.height, context.width), np.float32)
        streaks = cv2.GaussianBlur(noise, (0, 0), 3, sigmaY=22)
        gusts = 0.13 * context.rng.random() * np.maximum(streaks / streaks.std() - 0.5, 0) ** 2
        density = 0.5 - 0.4 * (ramp(builder.time - 20, 6) - ramp(builder.time - 85, 6))
        builder.image += (beam * np.minimum(density + gusts, 0.9))[..., None] * (
            200 - builder.image
        )

    return [draw_mist]


@REPORTED.scene(false_alarms=0.05, warm_up=10, scored=range(50))
def time_lapse(context: SceneContext) -> list[Effect]:
    """Sunlit sprigs keep one position for some frames, and then another."""
    cv2, sprite = import_cv2(), context.create_object_texture((WALKER_SIDE, WALKER_SIDE))
    centres = context.script_rng.integers((30, 15), (context.width - 30, 70), (5, 1, 2))
    leaves = centres + context.script_rng.integers(-10, 11, (5, 4, 2))
    angles, shifts = context.script_rng.uniform(0, 180, 20).tolist(), np.zeros((5, 1, 2), int)

    def draw_sprigs(builder: FrameBuilder) -> None:
        moves = (context.script_rng.random(5) < 0.1) | (builder.time == -9)
        shifts[moves] = context.script_rng.integers(-3, 4, shifts.shape)[moves]
        for centre, angle in zip((leaves + shifts).reshape(-1, 2).tolist(), angles, strict=True):
            cv2.ellipse(builder.image, centre, (7, 2), angle, 0, 360, (90, 220, 190), -1)
        if builder.time >= 0:
            builder.draw_object(sprite, 6 * builder.time, 130)

    return [draw_sprigs]


@REPORTED.scene(recall=90, false_alarms=0.01, scored=range(300))
def approach(context: SceneContext) -> list[Effect]:
    """An object comes straight at the camera, so it grows without moving."""
    x, y, final_side = (
        context.draw_integer(120, 240),
        context.draw_integer(100, 150),
        context.draw_integer(70, 100),
    )
    surface = context.create_object_texture(context.size)

    @during(0)
    def draw_object(builder: FrameBuilder) -> None:
        side = int(final_side / (8 - 7 * builder.time / 299))
        box = Box(x - side // 2, y - side // 2, side, side)
        builder.add_object(paste(builder.image, surface[box.slices], box.x, box.y))

    return [draw_object]


@REPORTED.scene(recall=80, false_alarms=5, warm_up=60, scored=range(15))
def frame_filling_object(context: SceneContext) -> list[Effect]:
    """An animal at a camera trap's lens covers nine tenths of the frame at once."""
    fur = context.create_object_texture((context.width - 22, context.height - 11)) / np.float32(2)
    return [during(0)(lambda builder: builder.draw_object(fur, 6, 8))]
