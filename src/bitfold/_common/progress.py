"""Progress bars on standard error, for work that is asked to show them."""

import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from bitfold import _core

T = TypeVar("T")

_enabled: ContextVar[bool | None] = ContextVar("progress_enabled", default=None)


@contextmanager
def _setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def showing(enabled: bool) -> Iterator[None]:
    """Show bars inside this block if `enabled`, or if a block around it does."""
    with _setting(_enabled, enabled or bool(_enabled.get())):
        yield


@contextmanager
def showing_if_watched(is_long: bool) -> Iterator[None]:
    """Show bars for long work in a terminal or a notebook, unless a block around has decided."""
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    with showing(is_long and is_watched and _enabled.get() is None):
        yield


def _bar(name: str, **options: Any) -> Any:
    from tqdm.auto import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}"
    return tqdm(desc=name, leave=False, bar_format=layout, **options)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """A named step, whose bar follows the native loops that run inside it."""
    if not _enabled.get():
        yield
        return
    with _bar(name, total=1.0, miniters=0) as bar:
        hook: Callable[[float], None] = lambda done: bar.update(done - bar.n)  # noqa: E731
        with _setting(_core.progress_hook, hook):
            yield


def track(steps: Collection[T], name: str) -> Iterator[T]:
    """Iterate over `steps`, with a bar if there are several."""
    return iter(_bar(name, iterable=steps) if _enabled.get() and len(steps) > 1 else steps)
