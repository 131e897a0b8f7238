"""From the scene's light to the frame that a camera delivers: response, noise, codec and format."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np

from otd.video import Image
from training.scenes.canvas import Canvas, Floats, Scene, colourise

NOISE_BANK_SHAPE = 768, 1024, 3

Sensor = Callable[[Canvas], Image]


@cache
def get_noise_bank(blur: float, colour_fraction: float) -> Floats:
    """Noise of unit deviation. Frames take windows of it, since drawing it anew is slow."""
    noise: Floats = np.random.default_rng(0).standard_normal(NOISE_BANK_SHAPE, np.float32)
    noise = cv2.GaussianBlur(noise, (0, 0), blur) if blur else noise
    noise = noise * colour_fraction + noise[..., :1] * (1 - colour_fraction)
    return np.asarray(noise / noise.std())


def draw_h264(scene: Scene) -> Callable[[Image], Image]:
    """A round trip of consecutive BGR frames."""
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt = scene.width, scene.height, "yuv420p"
    encoder.time_base, encoder.thread_count = Fraction(1, 25), 1
    encoder.options = {
        "crf": str(scene.rng.integers(18, 35)),
        "g": str(scene.rng.integers(12, 120)),
        "preset": "superfast",
        "tune": "zerolatency",
    }
    decoder = av.CodecContext.create("h264", "r")
    decoder.thread_count = 1

    def transcode(frame: Image) -> Image:
        planes: Image = cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420)
        [packet] = encoder.encode(av.VideoFrame.from_ndarray(planes, "yuv420p"))
        [decoded] = decoder.decode(packet)
        return cv2.cvtColor(decoded.to_ndarray(), cv2.COLOR_YUV2BGR_I420)

    return transcode


def draw_jpeg(scene: Scene) -> Callable[[Image], Image]:
    """A round trip whose quality may drop at each key frame, and then recover."""
    quality, period = int(scene.rng.integers(40, 95)), int(scene.rng.integers(20, 60))
    drop, frame_count = scene.draw_uniform(0.3, 0.8) * scene.draw_bool(0.3), 0

    def transcode(frame: Image) -> Image:
        nonlocal frame_count
        current = int(quality * (1 - drop * max(1 - frame_count % period / 10, 0)))
        frame_count += 1
        packed = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, current])[1]
        return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))

    return transcode


def draw_sharpening(scene: Scene) -> Callable[[Floats], Floats]:
    """An unsharp mask, which puts a halo around each object."""
    amount, side = scene.draw_uniform(0.3, 1.3), scene.draw_item((3, 5, 5, 7))
    return lambda pixels: cv2.addWeighted(
        pixels, 1 + amount, cv2.blur(pixels, (side, side)), -amount, 0
    )


def draw_response(scene: Scene, is_grey: bool) -> tuple[Floats, float]:
    """A 3x4 colour matrix for dim, hazy, grey or recoloured video, and its gain."""
    gain = scene.draw_log_uniform(0.13, 1.4) if scene.draw_bool(0.33) else 1
    mixing = np.eye(3)[scene.rng.permutation(3)] if scene.draw_bool(0.15) else np.eye(3)
    saturation = 0 if is_grey else scene.draw_uniform(0.3, 1.3) if scene.draw_bool(0.3) else 1
    offset = scene.draw_uniform(0, 220 * max(1 - gain, 0)) * scene.draw_bool(0.6)
    return np.c_[gain * (saturation * mixing + (1 - saturation) / 3), np.full(3, offset)], gain


def draw_sensor(scene: Scene, frame_format: str, has_noise: bool) -> Sensor:
    """`frame_format` is BGR, I420, grey or thermal. Real video `has_noise` already."""
    is_grey = frame_format in ("grey", "thermal") or scene.draw_bool(0.12)
    response, gain = draw_response(scene, is_grey)
    is_unchanged = np.array_equal(response, np.eye(3, 4))
    sigma = scene.draw_log_uniform(0.7, 14 if scene.draw_bool(0.35) else 4) * min(2 * gain, 1)
    sigma *= scene.draw_bool(0.3 if has_noise else 0.65 if scene.is_clean else 0.97)
    bank = get_noise_bank(
        scene.draw_item((0, 0, 0.7, 1.2)), 0 if is_grey else scene.draw_item((1, 1, 0.3))
    )
    step_time = scene.draw_start() if scene.draw_bool(0.06) else scene.length
    stepped_sigma = scene.draw_log_uniform(2, 11) * min(2 * gain, 1)
    codec = None if scene.is_clean else scene.draw_item((None, draw_h264, draw_jpeg), (5, 4, 1))
    transcode = codec(scene) if codec and frame_format != "thermal" else None
    sharpen = draw_sharpening(scene) if not scene.is_clean and scene.draw_bool(0.35) else None
    # A microbolometer's fixed pattern drifts, until a shutter recalibrates it.
    pattern = scene.draw_noise(1) + scene.rng.standard_normal(scene.width, np.float32)
    pattern += scene.draw_noise(scene.width) * 3
    drift, shutter_period = scene.draw_log_uniform(0.002, 0.04), int(scene.rng.integers(40, 300))
    counts_per_level = scene.draw_log_uniform(0.7, 8)

    def record(canvas: Canvas) -> Image:
        pixels = canvas.pixels if is_unchanged else cv2.transform(canvas.pixels, response)
        pixels = sharpen(pixels) if sharpen else pixels
        top, left = scene.rng.integers(np.subtract(bank.shape[:2], pixels.shape[:2]))
        noise = bank[top : top + scene.height, left : left + scene.width]
        deviation = stepped_sigma if canvas.time >= step_time else sigma
        if frame_format == "thermal":
            pixels += colourise(pattern, np.full(3, drift * (canvas.time % shutter_period)))
            levels = pixels[..., 1] + noise[..., 1] * max(deviation, 1)
            return np.asarray(3000 + counts_per_level * levels, np.uint16)
        frame = cv2.addWeighted(pixels, 1, noise, deviation, 0, dtype=cv2.CV_8U)
        frame = transcode(frame) if transcode else frame
        conversion = {"grey": cv2.COLOR_BGR2GRAY, "I420": cv2.COLOR_BGR2YUV_I420}.get(frame_format)
        return frame if conversion is None else cv2.cvtColor(frame, conversion)

    return record
