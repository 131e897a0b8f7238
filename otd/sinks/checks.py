"""Checks of output paths, made before anything is read or written."""

from __future__ import annotations

import errno
import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from otd._atomic import get_temporary_path
from otd._text import format_flag
from otd.sinks.files import get_partial_path, list_matching_files
from otd.sinks.images import MASK_PATTERN
from otd.video.errors import wrap_errors
from otd.video.images import IMAGE_SUFFIXES

SHAREABLE_OPTIONS = ("events", "clips", "snapshots", "report")  # between sources
EVENT_DIRECTORY_OPTIONS = {"clips", "snapshots"}  # these may be one directory


@dataclass(frozen=True)
class OutputPath:
    option: str
    path: Path
    pattern: re.Pattern[str] | None = None  # for a directory, the names of the files written in it

    @property
    def directory(self) -> Path:
        return self.path if self.pattern else self.path.parent

    def list_existing_files(self) -> list[Path]:
        if self.pattern:
            return list_matching_files(self.path, self.pattern)
        return [self.path] if self.path.exists() else []


def check_collisions(outputs: Iterable[OutputPath]) -> None:
    """Refuse outputs that would overwrite each other."""
    owners: dict[Path, OutputPath] = {}
    for output in outputs:
        other = owners.setdefault(Path(fold_name(os.path.realpath(output.path))), output)
        flag, options = format_flag(output.option), {other.option, output.option}
        if len(options) > 1 and options != EVENT_DIRECTORY_OPTIONS:
            raise ValueError(f"{output.path}: given to both {format_flag(other.option)} and {flag}")
        is_shared = output.option in SHAREABLE_OPTIONS and output.path == other.path
        if other is not output and not is_shared:
            advice = f"put {{name}} in {flag}, or {{index}} if names repeat"
            raise ValueError(f"{output.path}: several sources would write to it; {advice}")
    for path, output in owners.items():
        for parent in filter(None, map(owners.get, path.parents)):
            if not parent.pattern or parent.pattern.fullmatch(output.path.name):
                raise ValueError(f"{output.path}: conflicts with {format_flag(parent.option)}")


def check_inputs_are_safe(outputs: Iterable[OutputPath], inputs: Iterable[Path]) -> None:
    """Refuse to change an input, under any name."""
    protected = {_get_file_id(path) for path in inputs}
    for output in outputs:
        has_expected_type = output.path.is_dir() if output.pattern else output.path.is_file()
        if output.path.exists() and not has_expected_type:
            raise ValueError(f"{output.path}: is not a {'directory' if output.pattern else 'file'}")
        paths = output.list_existing_files()
        if paths and not output.pattern:
            paths.append(get_partial_path(output.path))
        for path in filter(os.path.exists, paths):
            if _get_file_id(path) in protected:
                raise ValueError(f"{path}: is an input, and is never overwritten")
        has_images = output.pattern is MASK_PATTERN or output.option == "snapshots"
        has_images |= output.path.suffix.lower() in IMAGE_SUFFIXES
        if has_images and output.directory.exists() and _get_file_id(output.directory) in protected:
            raise ValueError(f"{output.path}: would put images among a source's stills")


def check_outputs_are_new(outputs: Iterable[OutputPath]) -> None:
    for output in outputs:
        if output.list_existing_files():
            state = f"already holds {output.option}" if output.pattern else "already exists"
            raise ValueError(f"{output.path}: {state}; add --overwrite to replace it")


def check_writable(outputs: Iterable[OutputPath]) -> None:
    """Try each path without leaving a file. A full disk passes, since other outputs may work."""
    for output in outputs:
        with wrap_errors(f"{output.path}: cannot be written"):
            if output.path.is_file():
                output.path.open("ab").close()
            directory = output.directory.absolute()
            directory = next(filter(os.path.exists, (directory, *directory.parents)), directory)
            probe = get_temporary_path(directory / f"{output.path.name}.probe")
            try:
                probe.touch()
                probe.unlink(missing_ok=True)
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise


def fold_name(name: str) -> str:
    """Equal for names that some file system treats as the same."""
    return unicodedata.normalize("NFC", name).casefold()


def _get_file_id(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
