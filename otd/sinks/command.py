"""Runs a program for each message."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence

from otd.sinks.delivery import DeliverySink

TIMEOUT_SECONDS = 60
MAX_ERROR_BYTES = 200


class CommandSink(DeliverySink):
    """Passes the message to `command` on standard input, as one line. No shell is used.

    A string is split into words as a shell would split it, without any expansion.
    """

    max_attempts = 3  # a program may always fail on one message

    def __init__(self, command: str | Sequence[str]) -> None:
        if isinstance(command, str):
            try:
                command = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
            except ValueError as error:
                raise ValueError(f"the event command cannot be parsed: {error}") from None
        if not command or not (program := shutil.which(command[0])):
            raise ValueError(f"{command[0] if command else 'the event command'}: no such program")
        super().__init__(command[0])
        self._arguments = [program, *command[1:]]

    def deliver(self, payload: bytes) -> None:
        # A pipe would stay open in any process that the program leaves running.
        with tempfile.TemporaryFile() as errors:
            try:
                status = subprocess.run(
                    self._arguments,
                    input=payload + b"\n",
                    stdout=subprocess.DEVNULL,
                    stderr=errors,
                    timeout=TIMEOUT_SECONDS,
                ).returncode
            except subprocess.TimeoutExpired:
                raise OSError(f"timed out after {TIMEOUT_SECONDS} s") from None
            if status:
                errors.seek(max(errors.seek(0, os.SEEK_END) - MAX_ERROR_BYTES, 0))
                last_lines = errors.read().decode(errors="replace").strip().splitlines()[-1:]
                raise OSError(": ".join([f"exit status {status}", *last_lines]))
