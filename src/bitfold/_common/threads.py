"""How many threads a call uses, in our kernels and in BLAS."""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bitfold import _core
from bitfold._common.checks import check_integer

_MAX_THREADS = 4096


def resolve_threads(n_threads: int | None) -> int:
    """None means the cores that this process may use, capped by OMP_NUM_THREADS."""
    if n_threads is None:
        return _core.available_threads()
    return check_integer(n_threads, "n_threads", 1, _MAX_THREADS)


@functools.cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  # Loads SciPy's own BLAS, so that it is found too.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


class _BlasLimits:
    """BLAS has one setting a process, so the smallest of the limits in force holds."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.limits: list[int] = []
        self.original: list[int] = []

    def add(self, limit: int) -> None:
        with self.lock:
            if not self.limits:
                self.original = [library.num_threads for library in _blas_libraries()]
            self.limits.append(limit)
            self._apply()

    def remove(self, limit: int) -> None:
        with self.lock:
            self.limits.remove(limit)
            self._apply()

    def renew_lock(self) -> None:
        self.lock = threading.Lock()

    def _apply(self) -> None:
        for library, original in zip(_blas_libraries(), self.original, strict=True):
            if original > 1:
                library.set_num_threads(min([original, *self.limits]))


_blas_limits = _BlasLimits()
os.register_at_fork(after_in_child=_blas_limits.renew_lock)


@contextmanager
def limit_blas(n_threads: int) -> Iterator[None]:
    """Keep BLAS to at most `n_threads`. Use 1 around a threaded kernel that calls BLAS."""
    _blas_limits.add(n_threads)
    try:
        yield
    finally:
        _blas_limits.remove(n_threads)
