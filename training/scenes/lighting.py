"""Changes of light and of focus, which are no objects."""

from __future__ import annotations

import math
from collections.abc import Callable

import cv2
import numpy as np

from otd.evaluation.scoring import UNKNOWN
from training.scenes.canvas import Canvas, Floats, Layer, Scene, colourise, get_ramp

MIN_TEXTURE_UNDER_HARD_LIGHT = 0.03  # on plainer ground, a sharp patch of light is an object


def draw_schedule(scene: Scene) -> Callable[[int], float]:
    """A strength from 0 to 1 over time: a step or a ramp, which may be undone or may repeat."""
    start = int(scene.draw_uniform(1, 0.9 * scene.length))
    rise = 1 if scene.draw_bool(0.4) else scene.draw_log_uniform(2, 80)
    duration = rise + scene.draw_log_uniform(5, 400)
    period = 2 * duration if scene.draw_bool(0.3) else math.inf

    def get_strength(time: int) -> float:
        elapsed = (time - start) % period + 1 if time >= start else 0
        return get_ramp(elapsed, rise) - get_ramp(elapsed - duration, rise)

    return get_strength


def draw_gains(scene: Scene, low: float, high: float) -> Floats:
    """The change of gain of each channel."""
    change = scene.draw_log_uniform(low, high) - 1
    return np.maximum(change * (1 + scene.rng.normal(0, 0.12, 3)), -0.9)


def draw_global_light(scene: Scene) -> Layer:
    """Exposure, white balance, black level and gamma."""
    gains = draw_gains(scene, 0.3, 2) + scene.rng.normal(0, 0.12, 3) * scene.draw_bool(0.4)
    offset = scene.rng.normal(0, 15) * scene.draw_bool(0.3)
    bend, get_strength = scene.rng.normal(0, 0.4) * scene.draw_bool(0.3), draw_schedule(scene)

    def apply_light(canvas: Canvas) -> None:
        if not (strength := get_strength(canvas.time)):
            return
        if bend:
            canvas.pixels += canvas.pixels * (1 - canvas.pixels / 255) * float(bend * strength)
        matrix = np.c_[np.diag(1 + strength * gains), np.full(3, strength * offset)]
        canvas.pixels = cv2.transform(canvas.pixels, matrix)

    return apply_light


def draw_soft_light(scene: Scene) -> Layer:
    """The shadow of a cloud, a lamp, or headlights. Sun also deepens the ground's texture."""
    field = scene.draw_field(scene.width * scene.draw_log_uniform(0.15, 1.2))
    velocity = scene.draw_direction() * scene.draw_log_uniform(0.3, 14) * scene.draw_bool(0.7)
    gains, get_strength = draw_gains(scene, 0.4, 2.2), draw_schedule(scene)
    gains *= 2.5 if gains[1] > 0 and scene.draw_bool(0.2) else 1
    steepness, threshold = scene.draw_log_uniform(0.5, 2.5), scene.draw_uniform(-0.5, 1)
    relief = scene.draw_uniform(0.2, 0.8) * (gains[1] > 0 and scene.draw_bool(0.3))

    def apply_light(canvas: Canvas) -> None:
        if not (strength := get_strength(canvas.time)):
            return
        cover = np.tanh((field(velocity * canvas.time) - threshold) * steepness) / 2 + 0.5
        if relief:
            detail = canvas.pixels - cv2.blur(canvas.pixels, (5, 5))
            canvas.pixels += detail * colourise(cover, np.full(3, relief * strength))
        canvas.pixels *= colourise(cover, strength * gains, 1)

    return apply_light


def draw_beam(scene: Scene) -> Layer:
    """Headlights or a torch sweep a dark scene, or the shadow of a small cloud a bright one."""
    radii = scene.width * scene.draw_log_uniform(0.1, 0.6) * np.exp(scene.rng.normal(0, 0.35, 2))
    velocity = scene.draw_direction() * scene.draw_log_uniform(1, 16) * scene.cell_side / 4
    centre, crossing_time = scene.draw_point(), scene.draw_uniform(0.2, 1) * scene.length
    ambient, exponent = scene.draw_uniform(0.2, 0.7), scene.draw_uniform(1, 2.5)
    gains = scene.draw_uniform(0.3, 1) * (1 + scene.rng.normal(0, 0.1, 3))
    if scene.draw_bool(0.5):
        ambient, exponent, gains = 1, scene.draw_uniform(0.9, 1.4), -gains / 2
    rows, columns = (np.arange(side, dtype=np.float32) for side in (scene.height, scene.width))

    def apply_beam(canvas: Canvas) -> None:
        x, y = (centre + velocity * (canvas.time - crossing_time)).tolist()
        distance = ((columns - x) / radii[0]) ** 2 + (((rows - y) / radii[1]) ** 2)[:, None]
        cover = np.exp(-(np.minimum(distance, 9, dtype=np.float32) ** exponent))
        canvas.pixels *= colourise(cover, gains, ambient)

    return apply_beam


