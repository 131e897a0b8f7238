"""A long run of the checks in common/properties.py. Exits with 1 on any violation."""

from __future__ import annotations

import sys

import cv2

from bench.common.properties import CHECKS
from bench.common.tables import create_parser, print_table
from bench.common.timing import create_subtractor


def main() -> int:
    parser = create_parser(__doc__, CHECKS)
    parser.add_argument("--cases", type=int, default=300, help="per check (300)")
    parser.add_argument("--seed", type=int, default=0, help="of the first case (0)")
    parser.add_argument(
        "--max-width", type=int, default=800, help="in pixels; the tests use 360 (800)"
    )
    options = parser.parse_args()
    cv2.setNumThreads(1)
    seeds = range(options.seed, options.seed + options.cases)
    violation_counts = dict.fromkeys(options.parts or CHECKS, 0)
    for name in violation_counts:
        for violation in CHECKS[name](create_subtractor, seeds, options.max_width):
            print(f"{name}, {violation}", flush=True)
            violation_counts[name] += 1
    rows = ([name, str(len(seeds)), str(count)] for name, count in violation_counts.items())
    print_table("Random cases", [["Check", "Cases", "Violations"], *rows])
    return int(any(violation_counts.values()))


if __name__ == "__main__":
    sys.exit(main())
