import shlex
from pathlib import Path

import pytest

import modeseek as ms
from modeseek.cli import run

from cases import PHOTO


@pytest.fixture(autouse=True)
def _work_beside_a_photograph(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ms.io.write_image("photo.png", PHOTO)


@pytest.fixture
def succeed(capsys):
    """Run a command line, and give what it printed."""

    def command(line):
        status, printed = run(shlex.split(line)), capsys.readouterr()
        assert status == 0, printed.err
        return printed.out

    return command


@pytest.fixture
def fail(capsys):
    """Run a command line that must fail in one line and touch no file, and give that line."""

    def snapshot():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    def command(line):
        before = snapshot()
        assert run(shlex.split(line)) != 0
        assert snapshot() == before
        (message,) = (
            line for line in capsys.readouterr().err.splitlines() if "compiling" not in line
        )
        return message

    return command
