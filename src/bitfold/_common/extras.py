"""Optional dependencies."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import `module`, or say how to install the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{module} is needed for this, and is not installed. "
            f'In a clone of bitfold, run: pip install ".[{extra}]"',
            name=error.name,
        ) from error
