"""Prefetching on a thread, so that decoding overlaps processing and a stall blocks nothing."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TypeVar

MAX_PREFETCHED_ITEMS = 4
POLL_SECONDS = 0.1

Item = TypeVar("Item")


def prefetch(items: Iterable[Item], is_stopped: Callable[[], bool]) -> Generator[Item]:
    """Yield `items` until they are exhausted or `is_stopped()` is true."""
    results: SimpleQueue[tuple[Item] | BaseException | None] = SimpleQueue()
    permits: SimpleQueue[bool] = SimpleQueue()  # True per item that may be read; False stops
    for _ in range(MAX_PREFETCHED_ITEMS):
        permits.put(True)

    def read_items() -> None:
        try:
            for item in items:
                results.put((item,))
                if not permits.get():
                    break
            results.put(None)
        except BaseException as error:
            results.put(error)

    # A read from a stalled pipe cannot be interrupted, so only a daemon lets the process exit.
    reader = threading.Thread(target=read_items, daemon=True)
    reader.start()
    try:
        while not is_stopped():
            with suppress(Empty):
                if (result := results.get(timeout=POLL_SECONDS)) is None:
                    return
                if isinstance(result, BaseException):
                    raise result
                permits.put(True)
                yield result[0]
    finally:
        permits.put(False)
        reader.join(3 * POLL_SECONDS)
