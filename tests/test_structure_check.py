"""The lint that refuses import circles, and keeps each package's private names to itself."""

import runpy

import pytest
from support import ROOT

faults = runpy.run_path(str(ROOT / "scripts" / "check_structure.py"))["faults"]
OWNER = "class Thing:\n    _field: int\n    def _method(self): self._set = 1\ndef _helper(): ..."


@pytest.mark.parametrize(
    "line",
    ["x._field", "x._method()", "x._set = 2", "from tokenloom.a.owner import _helper"],
)
def test_only_another_package_is_refused(tmp_path, line):
    files = {"a/owner.py": OWNER, "a/user.py": line, "b/user.py": f"{line}\nx._of_another_library"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (fault,) = faults(tmp_path)
    assert fault.startswith("b/user.py:1: _")
    assert fault.endswith("is private to a")


def test_a_circle_through_a_function_is_refused(tmp_path):
    (tmp_path / "a.py").write_text("from tokenloom.b import late")
    (tmp_path / "b.py").write_text("def late():\n    from tokenloom import a")
    assert faults(tmp_path) == ["an import circle: a -> b -> a"]
