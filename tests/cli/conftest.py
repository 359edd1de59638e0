import io
import sys
from typing import NamedTuple

import pytest
from support import HUB_MODELS, hub_name

import tokenloom
from tokenloom._cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs the command line in this process, in an empty folder. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, given=""):
        content = given if isinstance(given, bytes) else given.encode()
        monkeypatch.setattr(sys, "argv", ["tokenloom", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))
        with pytest.raises(SystemExit) as stop:
            main()
        (out, err), code = capsys.readouterr(), stop.value.code
        return Result(1, out, err + code) if isinstance(code, str) else Result(code, out, err)

    return run


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    path = tmp_path_factory.mktemp("compiled") / "bert.loom"
    tokenloom.load(hub_name(HUB_MODELS["bert"])).save(path)
    return path
