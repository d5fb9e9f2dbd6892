"""Progress bars on standard error, for work that is asked to show them."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from bitfold import _core

T = TypeVar("T")

_enabled = ContextVar("progress_enabled", default=False)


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
    with _setting(_enabled, enabled or _enabled.get()):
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
