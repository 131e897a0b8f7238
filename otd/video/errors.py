"""Errors of image and video input and output."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


class VideoError(OSError):
    """An image or video cannot be read or written. The message names the file and the cause."""


@contextmanager
def wrap_errors(path: object, *error_types: type[Exception]) -> Iterator[None]:
    """Convert an OSError, or one of `error_types`, to a VideoError that names `path`."""
    expected: tuple[type[Exception], ...] = (OSError, *error_types)
    try:
        yield
    except VideoError:
        raise
    except expected as error:
        raise VideoError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
