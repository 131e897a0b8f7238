"""Chooses the parts of an episode, and how often each occurs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from otd.video import Image
from training.data import Dataset
from training.scenes import backgrounds, dynamics, lighting, objects
from training.scenes.backgrounds import Background
from training.scenes.canvas import Canvas, Layer, Scene
from training.scenes.sensor import Sensor, draw_sensor

COLUMNS, ROWS = 40, 32  # cells of every episode
CELL_SIDES = {4: 0.56, 8: 0.37, 16: 0.07}
LENGTHS = {4: (30, 300), 8: (25, 170), 16: (15, 35)}  # frames, by cell side
WARM_UP_RENDERED_FRAMES, MAX_WARM_UP_FRAMES = 8, 280
FRAME_FORMATS = {"BGR": 0.68, "I420": 0.14, "grey": 0.12, "thermal": 0.06}
FRAMES_PER_SAMPLE, MIN_SAMPLES, MAX_SAMPLES = 5, 12, 30

Probabilities = dict[Callable[[Scene], Layer], float]
DYNAMICS: Probabilities = {
    dynamics.draw_foliage: 0.17,
    dynamics.draw_sprigs: 0.05,
    dynamics.draw_fluid: 0.15,
    dynamics.draw_mist: 0.1,
    dynamics.draw_display: 0.12,
}
DISTURBANCES: Probabilities = {
    objects.draw_particles: 0.06,
    dynamics.draw_precipitation: 0.04,
    lighting.draw_soft_light: 0.18,
    lighting.draw_beam: 0.11,
    lighting.draw_hard_light: 0.13,
    lighting.draw_global_light: 0.15,
    lighting.draw_flicker: 0.02,
    lighting.draw_auto_exposure: 0.08,
    lighting.draw_defocus: 0.08,
    lighting.draw_night_mode: 0.025,
    lighting.draw_lens_cover: 0.025,
}


@dataclass(frozen=True)
class Episode:
    frames: Iterator[tuple[Image, Image | None]]  # with truth where a sample is to be taken
    cell_side: int
    pixel_format: str | None
    hold_frames: int | None
    roi: Image | None
    is_seeded: bool  # the first frame has no objects, and is for setBackgroundImage
    has_exact_truth: bool
    is_nuisance_video: bool
    # A wrong varThreshold for some frames makes errors, from which the network must recover.
    perturbed_frames: range
    perturbed_threshold: float


def draw_layers(scene: Scene, probabilities: Probabilities, factor: float) -> list[Layer]:
    return [
        draw(scene)
        for draw, probability in probabilities.items()
        if scene.draw_bool(factor * probability)
    ]


def draw_roi(scene: Scene) -> Image:
    """A rectangle of any size, which an object may well fill."""
    extent = scene.draw_log_uniform(0.015, 0.7) * np.exp(scene.rng.normal(0, 0.2, 2)) * scene.size
    centre = (0.35 + 0.3 * scene.rng.random(2)) * scene.size
    (left, top), (right, bottom) = (
        np.rint([centre - extent / 2, centre + extent / 2]).astype(int).clip(0)
    )
    roi = np.zeros((scene.height, scene.width), np.uint8)
    roi[top : bottom + 1, left : right + 1] = 1
    return roi


def draw_warm_up(
    scene: Scene, background: Background, layers: list[Layer], record: Sensor, is_dynamic: bool
) -> list[Image]:
    """Frames before time 0, for a mature model. A few are rendered, and repeated to and fro."""
    times = range(-WARM_UP_RENDERED_FRAMES * (1 + 2 * is_dynamic), 0)
    frames = [record(render_canvas(background.render(time, False), layers)) for time in times]
    cycle = frames[-2:0:-1] + frames
    return (cycle * 20)[
        -int(scene.draw_log_uniform(1.5 if scene.is_clean else 4, MAX_WARM_UP_FRAMES)) :
    ]


def render_canvas(canvas: Canvas, layers: list[Layer]) -> Canvas:
    for layer in layers:
        layer(canvas)
    return canvas


def compose_episode(dataset: Dataset, rng: np.random.Generator) -> Episode:
    side = int(rng.choice(list(CELL_SIDES), p=list(CELL_SIDES.values())))
    scene = Scene(rng, dataset, COLUMNS * side, ROWS * side, side)
    weights = {
        backgrounds.draw_labelled_video: 0.3 * (bool(dataset.labelled) and side < 16),
        backgrounds.draw_nuisance_video: 0.13 * (bool(dataset.nuisance) and side < 16),
        backgrounds.draw_fixed_camera: 0.85,
        backgrounds.draw_moving_camera: 0.09,
    }
    source = scene.draw_item(list(weights), list(weights.values()))
    is_fixed = source is backgrounds.draw_fixed_camera
    is_real = source in (backgrounds.draw_labelled_video, backgrounds.draw_nuisance_video)
    scene.is_clean = is_fixed and scene.draw_bool(0.45)
    # Graphics often lie on the cells' boundaries, where no cell holds their outline.
    scene.alignment = side if scene.draw_bool(0.3 if scene.is_clean else 0.06) else 1
    has_warm_up = is_fixed and scene.draw_bool(0.6)
    if is_fixed and scene.draw_bool(0.25):
        scene.hold_frames = int(scene.draw_log_uniform(20, 2000))
    roi = draw_roi(scene) if scene.draw_bool(0.15 if scene.is_clean else 0.06) else None
    min_length, max_length = LENGTHS[side]
    scene.length = int(
        scene.draw_log_uniform(min_length, max_length)
        * (1.8 if is_real else 0.6 if has_warm_up else 1)
    )
    if scene.is_clean and scene.draw_bool(0.6):  # cheap, and mostly of an object's first frames
        scene.length = int(scene.draw_uniform(5, 14))
    elif scene.is_clean and side == 4 and scene.draw_bool(0.25):  # as long as the default hold
        scene.length = int(scene.draw_uniform(250, 600))
    background = source(scene)

    background_layers = draw_layers(scene, DYNAMICS, is_fixed and not scene.is_clean)
    has_objects = scene.is_clean or scene.draw_bool(0.9 if background.has_exact_truth else 0.4)
    object_layers = [objects.draw_objects(scene, roi is not None)] if has_objects else []
    disturbances = draw_layers(
        scene, DISTURBANCES, 0.35 if scene.is_clean else 0.5 if is_real else 1
    )
    layers = background_layers + object_layers + disturbances
    frame_format = scene.draw_item(list(FRAME_FORMATS), list(FRAME_FORMATS.values()))
    record = draw_sensor(scene, frame_format, is_real)
    is_seeded = has_warm_up and scene.draw_bool(0.2)
    warm_up_layers = background_layers + ([] if is_seeded else object_layers)
    warm_up = (
        draw_warm_up(scene, background, warm_up_layers, record, bool(background_layers))
        if has_warm_up
        else []
    )

    first = int(scene.draw_uniform(1, 0.8 * scene.length))
    is_perturbed = not scene.is_clean and scene.draw_bool(0.2)
    duration = int(scene.draw_log_uniform(2, 2 + scene.length / 3)) * is_perturbed
    perturbed = range(first, first + duration)
    times = [t for t in background.labelled_times if (t > 0 or warm_up) and t not in perturbed]
    sample_count = min(max(scene.length // FRAMES_PER_SAMPLE, MIN_SAMPLES), MAX_SAMPLES)
    sample_times = set(rng.permutation(times)[:sample_count].tolist())

    def render_frames() -> Iterator[tuple[Image, Image | None]]:
        yield from ((frame, None) for frame in warm_up)
        for time in range(max(sample_times, default=-1) + 1):
            canvas = render_canvas(background.render(time, time in sample_times), layers)
            yield record(canvas), canvas.truth

    return Episode(
        frames=render_frames(),
        cell_side=side,
        pixel_format="I420" if frame_format == "I420" else None,
        hold_frames=scene.hold_frames,
        roi=roi,
        is_seeded=is_seeded,
        has_exact_truth=background.has_exact_truth,
        is_nuisance_video=source is backgrounds.draw_nuisance_video,
        perturbed_frames=range(len(warm_up) + perturbed.start, len(warm_up) + perturbed.stop),
        perturbed_threshold=scene.draw_log_uniform(*scene.draw_item(((0.3, 4), (60, 600)), (4, 1))),
    )
