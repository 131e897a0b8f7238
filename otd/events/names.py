"""The short name of a source, for file names, messages and MQTT topics."""

from __future__ import annotations

import os
import re
from pathlib import Path

from otd.video.addresses import split_address
from otd.video.urls import redact_address

MAX_NAME_LENGTH = 100


def check_camera_name(name: str) -> str:
    if not name or "\0" in name or os.path.basename(name) != name or name in (".", ".."):
        raise ValueError(f"a camera's name must be valid as a file name, not {name!r}")
    return name


def get_camera_name(address: str) -> str:
    address, selector = split_address(address)
    if selector:
        return f"{get_camera_name(address)}-{selector}"
    path = Path(os.path.abspath(address))
    if os.path.exists(address):
        return (path.name or "root") if path.is_dir() else path.stem
    if address.isdecimal() or address == "-":
        return "input" if address == "-" else f"camera{address}"
    redacted = redact_address(address)
    words = re.findall(r"\w+(?:\.\w+)*", redacted.partition("://")[2] or Path(redacted).stem)
    return "-".join(words)[-MAX_NAME_LENGTH:] or "source"
