"""How many threads a call uses, in our kernels and in BLAS."""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from bitfold import _core
from bitfold._common.checks import check_integer

_MAX_THREADS = 4096

# A thread's id, and a token.
_Call = tuple[int, object]


def resolve_threads(n_threads: int | None) -> int:
    """None means the cores that this process may use, capped by its quota and OMP_NUM_THREADS."""
    if n_threads is None:
        return _core.available_threads()
    return check_integer(n_threads, "n_threads", 1, _MAX_THREADS)


@functools.cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  # Loads SciPy's own BLAS, so that it is found too.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _is_set_per_thread(library: Any) -> bool:
    return library.internal_api == "mkl" or (
        library.internal_api == "openblas" and library.threading_layer == "openmp"
    )


@functools.cache
def workers_obey_blas_limit() -> bool:
    """Whether `limit_blas` also holds in the threads that a kernel starts."""
    return not any(map(_is_set_per_thread, _blas_libraries()))


@dataclass
class _Setting:
    """A BLAS's number of threads: the least of the user's, and of the limits in force."""

    library: Any
    users: int = 0
    applied: int = 0
    limits: dict[_Call, int] = field(default_factory=dict)

    def apply(self) -> None:
        current = self.library.num_threads
        if current != self.applied:
            self.users = current
        self.applied = min([self.users, *self.limits.values()])
        if self.applied != current:
            # threadpoolctl's public setter gives OpenBLAS to the first thread that calls it, and
            # then ignores all others: our other calls, and the user's own limits.
            setter = getattr(self.library, "_real_set_num_threads", self.library.set_num_threads)
            setter(self.applied)


class _BlasLimits:
    """The settings that some call is limiting."""

    def __init__(self) -> None:
        self.lock = threading.RLock()  # A signal handler may call us too.
        self.settings: dict[tuple[int, int | None], _Setting] = {}

    def add(self, call: _Call, limit: int) -> None:
        libraries = _blas_libraries()
        with self.lock:
            for library in libraries:
                key = id(library), call[0] if _is_set_per_thread(library) else None
                setting = self.settings.setdefault(key, _Setting(library))
                setting.limits[call] = limit
                setting.apply()

    def remove(self, call: _Call) -> None:
        with self.lock:
            for key, setting in list(self.settings.items()):
                if setting.limits.pop(call, None) is not None:
                    setting.apply()
                    if not setting.limits:
                        del self.settings[key]

    def forget_other_threads(self) -> None:
        """After a fork, their calls never end."""
        self.lock = threading.RLock()
        for call in {call for setting in self.settings.values() for call in setting.limits}:
            if call[0] != threading.get_ident():
                self.remove(call)


_blas_limits = _BlasLimits()
os.register_at_fork(after_in_child=_blas_limits.forget_other_threads)


@contextmanager
def limit_blas(n_threads: int) -> Iterator[None]:
    """Keep BLAS to at most `n_threads`. Use 1 around a threaded kernel that calls BLAS."""
    call = threading.get_ident(), object()
    try:
        _blas_limits.add(call, n_threads)
        yield
    finally:
        _blas_limits.remove(call)
