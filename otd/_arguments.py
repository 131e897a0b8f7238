"""Conversion of scalar arguments, as strict as OpenCV's."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from otd._errors import create_type_error


def _check_scalar(name: str, value: object, kind: type, accepted: str) -> Any:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, kind):
        raise create_type_error(
            f"{name} must be {accepted}, not the {type(value).__name__} {value!r:.40}"
        )
    return value


def to_int(name: str, value: object) -> int:
    return int(_check_scalar(name, value, numbers.Integral, "an integer"))


def to_float(name: str, value: object) -> float:
    return float(_check_scalar(name, value, numbers.Real, "a number"))


def to_bool(name: str, value: object) -> bool:
    if isinstance(value, (bool, np.bool_)):
        return bool(value)
    return bool(_check_scalar(name, value, numbers.Integral, "True, False or an integer"))
