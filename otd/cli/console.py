"""Results go to standard output, and the log and progress bar to standard error."""

from __future__ import annotations

import io
import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TextIO

from otd._text import escape_unprintable


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text = "otd: " * (record.levelno >= logging.ERROR) + escape_unprintable(record.getMessage())
        if record.exc_info:
            text += "\n" + logging.Formatter().formatException(record.exc_info)
        with suppress(OSError):  # a closed standard error must not stop the outputs
            write(text + "\n", sys.stderr)


def configure_logging() -> None:
    logger = logging.getLogger("otd")
    logger.addHandler(_ConsoleHandler())
    logger.setLevel(logging.INFO)


def write(text: str, file: TextIO) -> None:
    """Writes at once, clear of the progress bar."""
    if sys.stderr.isatty():
        from tqdm import tqdm

        tqdm.write(text, file, end="")
    else:
        file.write(text)


@contextmanager
def open_progress_bar(frames: int | None) -> Iterator[Callable[..., object]]:
    """Yields a function that adds `frame_count` to the bar, and may set a new `total`.

    tqdm is imported only if stderr is a terminal.
    """
    if sys.stderr.isatty():
        from tqdm import tqdm

        with tqdm(total=frames, unit=" frames", leave=False) as bar:

            def advance(frame_count: int, total: int | None = frames) -> None:
                bar.total = total
                bar.update(frame_count)

            yield advance
    else:
        yield lambda *_: None


def format_markdown_table(rows: Sequence[Sequence[str]], labels: int = 1) -> str:
    """Aligned for reading as text. The first row is the header; figures follow `labels` columns."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * (width - 1) + ("-" if i < labels else ":") for i, width in enumerate(widths)]

    def format_row(row: Sequence[str]) -> str:
        cells = (f"{cell:{'<' if i < labels else '>'}{widths[i]}}" for i, cell in enumerate(row))
        return f"| {' | '.join(cells)} |"

    return "\n".join(map(format_row, (rows[0], rule, *rows[1:])))


def drop_native_logs() -> None:
    """Leaves the console to Python for the rest of the process.

    OpenCV, FFmpeg, libpng and libjpeg log straight to descriptors 1 and 2, and quote stream URLs
    with their passwords. No one setting silences them all.
    """
    sys.stdout, sys.stderr = _duplicate_stream(sys.stdout), _duplicate_stream(sys.stderr)


def _duplicate_stream(stream: TextIO) -> TextIO:
    """The stream on a new descriptor, unbuffered, with its old one leading null_device."""
    stream.flush()
    raw = os.fdopen(os.dup(stream.fileno()), "wb", buffering=0)
    with open(os.devnull, "wb") as null_device:
        os.dup2(null_device.fileno(), stream.fileno())
    return io.TextIOWrapper(raw, stream.encoding, "backslashreplace", write_through=True)
