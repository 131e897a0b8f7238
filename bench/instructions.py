"""Instructions per pixel on an emulated Cortex-A53, beside MOG2. Needs x86_64 Debian."""

from __future__ import annotations

import subprocess
import tempfile
from argparse import ArgumentParser
from pathlib import Path

import numpy as np

from bench.common.tables import ROOT, Rows, print_table
from bench.common.timing import Timer

FRAME_COUNT = 35  # enough for otd to finish learning
# Tracing is slow. MOG2 has no spatial terms, so a small frame gives the same count.
RUNS = (("otd", (320, 240)), ("otd", (640, 360)), ("MOG2", (64, 48)))


def count_instructions(data: Path | None) -> Rows:
    timer, command = Timer(data), [ROOT / ".ci/count-instructions"]
    with tempfile.TemporaryDirectory() as directory:
        for number, (method, size) in enumerate(RUNS):
            np.array(timer.read_frames(size, FRAME_COUNT)).tofile(
                path := Path(directory, str(number))
            )
            command += [method, path, *map(str, size)]
        counts = subprocess.check_output(command, text=True).split()
    yield ["Method", "BGR frames", "Instructions per pixel"]
    for (method, (width, height)), count in zip(RUNS, counts, strict=True):
        yield [method, f"{width}x{height}", count]


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", metavar="DATA", help="as for bench/speed.py")
    print_table("Instructions per pixel", count_instructions(parser.parse_args().data))
