import csv
import io

import pytest

from bitfold.cli import main


@pytest.fixture
def run(capsys):
    def run(line, *more):
        """Run a command that must work. Return its CSV rows, and keep its whole output."""
        status = main([*line.split(), *more])
        run.out, run.err = capsys.readouterr()
        assert status == 0, run.err
        return list(csv.DictReader(io.StringIO(run.out)))

    return run


@pytest.fixture
def refuse(capsys):
    def refuse(line):
        """Run a command that must fail. Return its one line of complaint."""
        with pytest.raises(SystemExit) as stop:
            raise SystemExit(main(line.split()))
        out, err = capsys.readouterr()
        assert stop.value.code in (1, 2) and not out and err.count("\n") == 1
        return err

    return refuse


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    pytest.importorskip("pyarrow")
    monkeypatch.chdir(tmp_path)
