"""A job's configuration as a command line, as Python code and as a configuration file."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from typing import Any

from otd._text import format_flag
from otd.cli.config_file import Options, format_config_file, get_changed_fields, get_option_values
from otd.events import Line, Zone
from otd.jobs import JobConfig
from otd.video.urls import redact_address

SOURCE_PLACEHOLDER = "SOURCE"
SECRET_OPTIONS = ("on_event", "webhook", "mqtt")  # their values may contain passwords


def export_config(config: JobConfig, includes_source: bool = True) -> dict[str, Any]:
    """No text contains a secret. `omitted` lists the arguments that the user must add."""
    includes_source &= redact_address(config.address) == config.address
    source = config.address if includes_source else SOURCE_PLACEHOLDER
    outputs = get_changed_fields(config.outputs)
    omitted = [format_flag(name) for name in SECRET_OPTIONS if outputs.pop(name, None)]
    if "max_storage" in outputs:
        outputs["max_storage"] = f"{outputs['max_storage']:.0f}B"
    options = _get_source_options(config) | get_option_values(config.detector) | outputs
    return {
        "command": _format_command(source, options),
        "python": _format_python(source, config),
        "toml": format_config_file(({"source": source} if includes_source else {}) | options),
        "omitted": omitted if includes_source else [SOURCE_PLACEHOLDER, *omitted],
    }


def _get_source_options(config: JobConfig) -> Options:
    """The options that are keywords of `detect_events`, but not fields of DetectorConfig."""
    options = get_changed_fields(config.read_options)
    options |= {"reconnect": options.pop("reconnect_timeout", None), "name": config.name}
    options |= {"two_pass": config.two_pass or None}
    return {name: value for name, value in options.items() if value is not None}


def _format_command(source: str, options: Options) -> str:
    """For a POSIX shell. A value follows an equals sign, since it may start with a dash."""

    def format_arguments() -> Iterator[str]:
        for name, value in options.items():
            if isinstance(value, bool):
                yield format_flag(name if value else f"no_{name}")
            else:
                items = value if isinstance(value, list) else [value]
                yield from (f"{format_flag(name)}={shlex.quote(str(item))}" for item in items)

    if source.startswith("-") and source != "-":
        source = os.path.join(os.curdir, source)
    return " \\\n  ".join([f"otd detect {shlex.quote(source)}", *format_arguments()])


def _format_python(source: str, config: JobConfig) -> str:
    keywords = _get_source_options(config) | get_changed_fields(config.detector)
    lines = [f"    {name}={_format_value(value)},\n" for name, value in keywords.items()]
    call = f"messages = otd.detect_events(\n    {source!r},\n{''.join(lines)})"
    return f"import otd\n\n{call}\nfor message in messages:\n    print(message.to_json())\n"


def _format_value(value: object) -> str:
    if not isinstance(value, tuple):
        return _format_item(value)
    return "[\n" + "".join(f"        {_format_item(item)},\n" for item in value) + "    ]"


def _format_item(item: object) -> str:
    if isinstance(item, Zone):
        return f"otd.Zone({item.name!r}, {list(item.points)})"
    if isinstance(item, Line):
        return f"otd.Line({item.name!r}, {item.start}, {item.end})"
    return repr(os.fspath(item) if isinstance(item, os.PathLike) else item)
