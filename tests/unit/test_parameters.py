"""The table of hand-set constants, and the size of the generated weights."""

import re
from pathlib import Path

SOURCE_DIRECTORY = Path(__file__).parents[2] / "csrc"
TABLE = SOURCE_DIRECTORY / "parameters.h"
NAMES = re.findall(r"^PARAMETER\((\w+),", TABLE.read_text("utf-8"), re.MULTILINE)


def test_there_are_at_most_100_constants():
    assert 0 < len(NAMES) <= 100


def test_every_constant_is_used():
    paths = [
        path
        for pattern in ("*.c", "*.h", "*.inl")
        for path in SOURCE_DIRECTORY.glob(f"*/{pattern}")
    ]
    code = re.sub(
        r"/\*.*?\*/", "", "".join(path.read_text("utf-8") for path in paths), flags=re.DOTALL
    )
    assert set(NAMES) - set(re.findall(r"\w+", code)) == set()


def test_weights_are_under_100_kilobytes():
    assert (SOURCE_DIRECTORY / "classifier/weights.c").stat().st_size < 100_000
