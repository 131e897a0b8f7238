"""Formatting that logs, tables and pages share."""

from __future__ import annotations


def escape_unprintable(text: str) -> str:
    """Escape line breaks and terminal control codes, which a file name may contain."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def format_count(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def format_error(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or "out of memory"


def format_flag(option: str) -> str:
    return "--" + option.replace("_", "-")
