"""The ``bitfold`` command. Each subcommand's module is imported only when it runs."""

import gc
import importlib
import logging
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from bitfold._common.progress import showing
from bitfold.cli._parser import make_parser

__all__ = ["main", "run_as_process"]

# What a shell reports for a process that the signal ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141
_THREADS = "OMP_NUM_THREADS"


class _Remarks(logging.Handler):
    """Holds remarks until the command has worked, so that a mistake gives one line only."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(record.getMessage())


def run_as_process() -> NoReturn:
    """Run the command line as the whole of a process, which may therefore be tuned for it."""
    # Most objects come from importing scikit-learn and live to the end. Searching them for
    # cycles, on the way and again at exit, would take a fifth of a short command's time.
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    args = make_parser().parse_args(argv)
    try:
        with (
            _limiting_threads(args.threads),
            _collecting_remarks() as remarks,
            showing(args.progress or (sys.stderr.isatty() and not args.quiet)),
            warnings.catch_warnings(record=True) as caught,
        ):
            importlib.import_module(f"bitfold.cli._{args.command}").run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes again as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        _say(f"error: {_describe(error)}")
        return 1
    notes = [] if args.quiet else remarks.lines
    for line in dict.fromkeys([*(f"warning: {w.message}" for w in caught), *notes]):
        _say(line)
    return 0


@contextmanager
def _limiting_threads(n_threads: int | None) -> Iterator[None]:
    """The variable is read by bitfold, BLAS and Arrow alike, and unlike a parameter not saved."""
    before = os.environ.get(_THREADS)
    if n_threads:
        os.environ[_THREADS] = str(n_threads)
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(_THREADS, None)
        else:
            os.environ[_THREADS] = before


@contextmanager
def _collecting_remarks() -> Iterator[_Remarks]:
    log, remarks = logging.getLogger("bitfold"), _Remarks()
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(remarks)
    try:
        yield remarks
    finally:
        log.removeHandler(remarks)
        log.setLevel(level)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return f"out of memory. {error}"
    return str(error)


def _say(message: str) -> None:
    """Print one line, in which no text from a file can act as a terminal's control code."""
    line = " ".join(message.splitlines())
    print(
        "bitfold:", "".join(c if c.isprintable() else repr(c)[1:-1] for c in line), file=sys.stderr
    )
