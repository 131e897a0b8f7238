"""The settings by their names in Python, in C and in OpenCV's FileStorage."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from otd._arguments import to_bool, to_float, to_int
from otd._errors import create_type_error, create_value_error, get_opencv_attribute
from otd.subtractor import _core

_INT_MAX = 2**31 - 1
_FLOAT_MAX = float(np.finfo(np.float32).max)
_FLOAT_TINY = float(np.finfo(np.float32).tiny)

_STORED_NAME = "BackgroundSubtractor.MOG2"
_STORED_FORMAT = 3


class Setting(NamedTuple):
    field: str  # of otd_settings
    parse: Callable[[str, object], float]
    minimum: float
    maximum: float


# MOG2's twelve, under the names and in the order that it stores them.
_MOG2_SETTINGS = {
    "history": Setting("history", to_int, 1, _INT_MAX),
    "nmixtures": Setting("mixtures", to_int, 1, _INT_MAX),
    "backgroundRatio": Setting("background_ratio", to_float, 0, 1),
    "varThreshold": Setting("var_threshold", to_float, _FLOAT_TINY, _FLOAT_MAX),
    "varThresholdGen": Setting("var_threshold_gen", to_float, 0, _FLOAT_MAX),
    "varInit": Setting("var_init", to_float, 0, _FLOAT_MAX),
    "varMin": Setting("var_min", to_float, 0, _FLOAT_MAX),
    "varMax": Setting("var_max", to_float, 0, _FLOAT_MAX),
    "complexityReductionThreshold": Setting("complexity_reduction", to_float, 0, 1),
    "detectShadows": Setting("detect_shadows", to_bool, 0, 1),
    "shadowValue": Setting("shadow_value", to_int, 0, 255),
    "shadowThreshold": Setting("shadow_threshold", to_float, 0, 1),
}
SETTINGS = _MOG2_SETTINGS | {
    "holdFrames": Setting("hold_frames", to_int, -1, _INT_MAX),
    "rank": Setting("rank", to_int, 1, _core.MAX_RANK),
    "downscale": Setting("downscale", to_int, 1, _core.MAX_DOWNSCALE),
    "maxViews": Setting("max_views", to_int, 0, _core.MAX_VIEWS),
    "frameRate": Setting("frame_rate", to_float, _core.MIN_FRAME_RATE, _core.MAX_FRAME_RATE),
    "threads": Setting("threads", to_int, 0, _core.MAX_THREADS),
}


def validate_settings(**values: object) -> dict[str, float]:
    """The values by their fields in C. Raises unless each has the right type and range."""
    fields = {}
    for name, value in values.items():
        field, parse, minimum, maximum = SETTINGS[name]
        fields[field] = number = parse(name, value)
        if not minimum <= number <= maximum:
            start = "above 0" if minimum == _FLOAT_TINY else f"at least {minimum}"
            end = "finite as a float32" if maximum == _FLOAT_MAX else f"at most {maximum}"
            raise create_value_error(f"{name} must be {start} and {end}, not {value}")
    return fields


def parse_choice(name: str, value: object, options: dict[Any, int]) -> int:
    """The code of the option that `value` names, in any letter case."""
    for option, code in options.items():
        if str(option).lower() == str(value).lower():
            return code
    raise create_value_error(
        f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}"
    )


def write(fields: dict[str, Any], storage: Any, section: str | None) -> None:
    """Writes what MOG2 would, so that MOG2 can read it, and the hold time if that was set."""
    _require(storage, "fs", "FileStorage")
    if section:
        storage.startWriteStruct(section, get_opencv_attribute("FileNode_MAP"))
    storage.write("format", _STORED_FORMAT)
    storage.write("name", _STORED_NAME)
    for name, setting in _MOG2_SETTINGS.items():
        storage.write(name, fields[setting.field])
    if fields["hold_frames"] >= 0:
        storage.write("holdFrames", fields["hold_frames"])
    if section:
        storage.endWriteStruct()


def read(node: Any) -> dict[str, float]:
    """The checked settings that a FileNode holds."""
    _require(node, "fn", "FileNode")
    if not node.isMap() or node.getNode("name").string() != _STORED_NAME:
        raise create_value_error(
            f"the FileNode holds no settings: its name must be {_STORED_NAME!r}"
        )
    values: dict[str, object] = {"holdFrames": -1}
    for name in (*_MOG2_SETTINGS, "holdFrames"):
        stored = node.getNode(name)
        if stored.isInt():
            values[name] = int(stored.real())
        elif not stored.empty():
            values[name] = stored.real() if stored.isReal() else stored.string()
    return validate_settings(**values)


def _require(value: object, name: str, opencv_class: str) -> None:
    if not isinstance(value, get_opencv_attribute(opencv_class) or ()):
        raise create_type_error(f"{name} must be a cv2.{opencv_class}, not {type(value).__name__}")
