"""The demo's video: a street with a car, a walker, changing light, and finally a pan."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from otd.evaluation.scenes.images import (
    FloatImage,
    Frame,
    Sensor,
    create_background,
    create_texture,
)
from otd.video import Image, import_cv2

SIZE = (640, 360)
FRAMES, PAN = 520, 420  # in all, and before the camera turns
PAN_DISTANCE = 260  # pixels
# What happens from each frame on, and the frame that shows it best.
CAPTIONS = {
    100: "A car arrives",
    175: "It has parked",
    270: "A cloud passes",
    330: "Low sun",
    PAN: "The camera pans",
}
KEY_FRAMES = dict(zip((150, 250, 310, 380, 490), CAPTIONS.values(), strict=True))


def render_street_frames() -> Iterator[tuple[Frame, Frame]]:
    """Each frame with its true mask."""
    rng = np.random.default_rng(0)
    width, height = SIZE
    world = width + PAN_DISTANCE, height
    street = create_background("street", world).astype(np.float32)
    sensor, grain = Sensor((height, width, 3), rng), 6 * create_texture(world, 3, rng)
    for number in range(FRAMES):
        objects = np.zeros(street.shape, np.uint8)
        _draw_car(objects, int(np.interp(number, (100, 175), (-170, 260))), 285)
        _draw_walker(objects, 890 - 2 * number, 345, np.sin(number / 4))
        _draw_walker(objects, 800 - (number - PAN) * 3 // 2, 330, np.sin(number / 5))
        left = round(np.interp(number, (PAN, FRAMES), (0, PAN_DISTANCE)))
        view = np.s_[:, left : left + width]
        image, covered = street[view].copy(), objects[view][..., 0] > 0
        image[covered] = objects[view][covered] + grain[view][covered]
        yield sensor.record(image * _compute_gains(number)), covered * np.uint8(255)


def _compute_gains(number: int) -> FloatImage:
    """Gains for blue, green and red."""
    times = (270, 295, 330, 345)
    gains = ((1, 0.75, 0.75, 0.95), (1, 0.68, 0.68, 1.12), (1, 0.62, 0.62, 1.25))
    return np.array([np.interp(number, times, channel) for channel in gains], np.float32)


def _draw_car(image: Image, x: int, y: int) -> None:
    cv2 = import_cv2()
    body = [
        (0, -12),
        (2, -36),
        (24, -40),
        (42, -64),
        (100, -64),
        (124, -40),
        (158, -32),
        (160, -12),
    ]
    windows = [(34, -41), (46, -58), (97, -58), (113, -41)]
    for outline, colour in ((body, (40, 45, 185)), (windows, (200, 170, 120))):
        cv2.fillPoly(image, [np.array(outline, np.int32)], colour, offset=(x, y))
    for axle in (34, 126):
        cv2.circle(image, (x + axle, y - 13), 14, (25, 25, 25), cv2.FILLED)
        cv2.circle(image, (x + axle, y - 13), 6, (190, 190, 190), cv2.FILLED)


def _draw_walker(image: Image, x: int, y: int, stride: float) -> None:
    cv2 = import_cv2()
    for step in (int(13 * stride), -int(13 * stride)):
        cv2.line(image, (x, y - 38), (x + step, y), (120, 50, 20), 8)
    cv2.line(image, (x, y - 64), (x, y - 42), (40, 180, 200), 18)
    cv2.circle(image, (x, y - 81), 8, (120, 150, 200), cv2.FILLED)
