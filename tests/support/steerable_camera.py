"""A generated camera that pans, rolls and zooms, with sprites drawn over its frames."""

from typing import NamedTuple

import numpy as np

from otd.evaluation import scenes
from otd.evaluation.scenes.images import OBJECT_COLOURS, render_view
from tests.support.subtractors import create_subtractor


class Pose(NamedTuple):
    """The arguments of `render_view`, in degrees and pixels."""

    angle: float = 0
    zoom: float = 1
    right: float = 0
    down: float = 0


HOME_POSE = Pose()


class SteerableCamera:
    """Renders views of a background image, whose size is `extent` times the frame's `size`."""

    def __init__(self, size=(320, 240), kind="gravel", extent=(1, 1), seed=0):
        self.size, self.rng = size, np.random.default_rng(seed)
        background_size = size[0] * extent[0], size[1] * extent[1]
        self.background = scenes.create_background(kind, background_size, seed).astype(np.float32)
        self.sensor = scenes.Sensor((*size[::-1], 3), self.rng)

    def create_sprite(self, width=32, height=32, colour=0):
        texture = scenes.create_texture((width, height), 3, self.rng)
        return np.float32(OBJECT_COLOURS[colour]) + 12 * texture

    def render_background(self, pose=HOME_POSE):
        is_full_view = pose == HOME_POSE and self.background.shape[1::-1] == self.size
        return (
            self.background.copy()
            if is_full_view
            else render_view(self.background, self.size, *pose)
        )

    def render_frame(self, *sprites, pose=HOME_POSE, gain=1):
        """Each sprite is (image, x, y), in frame coordinates. Later ones occlude earlier ones."""
        image = self.render_background(pose)
        for sprite in sprites:
            scenes.paste(image, *sprite)
        return self.sensor.record(image if gain == 1 else image * np.float32(gain))

    def create_trained_subtractor(self, frame_count=30, **settings):
        subtractor = create_subtractor(**settings)
        for _ in range(frame_count):
            subtractor.apply(self.render_frame())
        return subtractor

    def get_homography(self, pose):
        """Maps background coordinates, with the origin at the centre, to frame coordinates."""
        rotation = pose.zoom * np.exp(-1j * np.radians(pose.angle))
        shift = complex(*self.size) / 2 - rotation * complex(pose.right, pose.down)
        return np.array(
            [
                [rotation.real, -rotation.imag, shift.real],
                [rotation.imag, rotation.real, shift.imag],
                [0, 0, 1],
            ]
        )

    def get_motion_error(self, motion, before, after):
        """The maximum corner error of `motion` from pose `before` to `after`, in pixels."""
        truth = self.get_homography(after) @ np.linalg.inv(self.get_homography(before))
        width, height = self.size
        corners = np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])
        found = motion @ corners
        return np.linalg.norm(found / found[2] - truth @ corners, axis=0).max()


def get_box_error(box, truth):
    """The maximum distance between an edge of `box` and that of `truth`, in pixels."""
    x, y, width, height = np.subtract(box, truth)
    return max(abs(x), abs(y), abs(x + width), abs(y + height))


def find_object(objects, truth, tolerance=3):
    """Returns the only object whose box is within `tolerance` pixels of `truth`."""
    matches = [found for found in objects if get_box_error(found.box, truth) <= tolerance]
    assert len(matches) == 1, f"expected {truth} among {[tuple(found.box) for found in objects]}"
    return matches[0]
