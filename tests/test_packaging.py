"""What an installed copy holds, and its type information. scripts/check_install runs these too."""

import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from support import ROOT

import tokenloom
from tokenloom import _core

PACKAGE = Path(tokenloom.__file__).parent
SOURCE = ROOT / "src" / "tokenloom"

USER_PROGRAM = """
from typing import assert_type

import numpy as np
from numpy.typing import NDArray

import tokenloom
from tokenloom.training import MaskedLM

enc = tokenloom.load("vocab.txt", lowercase=True, threads=1)
assert_type(enc, tokenloom.TextEncoder)
tokens = enc.tokenize(["a", "a b"], align=True)
assert_type(tokens.ids, NDArray[np.int32])
assert_type(tokens.to_list(), list[list[int]])
batch = enc(["a"], ["b"], max_length=8, round_to=8)
print(batch["input_ids"].shape, enc.decode_text(batch, skip_special_tokens=True))
assert_type(enc.replace(process=tokenloom.Pad(max_length=8)), tokenloom.TextEncoder)
assert_type(enc.stream().push(1), str)
MaskedLM(enc, whole_word=True, seed=0).set_epoch(1)

# Under --strict, each of these fails unless it is an error.
tokenloom.load("vocab.txt", lowercase="yes")  # type: ignore[arg-type]
enc(["a"], max_lenght=8)  # type: ignore
"""


def files_under(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder) for path in files if "__pycache__" not in path.parts}


def run_module(folder, *arguments):
    command = [sys.executable, "-m", *arguments]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_package_holds_its_data_and_nothing_stray():
    kinds = (".py", ".pyi", ".typed", ".h", ".cu", ".json")
    sources = {path for path in files_under(SOURCE) if path.suffix in kinds}
    assert files_under(PACKAGE) == sources | {Path(Path(_core.__file__).name)}
    for needed in ("py.typed", "_core.pyi", "kernels/gpu/kernels.cu", "data/lowercase.json"):
        assert any(path.match(needed) for path in sources)
    if PACKAGE != SOURCE:
        places = {file.parts[0] for file in metadata.files("tokenloom")}
        version = metadata.version("tokenloom")
        assert places == {"tokenloom", f"tokenloom-{version}.dist-info", ".."}  # The command.


def test_the_stub_matches_the_extension(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "mypy.ini").write_text("[mypy]\nfollow_imports = silent\nignore_errors = True\n")
    run_module(tmp_path, "mypy.stubtest", "--mypy-config-file=mypy.ini", "tokenloom._core")


def test_a_users_program_type_checks(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(USER_PROGRAM)
    run_module(tmp_path, "mypy", "--strict", "program.py")