def draw_hard_light(scene: Scene) -> Layer:
    """A patch of sun or shade with a sharp edge, which stays in place."""
    cover = scene.draw_region(0.02)
    if scene.draw_bool(0.5):
        left, top = (scene.draw_point() * 0.6 - 20).astype(int).clip(0)
        width, height = (scene.rng.uniform(0.25, 0.9, 2) * scene.size).astype(int)
        cover = np.zeros_like(cover)
        cover[top : top + height, left : left + width] = 1
    gains, get_strength = draw_gains(scene, 0.5, 1.7), draw_schedule(scene)

    def apply_light(canvas: Canvas) -> None:
        nonlocal cover
        if canvas.time == 0:
            grey = canvas.pixels[..., 1] + 8
            texture = np.abs(grey / cv2.blur(grey, (7, 7)) - 1)
            if (texture * cover).sum() < MIN_TEXTURE_UNDER_HARD_LIGHT * cover.sum() / 2:
                cover = cv2.GaussianBlur(cover, (0, 0), scene.draw_uniform(4, 10))
        if strength := get_strength(canvas.time):
            canvas.pixels *= colourise(cover, strength * gains, 1)

    return apply_light


def draw_flicker(scene: Scene) -> Layer:
    """Bands from mains lighting under a rolling shutter."""
    depth, spacing = scene.draw_log_uniform(0.02, 0.12), scene.draw_log_uniform(40, 600)
    speed, rows = scene.draw_log_uniform(0.5, 60), np.arange(scene.height, dtype=np.float32)

    def apply_bands(canvas: Canvas) -> None:
        gains = 1 + depth * np.sin((rows - speed * canvas.time) * (2 * math.pi / spacing))
        canvas.pixels *= gains[:, None, None]

    return apply_bands


def draw_auto_exposure(scene: Scene) -> Layer:
    """The gain lags behind the one that keeps the frame's mean."""
    rate, gain, target = scene.draw_log_uniform(0.05, 0.5), 1.0, 0.0

    def apply_gain(canvas: Canvas) -> None:
        nonlocal gain, target
        mean = max(float(canvas.pixels[::8, ::8].mean()), 8)
        target = target or mean
        gain += rate * (target / mean - gain)
        canvas.pixels *= gain

    return apply_gain


def draw_night_mode(scene: Scene) -> Layer:
    """The camera changes to or from grey, with the falloff of its infrared lamp."""
    mixing = scene.rng.dirichlet((2, 2, 2)) * scene.draw_log_uniform(0.5, 1.3)
    falloff = 1 + np.tanh(scene.draw_noise(scene.width)) * scene.draw_uniform(0, 0.6)
    switch_time, ends_grey = scene.draw_uniform(1, 0.8 * scene.length), scene.draw_bool(0.6)

    def apply_mode(canvas: Canvas) -> None:
        if (canvas.time >= switch_time) == ends_grey:
            grey = cv2.transform(canvas.pixels, mixing[None]) * falloff
            canvas.pixels = cv2.merge([grey] * 3)

    return apply_mode


def draw_lens_cover(scene: Scene) -> Layer:
    """Something hides the whole view for a while, which is not scored."""
    start = int(scene.draw_uniform(1, 0.5 * scene.length))
    times = range(start, start + int(scene.draw_log_uniform(2, 2 + scene.length / 2)))
    colour, leak = scene.draw_colour() * scene.draw_uniform(0, 0.8), scene.draw_uniform(0, 0.3)

    def apply_cover(canvas: Canvas) -> None:
        if canvas.time in times:
            canvas.pixels = cv2.blur(canvas.pixels, (31, 31)) * leak + colour.astype(np.float32)
            if canvas.truth is not None:
                canvas.truth[:] = UNKNOWN

    return apply_cover


def draw_defocus(scene: Scene) -> Layer:
    sigma, get_strength = scene.draw_uniform(0.8, 3), draw_schedule(scene)

    def apply_blur(canvas: Canvas) -> None:
        if strength := get_strength(canvas.time):
            canvas.pixels = cv2.GaussianBlur(canvas.pixels, (0, 0), sigma * strength)

    return apply_blur
