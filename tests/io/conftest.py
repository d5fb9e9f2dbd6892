import logging

import pytest


@pytest.fixture
def put(tmp_path, monkeypatch):
    """Work in a new folder, and write text files in it."""
    monkeypatch.chdir(tmp_path)

    def put(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return name

    return put


@pytest.fixture
def remarks(caplog):
    caplog.set_level(logging.INFO, "bitfold.io")
    return caplog
