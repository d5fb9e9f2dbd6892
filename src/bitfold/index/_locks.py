"""The two locks of an index, and what becomes of them in a fork."""

import os
import threading
import weakref
from typing import Any

_locks: weakref.WeakSet[Any] = weakref.WeakSet()
_registry_lock = threading.RLock()
_held: list[Any] = []


def fork_safe_lock() -> Any:
    """A reentrant lock that a fork waits for. Its holder must not take or make another such."""
    lock = threading.RLock()
    with _registry_lock:
        _locks.add(lock)
    return lock


class ProcessLocks(dict[int, Any]):
    """A reentrant lock for each process, so that a fork need not wait for one that is held long."""

    def own(self) -> Any:
        return self.get(pid := os.getpid()) or self.setdefault(pid, threading.RLock())


def _hold_all() -> None:
    _registry_lock.acquire()
    _held.append(_registry_lock)
    for lock in _locks:
        lock.acquire()
        _held.append(lock)


def _release_all() -> None:
    for _ in range(len(_held)):
        _held.pop().release()


os.register_at_fork(before=_hold_all, after_in_parent=_release_all, after_in_child=_release_all)
