"""Still images, for backgrounds and for the surfaces of objects."""

from __future__ import annotations

import cv2
import numpy as np

from training.scenes.canvas import Floats, Scene, colourise

Size = tuple[int, int]


def generate_texture(scene: Scene, size: Size) -> Floats:
    """One colour, with noise at a few scales."""
    image = np.empty((size[1], size[0], 3), np.float32)
    image[:] = scene.draw_colour()
    for _ in range(scene.rng.integers(1, 4)):
        colour = scene.draw_log_uniform(1, 30) * (1 + scene.rng.normal(0, 0.25, 3))
        image += colourise(scene.draw_noise(scene.draw_log_uniform(1, 60), size), colour)
    if scene.draw_bool(0.25):  # independent pixels, in grey or in colour
        shape = size[1], size[0], scene.draw_item((1, 3))
        image += scene.rng.standard_normal(shape, np.float32) * scene.draw_log_uniform(4, 70)
    return image


def generate_shapes(scene: Scene, size: Size) -> Floats:
    """A dead-leaves image: shapes of all sizes that occlude each other."""
    image = np.empty((size[1], size[0], 3), np.float32)
    image[:] = base = scene.draw_colour()
    contrast = scene.draw_uniform(0.2, 1)
    for extent in np.geomspace(max(size) / 2, 2, int(scene.draw_log_uniform(4, 200))):
        x, y = (scene.rng.random(2) * size).astype(int).tolist()
        width, height = (extent * np.exp(scene.rng.normal(-0.5, 0.6, 2))).astype(int).tolist()
        colour = (base + contrast * (scene.draw_colour() - base)).tolist()
        if scene.draw_bool(0.6):
            cv2.rectangle(image, (x - width, y - height), (x + width, y + height), colour, -1)
        else:
            cv2.ellipse(
                image, (x, y), (width, height), scene.draw_uniform(0, 180), 0, 360, colour, -1
            )
    grain = scene.draw_noise(scene.draw_log_uniform(1, 8), size)
    image *= colourise(grain, np.full(3, scene.draw_log_uniform(0.003, 0.15)), 1)
    return cv2.GaussianBlur(image, (0, 0), scene.draw_uniform(0.2, 1.2))


def crop_photograph(scene: Scene, size: Size) -> Floats:
    clip = scene.draw_item(scene.dataset.labelled)
    frame = clip.frames[scene.rng.integers(len(clip.frames))]
    scale = max(scene.draw_log_uniform(0.6, 1.6), *np.divide(size, frame.shape[1::-1]))
    width, height = (max(int(side / scale), 1) for side in size)
    top = scene.rng.integers(frame.shape[0] - height + 1)
    left = scene.rng.integers(frame.shape[1] - width + 1)
    crop = frame[top : top + height, left : left + width]
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(crop, size, interpolation=interpolation), np.float32)


def draw_still(scene: Scene, size: Size) -> Floats:
    photograph_weight = 4 if scene.dataset.labelled else 0
    source = scene.draw_item(
        (generate_texture, generate_shapes, crop_photograph), (2, 3, photograph_weight)
    )
    return np.asarray(np.clip(source(scene, size), 0, 255))
