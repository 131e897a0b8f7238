"""The chronological order of files, from their names."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby, pairwise, product
from pathlib import Path

from otd.video.errors import VideoError

MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_YEAR = r"(?:19|20)\d\d"
_MONTH = (
    r"(?<![a-z])(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
_DAY_MONTH_YEAR = re.compile(rf"(?<!\d)(\d\d?)[\W_]*{_MONTH}[\W_]*({_YEAR})(?!\d)")
_MONTH_DAY_YEAR = re.compile(rf"{_MONTH}[\W_]*(\d\d?)[\W_]+({_YEAR})(?!\d)")
_MONTH_ONLY = re.compile(rf"{_MONTH}(?=[\W_]*\d)")
_YEAR_LAST = re.compile(rf"(?<!\d)(\d\d?)([\W_])(\d\d?)\2({_YEAR})(?!\d)")
_DATE = rf"{_YEAR}\d{{4}}|{_YEAR}[\W_]\d\d?[\W_]\d\d?(?!\d)|\d\d?[\W_]\d\d?[\W_]{_YEAR}"
_TWELVE_HOUR_TIME = re.compile(  # with the date, whose day could be taken for the hour
    rf"(?<!\d)(?P<date>(?:{_DATE})[\W_t]*|)(?P<hour>1[0-2]|0?[1-9])"
    r"(?P<rest>([-.:_h]?)[0-5]\d(?:(?:\4|m)[0-5]\d(?:\.\d+)?)?|)s?[\W_]*(?P<half>[ap])\.?m(?![a-z])"
)
_DECIMAL_NUMBER = re.compile(r"(?<![\d.])(\d+)\.(\d+)(?!\.?\d)")
COUNTER_LIMITS = sorted((2**8, 2**16, 2**32, *(10**digits for digits in range(2, 10))))

SortKey = list[str | int]
NameRewriter = Callable[[str], str]  # one interpretation: the result sorts chronologically


def get_natural_sort_key(path: Path) -> tuple[SortKey, str]:
    """Return a sort key that puts 2 before 10, and ignores case, accents and punctuation."""
    return _get_sort_key(_normalize_name(path)), path.name


def find_unrelated_files(paths: Sequence[Path]) -> list[Path]:
    """If most names share one pattern, return those with a unique one, such as background.png."""
    patterns = list(map(_get_name_pattern, paths))
    counts = Counter(patterns)
    if len(counts) == 1 or 2 * max(counts.values()) <= len(paths):
        return []
    return [path for path, pattern in zip(paths, patterns, strict=True) if counts[pattern] == 1]


def is_numbered_series(paths: Sequence[Path]) -> bool:
    """Return whether the names differ only in their numbers."""
    return len(set(map(_get_name_pattern, paths))) == 1


def sort_chronologically(paths: Sequence[Path]) -> list[Path]:
    """Sort by directory and name. Raise VideoError if the names allow two different orders."""
    groups = groupby(sorted(paths, key=lambda path: path.parent), key=lambda path: path.parent)
    return [path for _, group in groups for path in _sort_names(list(group))]


def _sort_names(paths: Sequence[Path]) -> list[Path]:
    names = [_normalize_dates(_normalize_name(path)) for path in paths]
    orders = []
    for rewrite_date, rewrite_fraction in product(
        _get_date_rewriters(names), _get_fraction_rewriters(names)
    ):
        keys = [_get_sort_key(rewrite_fraction(rewrite_date(name))) for name in names]
        orders.append(sorted(zip(keys, paths, strict=True)))
    for order in orders[1:]:
        for (_, first), (_, second) in zip(orders[0], order, strict=True):
            if first != second:
                advice = "write dates year first and pad numbers with zeros"
                raise _create_ambiguity_error(first, second, advice)
    return _unwrap_counter(orders[0])


def _get_name_pattern(path: Path) -> tuple[str | int, ...]:
    """Return the text between the numbers. 17 has the same pattern as 16.5."""
    words = _get_sort_key(_normalize_dates(_normalize_name(path)))[::2]
    return tuple(filter(None, words)) + (("",) if len(words) > 1 else ())


def _normalize_name(path: Path) -> str:
    return unicodedata.normalize("NFKD", path.stem.casefold())


def _get_sort_key(name: str) -> SortKey:
    parts = re.split(r"(\d+)", name)
    return [int(part) if part.isdecimal() else re.sub(r"[\W_]", "", part) for part in parts]


def _normalize_dates(name: str) -> str:
    """Rewrite dates with month names as year-month-day, and 12-hour times as 24-hour times."""

    def parse_month(word: str) -> int:
        return MONTHS.index(word[:3]) + 1

    def format_time(match: re.Match[str]) -> str:
        rest = re.sub(r"\D", "", match["rest"]).ljust(4, "0")
        hour = int(match["hour"]) % 12 + 12 * (match["half"] == "p")
        return f"{match['date']}-{hour}-{rest[:2]}-{rest[2:4]}-{rest[4:].ljust(9, '0')}"

    name = _DAY_MONTH_YEAR.sub(lambda date: f"{date[3]}-{parse_month(date[2])}-{date[1]}", name)
    name = _MONTH_DAY_YEAR.sub(lambda date: f"{date[3]}-{parse_month(date[1])}-{date[2]}", name)
    name = _MONTH_ONLY.sub(lambda date: f"-{parse_month(date[1])}-", name)
    return _TWELVE_HOUR_TIME.sub(format_time, name)


def _get_date_rewriters(names: list[str]) -> list[NameRewriter]:
    """01-02-2024 has its month first or second, unless another name excludes one of these."""
    dates = [date for name in names for date in _YEAR_LAST.finditer(name)]

    def create_rewriter(month_group: int, day_group: int) -> NameRewriter:
        return lambda name: _YEAR_LAST.sub(rf"\4-\{month_group}-\{day_group}", name)

    groups = [(m, d) for m, d in ((1, 3), (3, 1)) if all(1 <= int(x[m]) <= 12 for x in dates)]
    return [create_rewriter(*pair) for pair in groups] if dates and groups else [str]


def _get_fraction_rewriters(names: list[str]) -> list[NameRewriter]:
    """.5 sorts after .15 as a decimal fraction, and before it as a counter.

    Leading zeros indicate a fraction, and trailing zeros a counter.
    """
    fractions = {match[2] for name in names for match in _DECIMAL_NUMBER.finditer(name)}
    width = max(map(len, fractions), default=0)
    if all(len(digits) == width for digits in fractions):
        return [str]

    def pad_fraction(name: str) -> str:
        return _DECIMAL_NUMBER.sub(lambda match: f"{match[1]}.{match[2].ljust(width, '0')}", name)

    steps = {
        b - a for a, b in pairwise(sorted(int(digits.ljust(width, "0")) for digits in fractions))
    }
    is_evenly_spaced = len(fractions) > 2 and len(steps) == 1  # as .25, .5 and .75
    is_decimal = is_evenly_spaced or any(
        len(digits) > 1 and digits[0] == "0" for digits in fractions
    )
    is_counter = any(len(digits) > 1 and digits[-1] == "0" for digits in fractions)
    if is_decimal == is_counter:
        return [pad_fraction, str]
    return [pad_fraction] if is_decimal else [str]


def _unwrap_counter(order: list[tuple[SortKey, Path]]) -> list[Path]:
    """Put IMG_9999 before IMG_0001 if the counter has wrapped around."""
    paths, keys = [path for _, path in order], [key for key, _ in order]
    if len(paths) < 2 or len(keys[0]) < 3:
        return paths
    if any(key[:-2] != keys[0][:-2] or len(key) != len(keys[0]) for key in keys):
        return paths
    numbers = [int(key[-2]) for key in keys]
    limit = next((limit for limit in COUNTER_LIMITS if limit > numbers[-1]), None)
    steps = [after - before for before, after in pairwise(numbers)]
    *other_steps, max_step = sorted(steps)
    if not limit or 2 * max_step <= limit:
        return paths
    wrap_step, wrap_index = numbers[0] + limit - numbers[-1], steps.index(max_step) + 1
    if wrap_step <= max(other_steps, default=1) + 1:  # some counters skip 0
        return paths[wrap_index:] + paths[:wrap_index]
    if 10 * wrap_step <= limit:
        advice = "if the counter wrapped around, rename the later files"
        raise _create_ambiguity_error(paths[0], paths[wrap_index], advice)
    return paths


def _create_ambiguity_error(first: Path, second: Path, advice: str) -> VideoError:
    message = f"cannot tell whether {first.name} or {second.name} comes first"
    return VideoError(f"{first.parent}: {message}; {advice}")
