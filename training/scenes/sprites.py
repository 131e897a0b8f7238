"""The appearance of objects: cut-outs and generated shapes, as BGRA with alpha from 0 to 1."""

from __future__ import annotations

import cv2
import numpy as np

from otd.video import Image
from training.scenes.canvas import Floats, Scene
from training.scenes.stills import draw_still, generate_shapes, generate_texture

GAIT_PHASES = 6


def resize_cutout(cutout: Image, height: float) -> Floats:
    size = max(round(cutout.shape[1] * height / cutout.shape[0]), 2), max(round(height), 2)
    interpolation = cv2.INTER_AREA if height < len(cutout) else cv2.INTER_LINEAR
    resized = cv2.resize(cutout, size, interpolation=interpolation)
    return cv2.multiply(resized, (1, 1, 1, 1 / 255), dtype=cv2.CV_32F)


def animate_gait(scene: Scene, sprite: Floats) -> list[Floats]:
    """Frames in which the lower half spreads and closes, as legs do."""
    sprite = np.pad(sprite, ((0, 0), (sprite.shape[1] // 4,) * 2, (0, 0)))
    rows, columns = np.mgrid[: sprite.shape[0], : sprite.shape[1]].astype(np.float32)
    spread = np.maximum(2 * rows / len(sprite) - 1, 0) * (columns - sprite.shape[1] / 2)
    amounts = np.linspace(-0.4, 0.3, GAIT_PHASES) * scene.draw_uniform(0.3, 1.3)
    return [
        cv2.remap(sprite, columns + amount * spread, rows, cv2.INTER_LINEAR)
        for amount in amounts.tolist()
    ]


def generate_outline(scene: Scene, width: int, height: int) -> Floats:
    """A rectangle, an ellipse, a blob, or a figure with thin limbs."""
    weights = 12 if scene.is_clean else 3, 2, 2, 2
    kind = scene.draw_item(("rectangle", "ellipse", "blob", "figure"), weights)
    if kind == "rectangle" or scene.alignment > 1 or min(width, height) < 4:
        return np.ones((height, width), np.float32)
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    if kind != "figure":
        roughness = scene.draw_noise(max(width, height) / 4, (width, height)) / 4 * (kind == "blob")
        return np.asarray(x * x + y * y + roughness < (0.7 if kind == "blob" else 1), np.float32)
    outline = np.asarray((x / 0.55) ** 2 + ((y + 0.3) / 0.65) ** 2 < 1, np.uint8)
    for _ in range(scene.rng.integers(2, 6)):
        end = int(scene.draw_uniform(0, width)), int(height * scene.draw_item((1, 1, 0.5, 0)))
        thickness = int(width * scene.draw_uniform(0.05, 0.25)) + 1
        cv2.line(outline, (width // 2, height * 2 // 5), end, 1, thickness)
    return outline.astype(np.float32)


def generate_sprite(scene: Scene, height: float) -> Floats:
    size = max(round(height * scene.draw_log_uniform(0.3, 3.5)), 2), max(round(height), 2)
    size = min(size[0], 3 * scene.width // 2), size[1]
    if scene.alignment > 1:
        step = 2 * scene.alignment  # so that the centre is aligned too
        size = -(-size[0] // step) * step, -(-size[1] // step) * step
    surface = scene.draw_item((generate_texture, generate_shapes, draw_still))(scene, size)
    if scene.draw_bool(0.6 if scene.is_clean else 0.35):  # one colour, with little texture or none
        detail = (surface - surface.mean(axis=(0, 1))) * scene.draw_item((0, 0, 0.15, 0.4))
        surface[:] = scene.draw_colour() + detail
    return np.dstack([surface.clip(0, 255), generate_outline(scene, *size)])


def draw_sprite_frames(scene: Scene, height: float, is_person: bool = False) -> list[Floats]:
    """The frames of one object, which is about `height` pixels high."""
    dataset = scene.dataset
    allows_cutouts = height > 8 and not scene.is_clean
    if dataset.people and allows_cutouts and (is_person or scene.draw_bool(0.3)):
        frames = animate_gait(scene, resize_cutout(scene.draw_item(dataset.people), height))
    elif dataset.animations and allows_cutouts and scene.draw_bool(0.35):
        cutouts, first = scene.draw_item(dataset.animations), scene.rng.integers(18)
        height = min(height, 1.5 * scene.width * len(cutouts[0]) / cutouts[0].shape[1])
        frames = [resize_cutout(cutout, 1.2 * height) for cutout in cutouts[first : first + 12]]
    else:
        sprite = generate_sprite(scene, height)
        frames = (
            animate_gait(scene, sprite) if allows_cutouts and scene.draw_bool(0.2) else [sprite]
        )
    matrix = np.eye(4)
    if scene.draw_bool(0.4):
        matrix[:3, :3] = np.eye(3)[scene.rng.permutation(3)] * scene.draw_log_uniform(0.4, 1.4)
    # A transparent border lets the outline move by fractions of a pixel.
    border = ((1, 1), (1, 1), (0, 0))
    padded = [np.pad(cv2.transform(frame, matrix), border, "edge") for frame in frames]
    for frame in padded:
        frame[[0, -1], :, 3] = frame[:, [0, -1], 3] = 0
    return [frame[:, ::-1].copy() for frame in padded] if scene.draw_bool(0.5) else padded
