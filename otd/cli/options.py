"""Options that several commands share, and the parsers of option values."""

from __future__ import annotations

import math
import re
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from otd._text import format_flag
from otd.events import Line, Zone
from otd.events.geometry import Region, to_polygon
from otd.video.urls import is_url

# The type and help of each of the subtractor's numeric settings.
SETTINGS = {
    "history": (int, "frames that the model averages over (500)"),
    "var_threshold": (float, "higher is less sensitive (16)"),
    "hold_frames": (int, "how long a stopped object stays (the history)"),
    "background_ratio": (float, "lower holds stopped objects longer (0.9)"),
    "var_init": (float, "initial noise variance (15)"),
    "var_min": (float, "floor of the noise variance (4)"),
    "var_max": (float, "ceiling of the noise's standard deviation (75)"),
    "shadow_value": (int, "value of shadows in the mask (127)"),
    "shadow_threshold": (float, "darkest ratio that is a shadow (0.5)"),
    "threads": (int, "threads for each subtractor; 0 chooses"),
    "rank": (int, "rank of the decomposition"),
}

_Config = TypeVar("_Config")


def add_settings(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("settings of the subtractor")
    text = "work on frames N times narrower and lower; results keep their full size (1)"
    group.add_argument("--downscale", type=limit_range(int, 1), metavar="N", help=text)
    for name, (value_type, text) in SETTINGS.items():
        group.add_argument(format_flag(name), type=value_type, metavar="N", help=text)
    group.add_argument("--shadows", action=BooleanOptionalAction, help="label shadows (on)")


def create_config(config_type: type[_Config], options: Namespace, **overrides: Any) -> _Config:
    """A dataclass from the options that have its fields' names and are not None."""
    names = (field.name for field in fields(config_type))  # type: ignore[arg-type]
    values = {name: getattr(options, name, None) for name in names} | overrides
    return config_type(**{name: value for name, value in values.items() if value is not None})


def parse_local_path(text: str) -> Path:
    if not text or is_url(text):
        raise ArgumentTypeError("expected the name of a local file or directory")
    return Path(text)


def parse_duration(text: str) -> float:
    """Seconds, from 90, 90s, 1:30 or 0:01:30."""
    if not re.fullmatch(r"(\d+:){0,2}(\d+\.?\d*|\.\d+)(e-\d+)?s?", text):
        raise ArgumentTypeError(f"expected seconds or a time such as 1:30:00, not {text}")
    parts = reversed(text.removesuffix("s").split(":"))
    return sum(float(part) * 60.0**power for power, part in enumerate(parts))


def parse_size(text: str) -> float:
    """Bytes, from 500M, 1.5GB or 2GiB. A bare number needs its B, since 20 could mean 20 GB."""
    match = re.fullmatch(r"(\d+\.?\d*) ?(?:([kmgt])(i?)b?|b|(?<=\d{5}))", text.lower())
    if not (match and float(match[1])):
        raise ArgumentTypeError(f"expected a size such as 500MB or 20GB, not {text}")
    power = "kmgt".index(match[2]) + 1 if match[2] else 0
    return float(match[1]) * math.pow(1024 if match[3] else 1000, power)


def limit_range(
    parse: Callable[[str], float], low: float, high: float = math.inf
) -> Callable[[str], float]:
    def number(text: str) -> float:  # argparse quotes this name in its errors
        if not (math.isfinite(value := parse(text)) and low <= value <= high):
            bounds = f"{low} or more" if high == math.inf else f"{low} to {high}"
            raise ArgumentTypeError(f"expected {bounds}, not {text}")
        return value

    return number


def parse_zone(text: str) -> Zone:
    return _parse_named_shape(text, Zone)


def parse_line(text: str) -> Line:
    return _parse_named_shape(text, lambda name, numbers: Line(name, numbers[:2], numbers[2:]))


def parse_region(text: str) -> Region:
    if "," not in text or not (numbers := _parse_numbers(text)):
        return parse_local_path(text)
    try:
        return to_polygon(numbers, text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def _parse_named_shape(text: str, create: Callable[[str, list[float]], _Config]) -> _Config:
    name, _, coordinates = text.rpartition("=")
    if not (name.strip() and (numbers := _parse_numbers(coordinates))) or len(numbers) % 2:
        raise ArgumentTypeError(f"expected NAME=X,Y,X,Y..., in pixels or fractions, not {text}")
    try:
        return create(name.strip(), numbers)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def _parse_numbers(text: str) -> list[float]:
    try:
        return [float(word) for word in re.findall(r"[^\s,;()\[\]]+", text)]
    except ValueError:
        return []
