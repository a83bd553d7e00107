import sys

import pytest

from rangerpdp.cli import main


@pytest.fixture
def run(rows, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows[["a", "b", "f", "e", "y"]].to_csv("d.csv")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["rangerpdp", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run
