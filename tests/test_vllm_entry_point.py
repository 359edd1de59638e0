"""The entry point is harmless. scripts/check_vllm.py runs the mode in the real vLLM."""

import subprocess
import sys
import tomllib

import pytest
from support import ROOT

PROGRAM = """
import pkgutil, sys
sys.path.insert(0, sys.argv[2])
pkgutil.resolve_name(sys.argv[1])()
assert not {"tokenloom", "numpy"} & sys.modules.keys()
"""


@pytest.mark.parametrize("vllm", ["", "raise RuntimeError"], ids=["no registry", "broken"])
def test_it_imports_nothing_of_ours_and_cannot_fail(tmp_path, vllm):
    (tmp_path / "vllm.py").write_text(vllm)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    (target,) = project["entry-points"]["vllm.general_plugins"].values()
    result = subprocess.run([sys.executable, "-c", PROGRAM, target, tmp_path], capture_output=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, b"")
