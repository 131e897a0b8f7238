"""Objects, their paths and their shadows."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from otd.evaluation.scoring import BACKGROUND, FOREGROUND, SHADOW, UNKNOWN
from training.scenes.canvas import Canvas, Floats, Layer, Scene, colourise
from training.scenes.sprites import draw_sprite_frames

DEFAULT_HOLD_FRAMES = 500
IN_PLACE_FRAMES = 35  # for which an object that appears in place is certain to be held


@dataclass(frozen=True)
class Path:
    """Arrays with one entry per frame."""

    positions: Floats  # of the centre; NaN while the object is absent
    phases: Floats  # of its animation
    scales: Floats
    is_scored: NDArray[np.bool_]  # False while it may rightly count as background
    is_parked: bool = False  # it is in its first position before time 0 too


@dataclass(frozen=True)
class Sun:
    """A shadow is its object, sheared about the base."""

    shear: Floats  # the shadow's offset per pixel of height
    offset: Floats  # in widths and heights of the object, so that the two always touch
    stretch: float  # of its width
    gains: Floats
    softness: int


def draw_sun(scene: Scene) -> Sun:
    shear = np.array([scene.rng.normal(0, 0.7), scene.draw_uniform(0.12, 0.6) * scene.draw_sign()])
    offset, stretch = np.zeros(2), 1.0
    if scene.draw_bool(0.8 if scene.is_clean else 0.4):  # seen from above, or on a wall
        shear, direction = np.array([0.0, -1.0]), scene.draw_direction()
        offset = direction / np.abs(direction).max() * min(scene.draw_uniform(0.2, 1.2), 0.92)
        stretch = scene.draw_log_uniform(1, 2.5) if scene.draw_bool(0.5) else 1
    tint = scene.draw_uniform(-0.05, 0.2) * scene.draw_bool(0.7) * np.array([-1, 0, 0.6])
    depth = scene.draw_uniform(0.1, 0.68) * (1 + tint)
    softness = 1 if scene.is_clean else scene.draw_item((1, 3, 3, 5, 9, 15))
    return Sun(shear, offset, stretch, -depth, softness)


def draw_path(scene: Scene, height: float) -> Path:
    """A passage through the frame, which may pause, start in view, or approach the camera."""
    times, scales = np.arange(scene.length), np.ones(scene.length)
    scored_frames = max((scene.hold_frames or DEFAULT_HOLD_FRAMES) - 10, 0)
    speed = scene.draw_log_uniform(0.25, 5) * math.sqrt(height / 30 + 0.3)
    speed *= scene.draw_item((1, 0.3, 6), (20, 2, 2))
    direction = scene.draw_direction() * (1, scene.draw_uniform(0.1, 1))
    pivot = int(scene.draw_uniform(0.15, 1) * scene.length)  # the frame in which it is in view
    rates, is_scored = np.ones(scene.length), np.ones(scene.length, bool)
    kind = scene.draw_item(
        ("pass", "pause", "leave", "vanish", "start", "appear", "approach", "jump"),
        (7, 7, 3, 1.5, 2.5, 8 if scene.is_clean else 2.5, 1.5, 1),
    )
    if kind == "pause":
        pivot = int(scene.draw_log_uniform(0.08, 0.7) * scene.length)
        pause = slice(pivot, pivot + int(scene.draw_log_uniform(15, 900)))
        rates[pause] = 0
        is_scored[pause][scored_frames:] = False
    elif kind in ("leave", "vanish"):
        pivot = int(scene.draw_uniform(0, 0.7) * scene.length)
        rates[:pivot], is_scored[: pivot + 2] = 0, False
    elif kind == "start":
        pivot, is_scored[:3] = 0, False
    elif kind == "appear":
        pivot = int(scene.draw_log_uniform(1, scene.length))
    elif kind == "approach":
        rates *= 0.1
        scales = 1 / (1 + scene.draw_uniform(1, 5) * (1 - times / scene.length))
    travelled = np.cumsum(rates) - rates[: pivot + 1].sum()
    velocity = speed * direction / np.hypot(*direction)
    centre = (scene.draw_point() - np.divide(scene.size, 2)) * 0.8 + np.divide(scene.size, 2)
    if scene.alignment > 1:
        centre = np.rint(centre / scene.alignment) * scene.alignment
        velocity = np.array([(speed if speed < 1 else round(speed)) * scene.draw_sign(), 0])
    positions = centre + travelled[:, None] * velocity
    phases = travelled * min(speed / height * 15, 1.5)
    if scene.alignment == 1 and scene.draw_bool(0.4):
        wander = np.sin(travelled[:, None] * scene.rng.uniform(0.01, 0.15, 2))
        positions += wander * scene.draw_log_uniform(1, 15)
    if kind == "pause" and scene.draw_bool(0.4):  # someone who stands is never quite still
        sway = np.sin(times * scene.draw_log_uniform(0.02, 0.2)) * scene.draw_log_uniform(0.3, 4)
        positions[:, 0] += sway
        phases += sway / 2
    if kind in ("appear", "approach") or (
        kind in ("pass", "pause") and pivot * speed < scene.width
    ):
        # It must not be in the first frame, unless that is the point of it.
        entry = pivot if kind == "appear" else int(scene.draw_uniform(0, 0.5) * pivot) + 1
        positions[:entry] = np.nan if kind != "pass" or scene.draw_bool(0.6) else positions[:entry]
        if kind == "appear" and scene.draw_bool(0.6):
            positions[entry:], phases = centre, 0 * phases
            max_duration = scored_frames if scene.hold_frames else IN_PLACE_FRAMES
            positions[entry + int(scene.draw_uniform(1, max_duration)) :] = np.nan
    if kind == "vanish":
        positions[pivot + 1 :] = np.nan
    if kind == "jump":  # as in a time-lapse
        positions = scene.rng.random((scene.length, 2)) * scene.size
        positions[0] = np.nan
    if scene.is_clean or scene.draw_bool(0.45):
        positions = np.rint(positions)
    return Path(positions, phases, scales, is_scored, kind in ("leave", "vanish"))


def warp_sprite(
    canvas: Canvas, image: Floats, matrix: Floats, margin: int = 0
) -> tuple[tuple[slice, slice], Floats] | None:
    """The area of the frame that `image` covers under the affine `matrix`, and its pixels there."""
    (a, b, x), (c, d, y) = matrix.tolist()
    height, width = image.shape[:2]
    left = max(int(x + min(a * width, 0) + min(b * height, 0)) - margin, 0)
    top = max(int(y + min(c * width, 0) + min(d * height, 0)) - margin, 0)
    right = min(
        int(x + max(a * width, 0) + max(b * height, 0)) + margin + 1, canvas.pixels.shape[1]
    )
    bottom = min(int(y + max(c * width, 0) + max(d * height, 0)) + margin + 1, len(canvas.pixels))
    if right <= left or bottom <= top:
        return None
    shifted = np.array([[a, b, x - left], [c, d, y - top]])
    return np.s_[top:bottom, left:right], cv2.warpAffine(
        image, shifted, (right - left, bottom - top)
    )


@dataclass
class SceneObject:
    frames: list[Floats]
    path: Path
    contrast: Floats | None = None  # a faint object's difference from the ground, in levels
    gain: float = 1  # of the ground, under a faint object
    transparency: float = 0  # the fraction of the ground's texture that shows through a faint one
    softness: int = 1

    def get_pose(self, time: int) -> tuple[Floats, Floats] | None:
        """The sprite, and the matrix that takes it to the frame."""
        if time < 0:
            return self.get_pose(0) if self.path.is_parked else None
        (x, y), scale = self.path.positions[time].tolist(), self.path.scales[time]
        if math.isnan(x):
            return None
        last = len(self.frames) - 1
        sprite = self.frames[abs(int(self.path.phases[time]) % max(2 * last, 1) - last)]
        left, top = x - scale * (sprite.shape[1] // 2), y - scale * (len(sprite) // 2)
        return sprite, np.array([[scale, 0, left], [0, scale, top]])

    def cast_shadow(self, canvas: Canvas, sun: Sun) -> None:
        if not (pose := self.get_pose(canvas.time)):
            return
        sprite, matrix = pose
        extent = np.array(sprite.shape[1::-1]) * matrix[0, 0]
        matrix[:, 2] += extent[1] * np.add(sun.shear, (0, 0.97)) + extent * sun.offset
        matrix[0, 2] -= extent[0] * (sun.stretch - 1) * (sun.offset[0] < 0)
        matrix[:, 1] = -matrix[0, 0] * sun.shear
        matrix[0, 0] *= sun.stretch
        if not (warped := warp_sprite(canvas, sprite[..., 3], matrix, sun.softness)):
            return
        area, cover = warped[0], cv2.blur(warped[1], (sun.softness, sun.softness))
        canvas.pixels[area] *= colourise(cover, sun.gains, 1).reshape(*cover.shape, 3)
        if canvas.truth is not None:
            size = canvas.truth.shape[::-1]
            # Without its object in view, a shadow cannot be told from a silhouette.
            is_in_view = (np.abs(self.path.positions[canvas.time] / size - 0.5) < 0.5).all()
            label = SHADOW if self.path.is_scored[canvas.time] and is_in_view else UNKNOWN
            canvas.truth[area][(cover > 0.3) & (canvas.truth[area] == BACKGROUND)] = label

    def draw(self, canvas: Canvas) -> None:
        pose = self.get_pose(canvas.time)
        if not pose or not (warped := warp_sprite(canvas, *pose, self.softness // 2)):
            return
        area, sprite = warped
        ground, colour = canvas.pixels[area], cv2.cvtColor(sprite, cv2.COLOR_BGRA2BGR)
        alpha = cv2.blur(cv2.extractChannel(sprite, 3), (self.softness, self.softness))
        if self.contrast is not None:
            mean = np.array(cv2.mean(ground)[:3])
            detail = (colour - np.array(cv2.mean(colour)[:3], np.float32)) * (
                0.15 - self.transparency / 7
            )
            base = (mean * (self.gain - self.transparency) + self.contrast).astype(np.float32)
            colour = ground * self.transparency + detail + base
        ground[:] = cv2.blendLinear(colour, ground, alpha, 1 - alpha)
        if canvas.truth is not None:
            canvas.truth[area][alpha > 0.5] = (
                FOREGROUND if self.path.is_scored[canvas.time] else UNKNOWN
            )


def draw_object(scene: Scene, height: float, silhouette_probability: float) -> SceneObject:
    result = SceneObject(draw_sprite_frames(scene, height), draw_path(scene, height))
    if height > 10 and not scene.is_clean:
        result.softness = scene.draw_item((1, 3, 5), (8, 2, 1))
    if scene.draw_bool(0.35 if scene.is_clean else 0.3):
        hue = scene.rng.normal(0, scene.draw_item((0, 0.2, 1.5, 9)), 3) + scene.draw_sign()
        result.contrast = hue / np.abs(hue).max() * scene.draw_log_uniform(7, 45)
        # A large patch that appears in place and keeps the ground's texture is light.
        is_small = result.frames[0][..., 0].size < 3000
        is_moving = np.nansum(np.abs(np.diff(result.path.positions, axis=0))) > 0
        is_distinct = is_small or (is_moving and (scene.is_clean or scene.is_plain))
        result.transparency = float(is_distinct and scene.draw_bool(0.55))
    elif scene.draw_bool(silhouette_probability):  # as dark as a shadow, but it hides the ground
        result.contrast, result.gain = np.zeros(3), scene.draw_uniform(0.3, 0.85)
        result.softness = scene.draw_item((1, 3, 5, 7)) if height > 10 else 1
    return result


def draw_group(scene: Scene, height: float) -> list[SceneObject]:
    """People who walk side by side, with narrow gaps between them."""
    path, offset, members = draw_path(scene, height), np.zeros(2), []
    for _ in range(scene.rng.integers(2, 5)):
        frames = draw_sprite_frames(scene, height * scene.draw_uniform(0.85, 1.15), is_person=True)
        half_width = cv2.boundingRect((frames[0][..., 3] > 0.5).astype(np.uint8))[2] / 2
        offset += half_width + scene.draw_uniform(-1, 7), scene.rng.normal(0, height / 12)
        phases = path.phases + scene.draw_uniform(0, 9)
        members.append(
            SceneObject(frames, replace(path, positions=path.positions + offset, phases=phases))
        )
        offset[0] += half_width
    return members


def draw_traffic(scene: Scene, height: float) -> list[SceneObject]:
    """Lanes that are busy from the first frame on."""
    times, direction = np.arange(scene.length), scene.draw_direction()
    lane_count, extent = int(scene.rng.integers(1, 4)), 1.3 * scene.width + 3 * height
    speed, centre = scene.draw_log_uniform(0.04, 0.4) * height, scene.draw_point() / 2
    vehicles = []
    for lane in range(lane_count):
        origin = centre + np.divide(scene.size, 4) + direction[::-1] * (1, -1) * lane * 1.5 * height
        velocity = speed * scene.draw_uniform(0.7, 1.3) * scene.draw_sign()
        for start in scene.rng.random(scene.rng.integers(2, 5)):
            distances = (start * extent + velocity * times) % extent - extent / 2
            path = Path(
                origin + distances[:, None] * direction, times / 2, times * 0 + 1.0, times > 2
            )
            vehicles.append(SceneObject(draw_sprite_frames(scene, height), path))
    return vehicles


def draw_objects(scene: Scene, has_roi: bool) -> Layer:
    unit = scene.cell_side / 4
    weights = 10, *((0, 0) if scene.is_clean else (5, 6)), 3.5, 20 if has_roi else 3.5
    kind = scene.draw_item(("mixed", "people", "traffic", "tiny", "huge"), weights)
    heights = {"tiny": (2, 8), "huge": (0.7 * scene.height, 1.5 * scene.height)}
    low, high = heights.get(kind, (6, 90 * unit))
    count = 1 if kind == "huge" else int(scene.draw_log_uniform(1, 7 + scene.length / 50))
    silhouette_probability = 1 if scene.draw_bool(0.3 if scene.is_plain else 0.07) else 0.05
    objects = [
        draw_object(scene, scene.draw_log_uniform(low, high), silhouette_probability)
        for _ in range(count)
    ]
    if kind == "people":
        height = scene.draw_log_uniform(16 * unit, 70 * unit)
        objects[1:] = [member for _ in range(2) for member in draw_group(scene, height)]
    elif kind == "traffic":
        objects[1:] = draw_traffic(scene, scene.draw_log_uniform(7, 55 * unit))
    sun = (
        draw_sun(scene)
        if kind != "tiny" and scene.draw_bool(0.3 if scene.is_clean else 0.45)
        else None
    )

    def add_objects(canvas: Canvas) -> None:
        for each in objects:
            if sun and each.contrast is None:
                each.cast_shadow(canvas, sun)
        for each in objects:
            each.draw(canvas)

    return add_objects


def draw_particles(scene: Scene) -> Layer:
    """Many small, soft spots that diffuse or drift: cells, insects or distant animals."""
    count, sigma = int(scene.draw_log_uniform(1, 80)), scene.draw_uniform(0.8, 3)
    steps = scene.rng.normal(0, scene.draw_log_uniform(0.3, 2), (scene.length, count, 2))
    steps += scene.rng.normal(0, scene.draw_log_uniform(0.05, 1), (count, 2))
    positions = (scene.rng.random((count, 2)) * scene.size + steps.cumsum(axis=0)) % scene.size
    peaks = scene.rng.uniform(0.6, 1.4, count) * 2 * math.pi * sigma**2
    colour = scene.draw_log_uniform(12, 100) * scene.draw_sign() * (1 + scene.rng.normal(0, 0.1, 3))
    start = scene.draw_start()

    def add_particles(canvas: Canvas) -> None:
        if canvas.time < start:
            return
        points = np.zeros((scene.height, scene.width), np.float32)
        columns, rows = positions[canvas.time].astype(int).T
        points[rows, columns] = peaks
        spots = np.minimum(cv2.GaussianBlur(points, (0, 0), sigma), 1.4)
        canvas.pixels += colourise(spots, colour)
        if canvas.truth is not None:
            canvas.truth[spots > 0.3] = FOREGROUND if canvas.time > 5 or start else UNKNOWN

    return add_particles
