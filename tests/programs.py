"""Python programs in a process of their own, which can import the tests' modules."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path


def run(program, **environment):
    """A variable that is given as None is unset."""
    variables = os.environ | environment
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(program)],
        env={name: value for name, value in variables.items() if value is not None},
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
        timeout=600,
    )


def output_of(program, **environment):
    result = run(program, **environment)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
