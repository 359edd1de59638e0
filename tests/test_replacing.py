"""An output is replaced whole, and stays the file that it was."""

import os
import resource
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

import tokenloom
from tokenloom._files import replacing


@pytest.fixture
def enc(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tokenloom.load(ROOT / "examples/sample/vocab.txt", lowercase=True)


def names():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize("mode", [0o600, 0o444, 0o664])
def test_a_link_and_a_mode_are_kept(enc, mode):
    Path("real").write_text("old")
    Path("real").chmod(mode)
    Path("a.loom").symlink_to("real")
    enc.save("a.loom")
    assert Path("a.loom").is_symlink() and stat.S_IMODE(Path("real").stat().st_mode) == mode
    assert len(tokenloom.load("a.loom").vocab) == len(enc.vocab)


def test_what_a_killed_writer_left_is_removed(enc):
    code = """if True:
        import os, pathlib, tokenloom._files
        with tokenloom._files.replacing(pathlib.Path("a.loom")):
            os.kill(os.getpid(), 9)
    """
    subprocess.run([sys.executable, "-c", code], check=False)
    assert len(names()) == 1
    Path(".a.loom.notes.tmp").touch()
    enc.save("a.loom")
    assert names() == [".a.loom.notes.tmp", "a.loom"]


def test_two_writers_leave_each_other_alone(enc):
    with replacing(Path("a.loom")) as temporary:
        temporary.write_text("last")
        enc.save("a.loom")
    assert names() == ["a.loom"] and Path("a.loom").read_text() == "last"


def test_a_full_disk_names_the_file_and_keeps_the_old_one(enc):
    Path("a.loom").write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match=r"too large: '(.*/)?a\.loom'"):
            enc.save("a.loom")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert names() == ["a.loom"] and Path("a.loom").read_text() == "old"


def test_a_pipe_is_not_replaced_and_a_long_name_is_written(enc):
    os.mkfifo("pipe.json")
    with pytest.raises(OSError, match="a pipe or a device"):
        enc.save("pipe.json")
    enc.save("a" * 250 + ".loom")
    assert names() == ["a" * 250 + ".loom", "pipe.json"]
