"""The cache of compiled tokenizers never changes a result, whatever state it is in."""

import errno
import json
import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tokenloom
from tokenloom import _core
from tokenloom._encoder import opening
from tokenloom._formats import cache, loom

PACKAGE = Path(tokenloom.__file__).parent


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENLOOM_COMPILED", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compiles(monkeypatch):
    """Gains an item for each load that missed the cache."""
    calls, compile_spec = [], opening._compile
    monkeypatch.setattr(opening, "_compile", lambda *args: calls.append(1) or compile_spec(*args))
    return calls


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "model"
    path.mkdir()
    (path / "vocab.json").write_text(json.dumps({"a": 0, "b": 1, "Ġ": 2, "ab": 3, "ba": 4}))
    (path / "merges.txt").write_text("a b\nb a\n")
    (path / "tokenizer_config.json").write_text('{"model_max_length": 8}')
    return path


def ids(source, **options):
    return tokenloom.load(source, **options).tokenize("aba").ids.tolist()


def test_a_later_load_is_the_same_encoder(folder, model, compiles, tmp_path):
    tokenloom.load(model).save(tmp_path / "first.loom")
    tokenloom.load(shutil.copytree(model, tmp_path / "moved")).save(tmp_path / "later.loom")
    assert len(compiles) == len(list(folder.iterdir())) == 1
    assert (tmp_path / "first.loom").read_bytes() == (tmp_path / "later.loom").read_bytes()


def test_decoding_tables_join_the_entry_at_the_first_decode(folder, model):
    ids(model)
    (entry,) = folder.iterdir()
    assert not cache.read(entry).section("decode")
    for _ in range(2):
        assert tokenloom.load(model).decode_text([3, 2, 0]) == "ab a"
        assert cache.read(entry).section("decode")


def test_the_key_covers_every_file_and_keyword(folder, model, compiles):
    assert ids(model) == ids(model / "vocab.json") == [3, 0]
    before = (model / "merges.txt").stat()
    (model / "merges.txt").write_text("b a\na b\n")  # The same size, and then the same time.
    os.utime(model / "merges.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ids(model) == ids(model / "vocab.json") == [0, 4]
    (model / "tokenizer_config.json").write_text('{"model_max_length": 9}')
    assert tokenloom.load(model).model_max_length == 9
    assert [tokenloom.load(model, pad_token=t).vocab.pad_id for t in "abab"] == [0, 1, 0, 1]
    ids(model, threads=1, pad_token=None)
    assert len(compiles) == 7


def test_settings_share_an_entry_and_stay_out_of_it(folder, model, compiles, tmp_path):
    tokenloom.load(model).save(tmp_path / "tokenizer.json")
    enc = tokenloom.load(tmp_path / "tokenizer.json", pad_token="b", padding_side="left")
    assert enc(["", "a"])["input_ids"].tolist() == [[1], [0]]
    assert enc.decode_text([3]) == "ab"  # This writes the entry again.
    assert tokenloom.load(tmp_path / "tokenizer.json").vocab.special_tokens == {}
    assert tokenloom.load(tmp_path / "tokenizer.json", pad_token="ab").vocab.pad_id == 3
    assert tokenloom.load(model, model_max_length=3).model_max_length == 3
    assert len(compiles) == 2


def test_the_key_covers_the_code(folder, model, compiles, monkeypatch, tmp_path):
    source = tmp_path / "package" / "_compiler" / "bpe.py"
    source.parent.mkdir(parents=True)
    monkeypatch.setattr(cache, "_PACKAGE", tmp_path / "package")
    monkeypatch.setattr(cache, "_code", cache._code.__wrapped__)
    for edited_at in (1, 1, 2):
        source.touch()
        os.utime(source, (edited_at, edited_at))
        ids(model)
    monkeypatch.setattr(loom, "TABLES_VERSION", loom.TABLES_VERSION + 1)
    ids(model)
    monkeypatch.setattr(_core, "__file__", str(source))
    ids(model)
    assert len(compiles) == 4


def test_a_file_that_changes_as_it_is_read_is_not_kept(folder, model, monkeypatch):
    def entry_then_change(*arguments):
        entry = entry_for(*arguments)
        (model / "merges.txt").write_text("b a\n")
        return entry

    entry_for = cache.entry_for
    monkeypatch.setattr(cache, "entry_for", entry_then_change)
    assert tokenloom.load(model).decode_text([4]) == "ba"
    assert not folder.exists()


def test_a_damaged_entry_is_replaced(folder, model):
    def use():
        enc = tokenloom.load(model)
        return (
            enc.add_tokens("x").tokenize("abax").to_list(),
            enc.decode_text([3]),
            enc.vocab.to_dict(),
        )

    expected, rng = use(), random.Random(0)
    (entry,) = folder.iterdir()
    content = entry.read_bytes()
    header = json.loads(content[8 : (start := 8 + int.from_bytes(content[:8], "little"))])
    names = [
        "encode.model.merges.slots",
        "decode.traits",
        "lookup.slots",
        "spec.merges",
        "spec.json",
    ]
    places = [start + header[name]["data_offsets"][0] for name in names] + rng.sample(
        range(start), 10
    )
    flipped = [content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :] for at in places]
    for number, damaged in enumerate(
        [b"", content[:9], content[:-1], bytes(len(content)), *flipped]
    ):
        entry.write_bytes(damaged)
        assert use() == expected
        assert entry.read_bytes() == content or number >= 4 + len(
            names
        )  # Some of a header is unread.


