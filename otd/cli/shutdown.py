"""Turns termination signals into a request to finish the outputs."""

from __future__ import annotations

import os
import signal
import sys

SIGNAL_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")  # no system has them all


class ShutdownSignal:
    def __init__(self) -> None:
        self.signal_number = 0
        self.is_requested = False
        self._terminals = [file.fileno() for file in (sys.stdout, sys.stderr) if file.isatty()]
        for number in signal.Signals:
            is_under_nohup = number.name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN
            if number.name in SIGNAL_NAMES and not is_under_nohup:
                signal.signal(number, self._handle_signal)

    def _handle_signal(self, number: int, _: object) -> None:
        self.signal_number, self.is_requested = number, True
        if signal.Signals(number).name == "SIGHUP":  # the terminal is closed, so writes would fail
            with open(os.devnull, "wb") as null_device:
                for descriptor in self._terminals:
                    os.dup2(null_device.fileno(), descriptor)
