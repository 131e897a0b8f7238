"""--config: options in a TOML file, for one camera or several."""

from __future__ import annotations

import json
import os
import sys
from argparse import Action, ArgumentParser, ArgumentTypeError
from collections.abc import Mapping
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from otd.events import DetectorConfig

LIST_OPTIONS = ("sources", "zone", "line", "roi", "on_event", "webhook")
PROCESS_OPTIONS = ("jobs",)  # not for a single camera
EXCLUDED_OPTIONS = ("help", "config", "host", "port")

Options = dict[str, Any]


def read_config_file(path: Path, parser: ArgumentParser) -> tuple[Options, list[Options]]:
    """The top-level options, and those of each [[camera]], as `parser` would parse them."""
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    actions = {action.dest: action for action in parser._actions}
    actions = {name: action for name, action in actions.items() if name not in EXCLUDED_OPTIONS}
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
        cameras = table.pop("camera", [])
        if not (isinstance(cameras, list) and all(isinstance(each, dict) for each in cameras)):
            raise ValueError("camera: expected a [[camera]] table for each camera")
        camera_actions = {k: action for k, action in actions.items() if k not in PROCESS_OPTIONS}
        return _parse_table(table, actions), [_parse_table(c, camera_actions) for c in cameras]
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def get_changed_fields(config: Any) -> Options:
    """The fields of a dataclass that differ from their defaults."""
    values = ((field, getattr(config, field.name)) for field in fields(config))
    return {field.name: value for field, value in values if value != field.default}


def get_option_values(config: DetectorConfig) -> Options:
    """The options that reproduce `config`, as values for `format_config_file`."""

    def join(*points: Any) -> str:
        return ",".join(repr(value).removesuffix(".0") for point in points for value in point)

    values = get_changed_fields(config)
    values |= {
        "zone": [f"{zone.name}={join(*zone.points)}" for zone in values.pop("zones", ())],
        "line": [f"{line.name}={join(line.start, line.end)}" for line in values.pop("lines", ())],
        "roi": [join(*r) if isinstance(r, tuple) else r for r in config.roi],
    }
    return {name: value for name, value in values.items() if value not in ([], None)}


def format_config_file(options: Mapping[str, Any]) -> str:
    """TOML for strings, paths, numbers, booleans and lists of them, which JSON writes alike."""
    values = (json.dumps(v, ensure_ascii=False, default=os.fspath) for v in options.values())
    lines = (f"{name} = {value}\n" for name, value in zip(options, values, strict=True))
    return "".join(lines).replace("\x7f", "\\u007f")


def _parse_table(table: Options, actions: Mapping[str, Action]) -> Options:
    options = {}
    for key, value in table.items():
        name = "sources" if key == "source" else key.replace("-", "_")
        if name not in actions:
            matches = get_close_matches(name, [*actions, "camera"], 1)
            raise ValueError(
                f"unknown key {key}" + "".join(f"; did you mean {m}?" for m in matches)
            )
        items = value if isinstance(value, list) and name in LIST_OPTIONS else [value]
        try:
            parsed = [_parse_value(item, actions[name]) for item in items]
        except (ValueError, ArgumentTypeError) as error:
            is_secret = any("://" in str(item) for item in items)
            raise ValueError(f"{key}: {'invalid value' if is_secret else error}") from None
        options[name] = parsed if name in LIST_OPTIONS else parsed[0]
    return options


def _parse_value(value: object, action: Action) -> object:
    if action.nargs == 0:
        if not isinstance(value, bool):
            raise ValueError("expected true or false")
        return value
    if isinstance(value, (bool, list, dict)):
        raise ValueError("expected a string or a number, as on the command line")
    if action.choices and value not in action.choices:
        raise ValueError(f"expected one of {', '.join(action.choices)}")
    return action.type(str(value)) if callable(action.type) else str(value)
