"""Draws masks, objects, zones and lines on a frame."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from otd.events.geometry import Outline
from otd.subtractor import Object
from otd.video import Image, Picture, import_cv2
from otd.video.images import encode_image

# Blends with 50% red, as a matrix on (B, G, R, 1).
RED_TINT = np.array([[0.5, 0, 0, 0], [0, 0.5, 0, 0], [0, 0, 0.5, 127]])
MOVING_COLOUR, STOPPED_COLOUR, OUTLINE_COLOUR = (0, 255, 255), (200, 200, 200), (255, 200, 0)
MAX_SNAPSHOT_SIDE = 1920
JPEG_QUALITY = 80


def tint_foreground(image: Image, mask: Image) -> None:
    cv2 = import_cv2()
    cv2.copyTo(cv2.transform(image, RED_TINT), (mask == 255).view(np.uint8), image)


def draw_annotations(
    image: Image, objects: Iterable[Object], outlines: Iterable[Outline], scale: float = 1
) -> None:
    cv2, thickness = import_cv2(), 1 + len(image) // 720
    for outline in outlines:
        corners = np.rint(np.multiply(outline.points, scale)).astype(np.int32)
        cv2.polylines(image, [corners], True, OUTLINE_COLOUR, thickness, cv2.LINE_AA)
    for each in objects:
        box = [max(round(value * scale), 0) for value in each.box]
        cv2.rectangle(image, box, STOPPED_COLOUR if each.stopped else MOVING_COLOUR, thickness)


def shrink_picture(picture: Picture, max_side: int) -> Picture:
    width, height = picture.format[:2]
    if (scale := max_side / max(width, height)) >= 1:
        return picture
    return picture.resize(max(round(width * scale), 1), max(round(height * scale), 1))


def render_thumbnail(
    picture: Picture,
    max_side: int,
    objects: Iterable[Object],
    outlines: Iterable[Outline],
    frame_width: int,
) -> Image:
    """The objects and outlines are in the coordinates of a frame of `frame_width`."""
    image = shrink_picture(picture, max_side).to_bgr8()
    draw_annotations(image, objects, outlines, image.shape[1] / frame_width)
    if (ratio := picture.sample_aspect_ratio) != 1:  # JPEG viewers assume square pixels
        image = import_cv2().resize(image, (max(round(image.shape[1] * ratio), 1), len(image)))
    return image


def render_snapshot(
    picture: Picture,
    objects: Iterable[Object],
    outlines: Iterable[Outline],
    max_side: int = MAX_SNAPSHOT_SIDE,
) -> bytes:
    return encode_jpeg(render_thumbnail(picture, max_side, objects, outlines, picture.format.width))


def encode_jpeg(image: Image) -> bytes:
    return encode_image(image, ".jpg", import_cv2().IMWRITE_JPEG_QUALITY, JPEG_QUALITY)
