"""Text files that grow by whole rows, and CSV in which users' names stay text."""

from __future__ import annotations

import csv
import io
import os
from collections.abc import Iterable
from pathlib import Path

from otd.sinks.files import OutputFile
from otd.video.errors import wrap_errors

FORMULA_SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # the last four are their full-width forms
MAX_ROW_BYTES = 2**16


class TableFile:
    """A UTF-8 file that is valid after each `append`, and holds no descriptor between them.

    A live source appends to an earlier file that starts with `signature` and ends with `footer`.
    """

    def __init__(
        self, path: Path, is_live: bool, header: str = "", footer: str = "", signature: str = ""
    ) -> None:
        self._header, self._footer = header.encode(), footer.encode()
        self._signature = signature.encode() or self._header
        self._output = OutputFile(path, is_live, self._prepare_for_append)

    def append(self, text: str, separator: str = "") -> None:
        """`separator` precedes `text`, unless it is the first row. A failed write is undone."""
        path, footer = self._output.path, self._footer
        with wrap_errors(path):
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o666)
            with open(descriptor, "r+b", buffering=0) as file:
                size = file.seek(0, os.SEEK_END)
                offset = file.seek(max(size - len(footer), 0))
                if text and offset > len(self._header):
                    text = separator + text
                data = self._header * (not size) + text.encode(errors="backslashreplace") + footer
                try:
                    while data:
                        data = data[file.write(data) :]
                except OSError:
                    file.truncate(size)
                    file.seek(offset)
                    file.write(footer * bool(size))
                    raise
        self._output.request_sync()

    def close(self, is_complete: bool) -> None:
        self._output.close(is_complete)

    def _prepare_for_append(self, path: Path) -> bool:
        """Removes a last row that a power cut has truncated."""
        with path.open("r+b") as file:
            if file.read(len(self._signature)) != self._signature:
                return False
            offset = file.seek(max(path.stat().st_size - MAX_ROW_BYTES, 0))
            tail = file.read()
            if self._footer or not self._signature or b"\n" not in tail:
                return tail.endswith(self._footer or b"\n")
            file.truncate(offset + tail.rindex(b"\n") + 1)
        return True


def format_csv(rows: Iterable[Iterable[object]]) -> str:
    lines = io.StringIO()
    csv.writer(lines, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(rows)
    return lines.getvalue()


def escape_path(path: str) -> str:
    """The same path, in a form that a spreadsheet takes for neither a formula nor a number."""
    return path if path[0].isalpha() or path.startswith(("/", "\\", "./", "../")) else "./" + path


def escape_name(name: str) -> str:
    """Prefix a spreadsheet's text marker, if the name could be taken for a formula."""
    return "'" + name if name.startswith(FORMULA_SIGNS) else name
