"""Model files on disk. csrc/ defines their content: see docs/reference/model-format.md."""

from __future__ import annotations

import os
import pathlib

from otd._atomic import write_atomically
from otd.subtractor import _core

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]


def write(path: Path, saved: bytes) -> None:
    """Replaces the file in one step, so that a failure or a kill leaves the earlier one whole."""
    target = pathlib.Path(os.path.realpath(os.fsdecode(path)))
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise OSError(f"cannot save to {os.fsdecode(path)!r}: it is not a regular, writable file")
    # A random name, since several threads or processes may save to one path.
    temporary_path = target.parent / f".otd-{os.urandom(8).hex()}.tmp"
    try:
        write_atomically(target, saved, temporary_path=temporary_path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def read(path: Path) -> bytes:
    """The file's bytes, once its header is known to be a model's and to agree with its size."""
    with open(os.fspath(path), "rb") as file:
        claimed = _core.get_claimed_size(file.read(_core.HEADER_SIZE))
        size = os.fstat(file.fileno()).st_size
        if size != claimed:
            raise ValueError(f"truncated or altered: it has {size} bytes and should have {claimed}")
        file.seek(0)
        return file.read(size)
