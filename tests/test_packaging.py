"""What an installed copy holds, and its type information. scripts/check_install runs these too."""

import ast
import re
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
from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import tokenloom
from tokenloom.corpus import BatchTokenizer
from tokenloom.training import MaskedLM

enc = tokenloom.load("vocab.txt", lowercase=True, threads=1)
assert_type(enc, tokenloom.TextEncoder)
tokens = enc.tokenize(["a", "a b"], align=True)
assert_type(tokens.ids, NDArray[np.int32])
assert_type(tokens.to_list(), list[list[int]])
batch = enc(["a"], ["b"], max_length=8, round_to=8)
print(batch["input_ids"].shape)
assert_type(batch.offsets, NDArray[np.int32])
assert_type(enc.decode_text(batch, skip_special_tokens=True), list[str])
assert_type(enc.decode_text([1, 2]), str)
assert_type(enc.decode_tokens(tokens), list[list[str]])
assert_type(enc.decode_bytes(batch), list[bytes])
enc.decode_text(tokens.ids).upper()  # An array's type has no rank, so either result must pass.
messages = [{"role": "user", "content": "a"}]
assert_type(enc.chat(messages), tokenloom.Batch)
assert_type(enc.render_chat(messages), str)
assert_type(enc.render_chat([messages]), list[str])
assert_type(enc.stages.annotate("a"), tokenloom.Texts)
assert_type(tokenloom.one_hot(batch), tokenloom.Batch)
assert_type(tokenloom.one_hot([1], 2).depth, int)
assert_type(BatchTokenizer(enc)({"text": ["a"]}), dict[str, Any])
enc.replace(onehot=tokenloom.one_hot)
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


def test_the_package_holds_its_data_and_nothing_stray():
    kinds = (".py", ".pyi", ".typed", ".json")
    sources = {path for path in files_under(SOURCE) if path.suffix in kinds}
    if PACKAGE != SOURCE:  # In place, `_kernels` is a link, which `files_under` does not follow.
        for folder in ("gpu", "shared"):
            sources |= {"_kernels" / (folder / p) for p in files_under(ROOT / "native" / folder)}
    assert files_under(PACKAGE) == sources | {Path(Path(_core.__file__).name)}
    for needed in ("py.typed", "_core.pyi", "data/lowercase.json"):
        assert any(path.match(needed) for path in sources)
    if PACKAGE != SOURCE:
        places = {file.parts[0] for file in metadata.files("tokenloom")}
        version = metadata.version("tokenloom")
        assert places - {".."} == {"tokenloom", "_tokenloom_vllm", f"tokenloom-{version}.dist-info"}
        assert ".." in places  # The command.


def parameters(function):
    """The number of positional-only parameters, and the names of the rest."""
    arguments = function.args
    unnamed = [each for each in arguments.posonlyargs if each.arg != "self"]
    return len(unnamed), [each.arg for each in arguments.args if each.arg != "self"]


def compare_with_stub(stub, native):
    declared = {n.name: n for n in stub.body if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    bound = {
        name: value
        for name, value in vars(native).items()
        if hasattr(value, "__nb_signature__") or (isinstance(value, type) and name[0] != "_")
    }
    assert declared.keys() == bound.keys()
    for name, value in bound.items():
        if isinstance(value, type):
            compare_with_stub(declared[name], value)
            continue
        for signature, *_ in value.__nb_signature__:  # One for each overload.
            plain = re.sub(r"ndarray\[.*?\]|\\\d+", "_", signature)  # These parts are not Python.
            (function,) = ast.parse(f"{plain}: ...").body
            assert parameters(function) == parameters(declared[name]), signature


def test_the_stub_matches_the_extension():
    """mypy's stubtest sees every nanobind function as (*args, **kwargs), so this asks nanobind."""
    compare_with_stub(ast.parse((PACKAGE / "_core.pyi").read_text()), _core)


def test_a_users_program_type_checks(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(USER_PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "program.py"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
