"""Atomic replacement of a file."""

from __future__ import annotations

import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def get_temporary_path(path: Path) -> Path:
    """The same in every run, so that the next run removes the file that a killed run left."""
    return path.with_name(f".otd-{zlib.crc32(os.fsencode(path.name)):08x}.tmp")


def sync_file(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def create_empty_file(path: Path, mode_source: Path) -> None:
    """Create or empty `path`, with the permissions of `mode_source` if that exists."""
    path.unlink(missing_ok=True)
    path.touch()
    with suppress(FileNotFoundError):
        shutil.copymode(mode_source, path)


@contextmanager
def replace_atomically(
    path: Path,
    mode_source: Path | None = None,
    temporary_path: Path | None = None,
    sync: bool = True,
) -> Iterator[Path]:
    """Yield a temporary file's path, and rename it to `path` unless an exception is raised.

    It has the permissions of `mode_source`, or else of `path`, before anything is written.
    """
    target = Path(os.path.realpath(path))  # a symbolic link stays a link
    temporary_path = temporary_path or get_temporary_path(target)
    try:
        create_empty_file(temporary_path, mode_source or target)
        yield temporary_path
        if sync:
            sync_file(temporary_path)  # some systems report a full disk only here
        os.replace(temporary_path, target)
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def write_atomically(
    path: Path,
    data: bytes,
    mode_source: Path | None = None,
    temporary_path: Path | None = None,
    sync: bool = True,
) -> None:
    with replace_atomically(path, mode_source, temporary_path, sync) as output_path:
        output_path.write_bytes(data)
