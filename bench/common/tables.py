"""Command-line parsing and Markdown output for the benchmarks."""

from __future__ import annotations

import platform
import re
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import psutil

import otd
from otd.cli.console import format_markdown_table

ROOT = Path(__file__).resolve().parents[2]

Rows = Iterator[list[str]]


def create_parser(description: str | None, parts: Iterable[str]) -> ArgumentParser:
    parser = ArgumentParser(description=description, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=list(parts), help="run only these")
    return parser


def print_table(title: str, rows: Iterable[list[str]], labels: int = 1) -> None:
    print(f"### {title}\n\n{format_markdown_table(list(rows), labels)}\n", flush=True)


def describe_machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"(?:model name|Model)\s*: (.*)", cpuinfo.read_text())
    return (
        f"{model[1] if model else platform.machine()}, {psutil.cpu_count()} cores, "
        f"{platform.system()}, Python {platform.python_version()}, OpenCV {cv2.__version__}, "
        f"otd {otd.__version__} ({otd.instruction_sets()[0]})"
    )


def print_machine() -> None:
    print(describe_machine(), end="\n\n")
