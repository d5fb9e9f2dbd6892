"""``python -m bitfold``."""

from bitfold.cli import run_as_process

run_as_process()
