"""The pickles of every release open with the same results, and new ones name only stable paths."""

import contextlib
import json
import pickle
import pickletools
import subprocess
import sys
import tarfile

import pytest
from support import ROOT

import tokenloom
from tokenloom import _pickling
from tokenloom.training import Collator

pytest.importorskip("transformers")
from support.pickled import make_all, results


def stored_results(path):
    with tarfile.open(path) as archive:
        return json.load(archive.extractfile("results.json"))


ARCHIVES = {each: ROOT / "tests/fixtures" / each / "pickles.tar.xz" for each in ("0.1", "0.2")}
STORED = {release: stored_results(path) for release, path in ARCHIVES.items()}
EXPECTED = STORED["0.2"]
PUBLIC = ["", ".compat.cudf", ".compat.tiktoken", ".compat.transformers", ".corpus", ".training"]
STABLE_MODULES = {f"tokenloom{name}" for name in [*PUBLIC, "._errors", "._pickling"]}
each_thing = pytest.mark.parametrize("name", EXPECTED)


@pytest.fixture(scope="module")
def old_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pickles")
    for release, path in ARCHIVES.items():
        with tarfile.open(path) as archive:
            archive.extractall(folder / release, filter="data")
    return folder


@pytest.fixture(scope="module")
def things(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("things")):
        return make_all()


def modules_named(content):
    """Protocol 2 spells out each global in one opcode."""
    found = pickletools.genops(content)
    return {argument.split()[0] for opcode, argument, _ in found if opcode.name == "GLOBAL"}


@pytest.mark.parametrize(("release", "name"), [(r, name) for r in STORED for name in STORED[r]])
def test_an_old_pickle_gives_the_same_results(release, name, old_folder, monkeypatch):
    monkeypatch.chdir(old_folder / release)
    thing = pickle.loads((old_folder / release / f"{name}.pickle").read_bytes())
    assert results(name, thing) == STORED[release][name]
    assert results(name, pickle.loads(pickle.dumps(thing))) == STORED[release][name]


@each_thing
def test_a_new_pickle_names_only_stable_paths(name, things):
    content = pickle.dumps(things[name], protocol=2)
    ours = {module for module in modules_named(content) if module.startswith("tokenloom")}
    assert ours <= STABLE_MODULES
    assert results(name, pickle.loads(content)) == EXPECTED[name]


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - {"functions", "transformers result"}))
def test_a_later_version_is_refused(name, things, monkeypatch):
    content = pickle.dumps(things[name])
    monkeypatch.setattr(_pickling, "VERSION", _pickling.VERSION - 1)
    with pytest.raises(tokenloom.FormatError, match="a later tokenloom; upgrade"):
        pickle.loads(content)


def test_an_old_pickle_opens_before_the_package_is_imported(old_folder):
    code = "import pickle; print(pickle.load(open('one-hot.pickle', 'rb')).shape)"
    code = f"import os; os.chdir({str(old_folder / '0.1')!r}); {code}"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "(3, 11, 99)\n"


def test_every_key_leads_to_its_definition():
    for key, home in _pickling._HOMES.items():
        assert getattr(_pickling, key).__name__ == home.rpartition(".")[2]


class Counting(Collator):
    calls = 0


def test_a_users_subclass_keeps_its_class_and_fields(things):
    collator = Counting(things["word piece"])
    collator.calls = 3
    make, arguments, state, *_ = collator.__reduce_ex__(2)
    assert (type(make(*arguments)), state["calls"]) == (Counting, 3)
