"""Locks that a fork waits for, so that the child inherits no model halfway through a frame."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable


class ForkSafeLock:
    """A reentrant lock for `with`, whose inner lock a forked child can replace.

    `with` gets the inner lock's own methods. Wrappers written in Python could be interrupted by
    Ctrl-C while they hold it, and leave it held.
    """

    def __init__(self) -> None:
        self.inner = threading.RLock()

    @property
    def __enter__(self) -> Callable[[], bool]:
        return self.inner.__enter__

    @property
    def __exit__(self) -> Callable[..., None]:
        return self.inner.__exit__


_registry = ForkSafeLock()
_locks: weakref.WeakSet[ForkSafeLock] = weakref.WeakSet()
_held_for_fork: list[ForkSafeLock] = []


def create_fork_safe_lock() -> ForkSafeLock:
    lock = ForkSafeLock()
    with _registry:
        _locks.add(lock)
    return lock


def _before_fork() -> None:
    _registry.inner.acquire()
    for lock in list(_locks):
        lock.inner.acquire()
        _held_for_fork.append(lock)


def _after_fork_in_parent() -> None:
    while _held_for_fork:
        _held_for_fork.pop().inner.release()
    _registry.inner.release()


def _after_fork_in_child() -> None:
    # Releasing could hand a lock to a waiting thread that the child does not have.
    _held_for_fork.clear()
    for lock in (_registry, *_locks):
        lock.inner = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=_after_fork_in_parent,
        after_in_child=_after_fork_in_child,
    )
