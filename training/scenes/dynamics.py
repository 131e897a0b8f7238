"""Background that moves or changes, and is no object: foliage, water, weather and displays."""

from __future__ import annotations

import math

import cv2
import numpy as np

from otd.evaluation.scoring import FOREGROUND, UNKNOWN
from training.scenes.canvas import Canvas, Layer, Scene, colourise, get_ramp
from training.scenes.objects import IN_PLACE_FRAMES
from training.scenes.stills import draw_still, generate_texture

ADAPTATION_FRAMES = 60  # for which a change in place may rightly be foreground
EARLIEST_TIME = 100  # frames before time 0, which no warm-up reaches


def draw_onset(scene: Scene) -> tuple[int, float]:
    """The first frame of a lasting disturbance, and the frames over which it builds up."""
    return (
        (-EARLIEST_TIME, 1)
        if scene.draw_bool(0.7)
        else (scene.draw_start(), scene.draw_log_uniform(3, 60))
    )


def draw_foliage(scene: Scene) -> Layer:
    """A region sways, in gusts. It may be overgrown with leaves first."""
    unit = scene.cell_side**0.5 / 2
    amplitude = scene.draw_region() * scene.draw_log_uniform(0.4, 5) * unit
    grain, speed = scene.draw_log_uniform(6, 60) * unit, scene.draw_log_uniform(0.02, 0.6)
    sway = scene.draw_animation(grain, speed, np.zeros(2))
    stride = scene.draw_item((1, 1, 1, 3, 6, 12))  # a time-lapse keeps a pose for several frames
    gust_frequency, vertical = scene.draw_log_uniform(0.008, 0.2), scene.draw_uniform(-1, 1)
    gust_depth, (start, duration) = scene.draw_uniform(0, 0.9), draw_onset(scene)
    leaves = scene.draw_noise(scene.draw_log_uniform(2, 10) * unit) - scene.draw_uniform(0, 2)
    cover = np.clip(3 * leaves, 0, 1) * (amplitude > amplitude.max() / 2) * scene.draw_bool(0.6)
    leaf_colour = generate_texture(scene, scene.size).clip(0, 255)
    rows, columns = np.mgrid[: scene.height, : scene.width].astype(np.float32)

    def apply_sway(canvas: Canvas) -> None:
        strength = 1 - gust_depth * math.sin(gust_frequency * canvas.time) ** 2
        strength *= get_ramp(canvas.time + 1 - start, duration)
        shift = sway(canvas.time // stride * stride) * amplitude * strength
        pixels = cv2.blendLinear(leaf_colour, canvas.pixels, cover, 1 - cover)
        maps = columns + shift, rows + vertical * shift
        canvas.pixels = cv2.remap(pixels, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    return apply_sway


def draw_sprigs(scene: Scene) -> Layer:
    """Clusters of leaves, each of which jumps now and then between nearby positions."""
    unit, colour = scene.cell_side / 4, scene.draw_colour().tolist()
    count, reach = int(scene.draw_log_uniform(2, 12)), scene.draw_uniform(1, 4) * unit
    centres = scene.rng.random((count, 1, 2)) * scene.size
    leaves = centres + scene.rng.normal(0, scene.draw_uniform(3, 9) * unit, (count, 4, 2))
    axes = int(scene.draw_uniform(3, 9) * unit), int(scene.draw_uniform(1, 3) * unit)
    angles, frame_count = scene.rng.uniform(0, 180, (count, 4)), EARLIEST_TIME + scene.length
    jumps = scene.rng.random((count, frame_count)) < scene.draw_log_uniform(0.06, 0.6)
    shifts = scene.rng.uniform(-reach, reach, (count, frame_count + 1, 2))
    poses = jumps.cumsum(axis=1)

    def add_sprigs(canvas: Canvas) -> None:
        for n in range(count):
            shift = shifts[n, poses[n, EARLIEST_TIME + canvas.time]]
            for centre, angle in zip((leaves[n] + shift).astype(int), angles[n], strict=True):
                cv2.ellipse(canvas.pixels, centre.tolist(), axes, angle, 0, 360, colour, -1)

    return add_sprigs


def draw_fluid(scene: Scene) -> Layer:
    """Ripples, surf, falling water, flames, smoke or mist: a texture that flows and evolves."""
    grain = scene.draw_log_uniform(1.5, 30) * scene.cell_side**0.5 / 2
    flow = scene.draw_direction() * scene.draw_log_uniform(0.1, 6)
    speed, stretch = scene.draw_log_uniform(0.02, 0.8), scene.draw_log_uniform(0.25, 6)
    field = scene.draw_animation(grain, speed, flow, stretch)
    envelope = scene.draw_animation(6 * grain, speed / 8, flow / 2, stretch)
    has_envelope = scene.draw_bool(0.4)
    region, (start, duration) = scene.draw_region(scene.draw_uniform(0.1, 1)), draw_onset(scene)
    threshold = scene.draw_uniform(-1, 1.2) if scene.draw_bool(0.55) else None
    tint = 1 + scene.rng.normal(0, scene.draw_item((0.03, 0.1, 0.5)), 3)
    colour = tint * scene.draw_log_uniform(4, 45) * (1 if threshold is None else 2)
    colour *= -1 if scene.draw_bool(0.15) else 1

    def add_fluid(canvas: Canvas) -> None:
        values = field(canvas.time)
        if has_envelope:
            values = values * 0.6 + envelope(canvas.time)
        if threshold is not None:
            values = np.clip(values - threshold, 0, 2)
        strength = get_ramp(canvas.time + 1 - start, duration)
        canvas.pixels += colourise(values * region, colour * strength)

    return add_fluid


def draw_mist(scene: Scene) -> Layer:
    """A veil in front of everything, with streaks that differ from frame to frame."""
    grain, stretch = scene.draw_log_uniform(15, 90), scene.draw_log_uniform(0.08, 0.8)
    streaks = scene.draw_animation(grain, scene.draw_log_uniform(0.03, 2), np.zeros(2), stretch)
    region, level = scene.draw_region(2), scene.draw_uniform(150, 240)
    depth, frequency = scene.draw_log_uniform(0.04, 0.25), scene.draw_log_uniform(0.02, 0.2)
    density, steepness = scene.draw_uniform(0, 0.55), scene.draw_log_uniform(0.5, 4)

    def add_veil(canvas: Canvas) -> None:
        gusts = np.square(np.maximum(streaks(canvas.time) - 0.5, 0)) * (depth * scene.rng.random())
        phase = math.tanh(steepness * math.cos(frequency * canvas.time)) / 2 + 0.5
        veil = region * np.minimum(gusts + density * phase, 0.9)
        canvas.pixels += colourise(veil, np.ones(3)) * (level - canvas.pixels)

    return add_veil


def draw_precipitation(scene: Scene) -> Layer:
    """Rain or snow: many streaks, other ones in each frame or falling fast."""
    count = int(scene.width * scene.height * scene.draw_log_uniform(0.0004, 0.006))
    streak = np.array([scene.draw_uniform(-0.4, 0.4), 1]) * scene.draw_log_uniform(2, 14)
    positions = scene.rng.random((count, 2)) * scene.size
    velocities = streak * scene.rng.uniform(1, 2, (count, 1))
    is_random, thickness = scene.draw_bool(0.6), scene.draw_item((1, 1, 2))
    opacity, start = scene.draw_log_uniform(0.15, 1), scene.draw_start()

    def add_streaks(canvas: Canvas) -> None:
        if canvas.time < start:
            return
        points = scene.rng.random((count, 2)) * scene.size if is_random else positions
        points = (points + velocities * canvas.time) % scene.size
        lines = np.stack([points, points + streak], axis=1).astype(np.int32)
        drawn = cv2.polylines(canvas.pixels.copy(), list(lines), False, (240,) * 3, thickness)
        canvas.pixels = cv2.addWeighted(drawn, opacity, canvas.pixels, 1 - opacity, 0)

    return add_streaks


def draw_display(scene: Scene) -> Layer:
    """A lamp that blinks, a screen or smear that comes and goes, or a burnt-in clock."""
    kind, start = scene.draw_item(("lamp", "lamp", "screen", "clock")), scene.draw_start()
    start *= kind == "screen" or scene.draw_bool(0.4)
    extent = scene.draw_log_uniform(6, scene.width * (0.8 if kind == "screen" else 0.15))
    width, height = int(extent * (3 if kind == "clock" else 1)), int(extent * 0.8)
    left, top = (scene.rng.random(2) * np.subtract(scene.size, (width, height))).astype(int)
    area = np.s_[top : top + height, left : left + width]
    content = draw_still(scene, (width, height)) if kind == "screen" else scene.draw_colour()
    period = int(scene.draw_log_uniform(*((20, 200) if kind == "screen" else (2, 40))))

    def show_display(canvas: Canvas) -> None:
        elapsed = canvas.time - start
        is_on = elapsed >= 0 and (kind == "clock" or elapsed // period % 2 == 0)
        if is_on and kind == "clock":
            ink = np.zeros((height, width), np.uint8)
            text = f"{977 + elapsed // period:04}"
            cv2.putText(ink, text, (0, height - 1), cv2.FONT_HERSHEY_SIMPLEX, height / 26, 255)
            canvas.pixels[area] += (255 - canvas.pixels[area]) * (ink[..., None] / 255)
        elif is_on:
            canvas.pixels[area] = content
        is_new = is_on if kind == "screen" else 0 <= elapsed < ADAPTATION_FRAMES / 2 + 4 * period
        if canvas.truth is not None and (is_new or (kind == "screen" and start == 0)):
            # Its first appearance cannot be told from an object's.
            is_object = kind != "clock" and start > 0 and elapsed < min(period, IN_PLACE_FRAMES)
            canvas.truth[area] = FOREGROUND if is_object else UNKNOWN

    return show_display
