import re
import tomllib

import pytest
from support import ROOT
from typer.main import get_command

from tokenloom._cli import app

COMMANDS = get_command(app).commands
SAMPLE = ROOT / "examples" / "sample"


@pytest.mark.parametrize("name", COMMANDS)
def test_help_names_and_explains_every_option_in_80_columns(run, monkeypatch, name):
    monkeypatch.setenv("COLUMNS", "80")
    status, out, _ = run(name, "-h")
    assert status == 0
    assert max(map(len, out.splitlines())) <= 80
    assert not re.search(r"<\w|…|{MODEL", out)
    assert f"tokenloom {name} " in out.partition("Example:")[2]
    for parameter in COMMANDS[name].params:
        assert parameter.help
        if parameter.param_type_name == "option":
            assert {*parameter.opts, *parameter.secondary_opts} <= set(re.split(r"[\s,]", out))


def test_the_list_of_commands_cuts_no_summary(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert "..." not in run("--help").out.partition("Commands:")[2]


def test_the_version_is_the_projects(run):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert run("--version") == (0, f"tokenloom {project['version']}\n", "")


def test_a_text_file_in_place_of_the_model(run):
    status, _, err = run("encode", SAMPLE / "texts.txt")
    assert status == 1
    assert "with --unk-token.\nMODEL comes first" in err


def test_a_missing_role_names_an_option_that_supplies_it(run, tmp_path):
    words = (SAMPLE / "vocab.txt").read_text(encoding="utf-8").replace("[MASK]", "[HIDDEN]")
    (tmp_path / "vocab.txt").write_text(words, encoding="utf-8")
    command = ["pretraining-data", "vocab.txt", SAMPLE / "texts.txt", "-o", "pairs.parquet"]
    command += ["--lowercase", "--line-documents"]
    assert run(*command).err.endswith("no mask token; pass --mask-token")
    assert run(*command, "--mask-token", "[HIDDEN]").status == 0
