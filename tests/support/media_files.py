"""Generates small videos, and writes and reads them with OpenCV."""

import numpy as np
import pytest

from otd.evaluation.scenes import Camera

cv2 = pytest.importorskip("cv2")

SIDE, LANE = 24, 70


def render_crossing(length=60, size=(160, 120), visits=((21, 40),)):
    """Frames and true masks. In each visit (first and last frame, from 1) a square moves right."""
    positions = {
        number: 10 + 4 * (number - first)
        for first, last in visits
        for number in range(first, last + 1)
    }
    return Camera(size, side=SIDE, top=LANE).film(map(positions.get, range(1, length + 1)))


def write_video(path, frames, codec="FFV1", fps=25):
    height, width = frames[0].shape[:2]
    parameters = [cv2.VIDEOWRITER_PROP_IS_COLOR, int(frames[0].ndim == 3)]
    if frames[0].dtype == np.uint16:
        parameters += [cv2.VIDEOWRITER_PROP_DEPTH, cv2.CV_16U]
    fourcc = cv2.VideoWriter.fourcc(*codec)
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, fourcc, fps, (width, height), parameters)
    assert writer.isOpened()
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


def read_video(path):
    capture, frames = cv2.VideoCapture(str(path)), []
    while (frame := capture.read()[1]) is not None:
        frames.append(frame)
    return frames


def write_image(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1])
    return path


def read_image(path):
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)


def write_images(directory, frames, name="{}.png"):
    for number, frame in enumerate(frames, start=1):
        write_image(directory / name.format(number), frame)
    return directory


def write_sequence(directory, frames, truths, first=1):
    """In CDnet's layout."""
    write_images(directory / "input", frames, "in{:06}.bmp")
    write_images(directory / "groundtruth", truths, "gt{:06}.png")
    (directory / "temporalROI.txt").write_text(f"{first} {len(frames)}")
    return directory
