"""Converts between a DetectorConfig and the shapes and settings that the page edits."""

from __future__ import annotations

import unicodedata
from typing import Any, TypedDict

from otd.events import DetectorConfig, Line, Zone
from otd.events.geometry import to_polygon

SETTINGS = ("var_threshold", "hold", "min_area")
SHAPE_KINDS = ("zone", "line", "region")


class NamedShape(TypedDict):
    kind: str
    name: str  # a region's name is only its label on the page
    points: Any  # in pixels or fractions, as in the library


def list_shapes(config: DetectorConfig) -> list[NamedShape]:
    regions = enumerate((region for region in config.roi if isinstance(region, tuple)), 1)
    return [
        *(NamedShape(kind="zone", name=z.name, points=z.points) for z in config.zones),
        *(NamedShape(kind="line", name=x.name, points=(x.start, x.end)) for x in config.lines),
        *(NamedShape(kind="region", name=f"region {n}", points=points) for n, points in regions),
    ]


def parse_shapes(value: object) -> list[NamedShape]:
    """A region is always converted to a polygon, so that the page cannot name a file."""
    if not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        raise ValueError("shapes must be a list of objects with kind, name and points")
    return list(map(_parse_shape, value))


def get_shape_options(shapes: list[NamedShape], config: DetectorConfig) -> dict[str, Any]:
    """The fields that give `config` these shapes, and keep its mask images."""

    def select(kind: str) -> list[tuple[str, Any]]:
        return [(shape["name"], shape["points"]) for shape in shapes if shape["kind"] == kind]

    mask_paths = [region for region in config.roi if not isinstance(region, tuple)]
    return {
        "zones": [Zone(name, points) for name, points in select("zone")],
        "lines": [Line(name, *points) for name, points in select("line")],
        "roi": mask_paths + [points for _, points in select("region")],
    }


def get_setting_options(name: object, value: object) -> dict[str, Any]:
    """A `value` of None restores the default."""
    if name not in SETTINGS:
        raise ValueError(f"a setting's name must be one of {', '.join(SETTINGS)}, not {name!r}")
    return {"hold": value, "hold_frames": None} if name == "hold" else {str(name): value}


def _parse_shape(item: dict[str, Any]) -> NamedShape:
    kind, name, points = (item.get(key) for key in ("kind", "name", "points"))
    if kind not in SHAPE_KINDS:
        raise ValueError(f"a shape's kind must be one of {', '.join(SHAPE_KINDS)}, not {kind!r}")
    if not (isinstance(name, str) and (name := name.strip())):
        raise ValueError(f"a {kind} needs a name")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise ValueError(f"{kind} {name!a}: a name cannot contain control characters")
    if not isinstance(points, list) or (kind == "line" and len(points) != 2):
        raise ValueError(f"{kind} {name}: points must be a list of pairs, two for a line")
    if kind != "line":
        points = to_polygon(points, f"{kind} {name}")
    return NamedShape(kind=kind, name=name, points=points)
