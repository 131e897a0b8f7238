"""The first layer of a scene: real video, or a still under a camera that may move."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from otd.evaluation.scoring import FOREGROUND, UNKNOWN
from otd.video import Image
from training.data import Clip
from training.scenes.canvas import Canvas, Floats, Scene
from training.scenes.stills import draw_still

MAX_WARM_UP_FRAMES = 60


class Background(NamedTuple):
    render: Callable[[int, bool], Canvas]  # from the time, and whether truth is needed
    labelled_times: list[int]
    has_exact_truth: bool = True


def create_empty_truth(scene: Scene) -> Image:
    return np.zeros((scene.height, scene.width), np.uint8)


def draw_crop(scene: Scene, clip: Clip, target: Floats | None) -> Callable[[Image, bool], Image]:
    """Crops, scales and mirrors a frame of `clip`, or its truth. The crop holds `target` (y, x)."""
    shape = np.array(clip.frames.shape[1:3])
    size = np.array([scene.height, scene.width])
    fitting = float(np.max(size / shape))
    scale = scene.draw_log_uniform(fitting, max(fitting, 1.3 * math.sqrt(scene.cell_side / 4)))
    scale = max(1, fitting) if scene.draw_bool(0.4) else scale
    extent = np.minimum(np.rint(size / scale).astype(int), shape)
    corner = scene.rng.random(2) * (shape - extent + 1)
    if target is not None:
        corner = np.clip(target - scene.rng.random(2) * extent, 0, shape - extent)
    (top, left), (height, width) = corner.astype(int), extent
    is_mirrored = scene.draw_bool(0.5)

    def crop_image(image: Image, is_truth: bool) -> Image:
        interpolation = cv2.INTER_NEAREST_EXACT if is_truth else cv2.INTER_LINEAR
        crop = image[top : top + height, left : left + width]
        crop = cv2.resize(crop, scene.size, interpolation=interpolation)
        return cv2.flip(crop, 1) if is_mirrored else crop

    return crop_image


def exclude_outlines(truth: Image) -> Image:
    """Real labels are drawn generously, so their outermost pixels are not scored."""
    is_outline = (truth == FOREGROUND) & (cv2.erode(truth, np.ones((3, 3), np.uint8)) < UNKNOWN)
    return np.where(is_outline, np.uint8(UNKNOWN), truth)


def draw_labelled_video(scene: Scene) -> Background:
    """A stretch of a labelled clip that ends in a labelled frame. It sets `scene.length`."""
    clips = scene.dataset.labelled
    clip = scene.draw_item(clips, [min(len(clip.labelled), 200) ** 0.4 for clip in clips])
    stride = scene.draw_item((1, 2, 3, 6, -1, -2), (8, 3, 1, 0.5, 2, 1))
    end = scene.draw_item(list(clip.labelled))
    indices = [
        i for i in range(end, end - stride * scene.length, -stride) if 0 <= i < len(clip.frames)
    ]
    indices.reverse()
    if stride > 0 and scene.draw_bool(0.75):
        indices = [*range(0, indices[0], indices[0] // MAX_WARM_UP_FRAMES + 1), *indices]
    scene.length = len(indices)
    foreground = np.argwhere(clip.truths[clip.labelled[end]] == FOREGROUND)
    has_target = len(foreground) > 0 and scene.draw_bool(0.7)
    crop_image = draw_crop(scene, clip, scene.rng.choice(foreground) if has_target else None)

    def render(time: int, needs_truth: bool) -> Canvas:
        index = indices[time]
        truth = (
            crop_image(exclude_outlines(clip.truths[clip.labelled[index]]), True)
            if needs_truth
            else None
        )
        return Canvas(time, crop_image(clip.frames[index], False).astype(np.float32), truth)

    return Background(
        render, [t for t, index in enumerate(indices) if index in clip.labelled], False
    )


def draw_nuisance_video(scene: Scene) -> Background:
    """Water, flags or fire, played forwards and backwards, alone or as a part of a still."""
    clip = scene.draw_item(scene.dataset.nuisance)
    crop_image, last = draw_crop(scene, clip, None), len(clip.frames) - 1
    start, stride = scene.rng.integers(2 * last), scene.draw_item((1, 1, 1, 2, 4))
    region = scene.draw_region() if scene.draw_bool(0.3) else None
    still = draw_still(scene, scene.size)

    def render(time: int, needs_truth: bool) -> Canvas:
        index = abs((start + stride * time) % (2 * last) - last)
        pixels: Floats = crop_image(clip.frames[index], False).astype(np.float32)
        if region is not None:
            pixels = cv2.blendLinear(pixels, still, region, 1 - region)
        return Canvas(time, pixels, create_empty_truth(scene) if needs_truth else None)

    return Background(render, list(range(scene.length)))


def draw_fixed_camera(scene: Scene) -> Background:
    still = draw_still(scene, scene.size)
    if scene.draw_bool(0.5 if scene.is_clean else 0.15):  # a plain wall, a slide or turbid water
        scene.is_plain, contrast = True, max(scene.draw_uniform(-0.09, 0.2), 0)
        slope = scene.rng.normal(0, 60) * scene.draw_bool(0.3)
        level = scene.draw_colour() + slope * np.linspace(-0.5, 0.5, scene.height)[:, None, None]
        still[:] = np.clip(level + (still - still.mean(axis=(0, 1))) * contrast, 0, 255)
    return Background(
        lambda time, needs_truth: Canvas(
            time, still.copy(), create_empty_truth(scene) if needs_truth else None
        ),
        list(range(scene.length)),
    )


def draw_camera_path(scene: Scene) -> Floats:
    """For each frame: the shift right and down in pixels, the roll in degrees, and the log zoom."""
    times, unit = np.arange(scene.length)[:, None], scene.cell_side / 4
    axes = np.array([unit, unit * scene.draw_uniform(0.2, 1), 0.15, 0.002])
    kind, start = scene.draw_item(("shake", "wander", "pan", "knock")), scene.draw_start()
    if kind == "shake":
        path = scene.rng.normal(0, scene.draw_log_uniform(0.15, 3), (scene.length, 4))
    elif kind == "wander":
        phases = scene.rng.uniform(0.02, 0.3, 4) * times + scene.rng.uniform(0, 6, 4)
        path = np.sin(phases) * scene.draw_log_uniform(1, 12)
    elif kind == "pan":
        path = np.clip(times - start, 0, 80) * scene.rng.normal(0, 1, 4) * [2, 1, 0.2, 1]
    else:
        path = scene.rng.normal(0, 4, 4) * np.ones_like(times)
    return np.asarray(path * axes * (times >= start))


def draw_moving_camera(scene: Scene) -> Background:
    """A nearer layer may move faster than the rest, which is parallax."""
    scene.length = min(scene.length, 120)
    world_size = 3 * scene.width // 2, 3 * scene.height // 2
    world, path = draw_still(scene, world_size), draw_camera_path(scene)
    parallax = scene.draw_log_uniform(0.03, 0.4) * scene.draw_bool(0.65)
    near = scene.draw_region(scene.draw_log_uniform(0.02, 1))

    def view_world(pose: Floats) -> Floats:
        centre = np.divide(world_size, 2) + pose[:2]
        matrix = cv2.getRotationMatrix2D(tuple(centre), pose[2], math.exp(pose[3]))
        matrix[:, 2] += np.divide(scene.size, 2) - centre
        return cv2.warpAffine(world, matrix, scene.size, borderMode=cv2.BORDER_REFLECT)

    rows, columns = np.mgrid[: scene.height, : scene.width].astype(np.float32)

    def render(time: int, needs_truth: bool) -> Canvas:
        pixels = view_world(path[time])
        if parallax:
            dx, dy = (parallax * path[time, :2]).tolist()
            maps = columns + dx * near, rows + dy * near
            pixels = cv2.remap(pixels, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return Canvas(time, pixels, create_empty_truth(scene) if needs_truth else None)

    return Background(render, list(range(scene.length)))
