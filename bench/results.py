"""Rewrites the tables of figures in the docs, by running the benchmark that each one names.

    <!-- bench/speed.py DATA --rows sizes -->
    this text is replaced by the tables that the command prints
    <!-- end -->

The block between `<!-- results -->` and `<!-- /results -->` gets the tables of README_COMMANDS.
In a command, DATA and WEIGHTS stand for this script's arguments. A command may also draw an image,
as bench/chart.py does. Run this on an idle machine.
"""

from __future__ import annotations

import re
import shlex
import subprocess
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
README_COMMANDS = (
    "bench/scorecard.py DATA --weights WEIGHTS --parts summary",
    "bench/headline.py DATA --parts clips",
)
MARKER = re.compile(r"^<!-- (bench/.*|results) -->$", re.MULTILINE)
BLOCK = re.compile(
    r"^<!-- (bench/.*|results) -->\n((?:(?!<!--).*\n)*)<!-- (?:end|/results) -->$", re.MULTILINE
)
TABLE = re.compile(r"(?:^\|.*\n)+", re.MULTILINE)


def run_benchmark(command: str, paths: dict[str, Path | None]) -> str:
    """Returns the tables that `command` prints. `paths` has the value of each placeholder."""
    script, *arguments = shlex.split(command)
    placeholder = re.compile(f"^({'|'.join(paths)})")
    arguments = [placeholder.sub(lambda match: str(paths[match[0]]), word) for word in arguments]
    module = script.removesuffix(".py").replace("/", ".")
    result = subprocess.run(
        [sys.executable, "-m", module, *arguments], cwd=ROOT, stdout=subprocess.PIPE, text=True
    )
    tables = TABLE.findall(result.stdout)
    if result.returncode or not tables:
        sys.exit(f"{result.stdout}{command}: failed or printed no table, so the old one stays")
    return "\n".join(tables)


def select_blocks(page: Path, only: str) -> dict[int, tuple[str, ...]]:
    """The commands of each block whose marker contains `only`, by the block's index."""
    text = page.read_text("utf-8")
    markers = [match[1] for match in BLOCK.finditer(text)]
    if markers != MARKER.findall(text):
        sys.exit(f"{page}: a benchmark's marker has no <!-- end --> or <!-- /results --> after it")
    return {
        index: README_COMMANDS if marker == "results" else (marker,)
        for index, marker in enumerate(markers)
        if only in marker
    }


def replace_block(page: Path, index: int, tables: str) -> None:
    text = page.read_text("utf-8")
    start, end = list(BLOCK.finditer(text))[index].span(2)
    page.write_text(f"{text[:start]}\n{tables}\n{text[end:]}", "utf-8")


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("pages", type=Path, nargs="*", help="(README.md and all of docs/)")
    parser.add_argument("--weights", type=Path, metavar="WEIGHTS", help="as for scorecard.py")
    parser.add_argument("--only", default="", metavar="TEXT", help="markers that contain this text")
    options = parser.parse_args()
    pages = options.pages or [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
    blocks = [
        (page, index, commands)
        for page in pages
        for index, commands in select_blocks(page, options.only).items()
    ]
    for page, _, commands in blocks:
        if not options.weights and any("WEIGHTS" in command for command in commands):
            sys.exit(f"{page}: {commands[0]} needs --weights")
    paths = {
        "DATA": options.data.resolve(),
        "WEIGHTS": options.weights and options.weights.resolve(),
    }
    # Each block is saved at once, so a failure keeps the earlier results.
    for page, index, commands in blocks:
        print(f"{page.name}: {'; '.join(commands)}", flush=True)
        replace_block(page, index, "\n".join(run_benchmark(each, paths) for each in commands))


if __name__ == "__main__":
    main()
