"""The otd command. Each subcommand is a module with `add_arguments` and `run`."""

from __future__ import annotations

import argparse
import gc
import logging
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import otd
from otd._text import format_error
from otd.cli import console
from otd.events.sink import EXPECTED_ERRORS
from otd.video.urls import redact_address

COMMANDS = ("demo", "detect", "evaluate", "view")


def main() -> int:
    """Takes over the process's console and signals, runs the command, and returns its status."""
    options = _parse_arguments(sys.argv[1:])
    console.drop_native_logs()
    console.configure_logging()
    try:
        return int(options.run(options))
    except EXPECTED_ERRORS as error:
        logging.getLogger(__name__).error("%s", format_error(error))
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        gc.freeze()  # spares the exit a search for garbage


def _parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> NoReturn:
            """One line, without the passwords of the arguments that it quotes."""
            values = (word.partition("=")[2] if word.startswith("-") else word for word in argv)
            for value in sorted(values, key=len, reverse=True):
                if (redacted := redact_address(value)) != value:
                    message = message.replace(value, redacted).replace(repr(value)[1:-1], redacted)
            self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")

    parser = Parser(prog="otd", description="Find what moves in front of a camera.")
    version = f"otd {otd.__version__} ({otd.instruction_sets()[0]}; {otd.blas_name()})"
    parser.add_argument("--version", action="version", version=version)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter  # keeps the version on one line
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    # Only the command that is named is imported, since a short run is mostly its start.
    for name in argv[:1] if argv and argv[0] in COMMANDS else COMMANDS:
        module = import_module(f"otd.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
    return parser.parse_args(argv or ["--help"])