def test_an_encoder_outlives_its_entry(folder, model):
    ids(model)
    enc = tokenloom.load(model)
    next(folder.iterdir()).write_bytes(b"")
    assert (enc.tokenize("aba").to_list(), enc.vocab.token_to_id("ba")) == ([[3, 0]], 4)


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS, errno.EACCES])
def test_a_full_or_read_only_cache(folder, model, compiles, monkeypatch, code):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    ids(model)
    monkeypatch.setattr(os, "fsync", fail)
    monkeypatch.setattr(os, "utime", fail)
    assert tokenloom.load(model).decode_text([3]) == "ab"
    assert ids(model, eos_token="Ġ") == [3, 0]
    assert (len(compiles), len(list(folder.iterdir()))) == (2, 1)


def test_a_file_in_the_folders_place(folder, model):
    folder.write_text("mine")
    assert ids(model) == [3, 0]
    assert folder.read_text() == "mine"


def test_the_least_recently_used_entries_go(folder, model, compiles, monkeypatch):
    for role in "bos", "eos":
        ids(model, **{f"{role}_token": "a"})
    size = max(path.stat().st_size for path in folder.iterdir())
    (folder / "mine.loom").write_bytes(bytes(9 * size))
    (folder / f".{'0' * 64}.loom.12345678.tmp").write_bytes(bytes(size))  # Of a killed process.
    for path in folder.iterdir():
        os.utime(path, (1, 1))
    monkeypatch.setattr(cache, "MOST_BYTES", 2 * size)
    for role in "bos", "pad", "bos", "pad":
        ids(model, **{f"{role}_token": "a"})
    assert len(compiles) == len(list(folder.iterdir())) == 3
    assert (folder / "mine.loom").exists()


def test_its_default_place_and_turning_it_off(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("TOKENLOOM_COMPILED", "0")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    ids(model)
    assert list(tmp_path.iterdir()) == [model]
    monkeypatch.delenv("TOKENLOOM_COMPILED")
    ids(model)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "other"))
    ids(model)
    folders = {path.parent.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.loom")}
    assert folders == {".cache/tokenloom/compiled", "other/tokenloom/compiled"}


def test_a_relative_place_does_not_move_with_the_working_folder(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TOKENLOOM_COMPILED", "cache")
    enc = tokenloom.load(model)
    monkeypatch.chdir(model)
    assert enc.decode_text([3]) == "ab"
    assert [path.parent for path in tmp_path.rglob("*.loom")] == [tmp_path / "cache"]


def test_role_keywords_leave_the_roles_in_order(folder, model, tmp_path):
    tokenloom.load(model, pad_token="b").save(tmp_path / "tokenizer.json")
    enc = tokenloom.load(tmp_path / "tokenizer.json", mask_token="a")
    enc.save(tmp_path / "x.loom")
    roles = tokenloom.load(tmp_path / "x.loom", bos_token="b").vocab.special_tokens
    assert list(roles.items()) == [("bos", "b"), ("mask", "a")]


def test_many_processes_at_once(folder, model):
    code = """if True:
        import sys, tokenloom
        from tokenloom._formats import cache

        cache.MOST_BYTES = int(sys.argv[2])  # So that they evict each other's entries.
        for turn in range(12):
            enc = tokenloom.load(sys.argv[1], pad_token="abĠ"[turn % 3])
            assert enc.vocab.pad_id == turn % 3
            assert enc.decode_text(enc.tokenize("aba b", split_special_tokens=True).ids) == "aba b"
    """
    ids(model, pad_token="a")
    most = 5 * next(folder.iterdir()).stat().st_size // 2
    command = [sys.executable, "-c", code, model, str(most)]
    assert [each.wait() for each in [subprocess.Popen(command) for _ in range(4)]] == [0] * 4
    assert all(cache.read(entry) for entry in folder.iterdir())
    assert sum(entry.stat().st_size for entry in folder.iterdir()) <= most


def test_a_hit_imports_no_reader_or_compiler(folder, model):
    ids(model)
    code = """if True:
        import sys, tokenloom

        assert tokenloom.load(sys.argv[1]).vocab.token_to_id("ba") == 4
        assert not {"tokenloom._spec.spec", "tokenloom._compiler.pipeline"} & sys.modules.keys()
    """
    subprocess.run([sys.executable, "-c", code, model], check=True)


def test_nothing_that_a_hit_skips_gives_a_warning():
    sources = [
        p for name in ("_compiler", "_formats", "_spec") for p in (PACKAGE / name).rglob("*.py")
    ]
    warning = [path.name for path in sources if re.search(r"\bwarn\(", path.read_text("utf-8"))]
    assert warning == ["hub.py"], "a cached load would lose this warning; store it in the entry"
