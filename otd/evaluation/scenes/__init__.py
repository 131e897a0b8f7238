"""Generated video with known truth, for the demo, the tests and the benchmarks.

clip = SCENES["cloud"].film("street", seed=0)
assert clip.measure(otd.createBackgroundSubtractorOTD).passed
"""

from otd.evaluation.scenes.blind import BLIND
from otd.evaluation.scenes.camera import Camera
from otd.evaluation.scenes.equipment import EQUIPMENT
from otd.evaluation.scenes.field import FIELD, VARIATIONS
from otd.evaluation.scenes.images import (
    BACKGROUNDS,
    FloatImage,
    Frame,
    Sensor,
    Size,
    create_background,
    create_texture,
    create_textured_square,
    paste,
)
from otd.evaluation.scenes.moving import MOVING
from otd.evaluation.scenes.reported import REPORTED
from otd.evaluation.scenes.scene import Clip, Result, Scene
from otd.evaluation.scenes.stuck import STUCK

GROUPS = {
    "field": FIELD,
    "variations": VARIATIONS,
    "blind": BLIND,
    "stuck": STUCK,
    "equipment": EQUIPMENT,
    "moving": MOVING,
    "reported": REPORTED,
}
SCENES = {name: scene for group in GROUPS.values() for name, scene in group.items()}
TEST_BACKGROUNDS = (("street", 0), ("gravel", 1), ("clutter", 2))  # kinds and seeds

__all__ = [
    "BACKGROUNDS",
    "GROUPS",
    "SCENES",
    "TEST_BACKGROUNDS",
    "Camera",
    "Clip",
    "FloatImage",
    "Frame",
    "Result",
    "Scene",
    "Sensor",
    "Size",
    "create_background",
    "create_texture",
    "create_textured_square",
    "paste",
]
