"""Downloads, the cache folder, and files of ranks."""

import hashlib
import json
import pickle
import sys
import tempfile

import fsspec
import pytest
from support.tiktoken_cache import cache_name, rank_lines

import tokenloom.compat.tiktoken as tiktoken
from tokenloom import FormatError
from tokenloom._spec.byte_level import ALPHABET
from tokenloom.compat.tiktoken import _published, _registry
from tokenloom.compat.tiktoken.load import (
    data_gym_to_mergeable_bpe_ranks,
    dump_tiktoken_bpe,
    load_tiktoken_bpe,
)

RANKS = {bytes([byte]): byte for byte in range(256)} | {b"ab": 256}
CONTENT = rank_lines(RANKS)


@pytest.fixture
def cached(server, monkeypatch, tmp_path):
    """Publishes the encoding "toy" on the server, and gives the path that will cache it."""
    file = _published.File("toy.tiktoken", hashlib.sha256(CONTENT).hexdigest())
    server.files["/toy.tiktoken"] = CONTENT
    monkeypatch.setattr(_published, "ADDRESS", server.address)
    monkeypatch.setitem(_published.PUBLISHED, "toy", _published.Published((file,), ".+", {}))
    return tmp_path / "cache" / cache_name(f"{server.address}/toy.tiktoken")


def load_afresh():
    _registry._LOADED.clear()
    _published.published_ranks.cache_clear()
    enc = tiktoken.get_encoding("toy")
    assert enc.encode("abc") == [256, 99]
    assert enc.decode([256]) == "ab"
    assert enc._mergeable_ranks == RANKS
    return enc


def test_a_file_is_downloaded_once(server, cached):
    load_afresh()
    assert load_afresh() is tiktoken.get_encoding("toy")
    assert (len(server.requests), cached.read_bytes()) == (1, CONTENT)
    assert list(cached.parent.iterdir()) == [cached]


def test_a_damaged_copy_is_replaced(cached):
    cached.parent.mkdir()
    cached.write_bytes(CONTENT[:-9])
    load_afresh()
    assert cached.read_bytes() == CONTENT


def test_a_failed_download_stores_nothing(server, cached):
    server.missing_bytes = 5
    with pytest.raises(ConnectionError, match=r"toy\.tiktoken is broken"):
        load_afresh()
    server.missing_bytes, server.files["/toy.tiktoken"] = 0, b"<html>Sign in</html>"
    with pytest.raises(ValueError, match=r"Hash mismatch: http.*toy\.tiktoken has the SHA-256"):
        load_afresh()
    server.files.clear()
    with pytest.raises(OSError, match=f"(?s)404.*copy it to .*{cached.name}"):
        load_afresh()
    assert not cached.parent.exists()


def test_which_folder_is_used(server, cached, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DATA_GYM_CACHE_DIR", str(tmp_path / "gym"))
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    load_afresh()
    assert list(tmp_path.iterdir()) == []
    for variable, folder in ("TIKTOKEN_CACHE_DIR", "gym"), ("DATA_GYM_CACHE_DIR", "data-gym-cache"):
        monkeypatch.delenv(variable)
        load_afresh()
        assert (tmp_path / folder / cached.name).is_file()


def test_only_a_named_folder_must_be_writable(cached, monkeypatch, tmp_path):
    cached.parent.touch()
    with pytest.raises(FileExistsError):
        load_afresh()
    monkeypatch.delenv("TIKTOKEN_CACHE_DIR")
    monkeypatch.setattr(tempfile, "tempdir", str(cached.parent))
    load_afresh()


def test_a_second_load_compiles_nothing(cached, monkeypatch, tmp_path):
    monkeypatch.setenv("TOKENLOOM_COMPILED", str(tmp_path / "compiled"))
    load_afresh()
    monkeypatch.setattr(_published, "compile_ranks", None)
    assert load_afresh()._encode_bytes(b"\xffab") == [255, 256]


def test_a_published_encoding_is_pickled_by_name(cached):
    pickled = pickle.dumps(load_afresh())
    assert len(pickled) < 200
    assert b"._encoding" not in pickled
    assert pickle.loads(pickled).encode("ab") == [256]


def test_tiktoken_finds_what_we_downloaded(server, cached):
    theirs = pytest.importorskip("tiktoken.load")
    load_afresh()
    assert theirs.load_tiktoken_bpe(f"{server.address}/toy.tiktoken") == RANKS
    assert len(server.requests) == 1


def test_rank_files(tmp_path):
    path, ranks = tmp_path / "ranks", RANKS | {b"": 257}
    dump_tiktoken_bpe(ranks, path)
    assert load_tiktoken_bpe(path) == ranks
    path.write_bytes(b"\xef\xbb\xbf" + CONTENT.replace(b"\n", b"\r\n") + b" \r\n")
    assert load_tiktoken_bpe(str(path)) == RANKS
    with pytest.raises(ValueError, match="Hash mismatch"):
        load_tiktoken_bpe(path, expected_hash=hashlib.sha256(CONTENT).hexdigest())
    for line in (b"YWI=", b"YWI= x", b"YWI 3", b"YWI= 1 2"):
        path.write_bytes(CONTENT + line)
        with pytest.raises(FormatError, match="ranks, line 258"):
            load_tiktoken_bpe(path)
    with fsspec.open("memory://toy.tiktoken", "wb") as file:
        file.write(CONTENT)
    assert load_tiktoken_bpe("memory://toy.tiktoken") == RANKS


@pytest.mark.parametrize("clobber", [False, True])
def test_gpt2s_pair_of_files(tmp_path, clobber):
    theirs = pytest.importorskip("tiktoken.load").data_gym_to_mergeable_bpe_ranks
    pieces = [*sorted(ALPHABET, reverse=clobber), "Ġa", "Ġab", "<|endoftext|>"]
    merges, ids = tmp_path / "vocab.bpe", tmp_path / "encoder.json"
    merges.write_bytes("#version: 0.2\nĠ a\nĠa b\n".encode())
    ids.write_text(json.dumps({piece: at for at, piece in enumerate(pieces)}))
    arguments = str(merges), str(ids), None, None, clobber
    assert data_gym_to_mergeable_bpe_ranks(*arguments) == theirs(*arguments)
    merges.write_bytes("#version: 0.2\nĠa b\nĠ a\n".encode())
    with pytest.raises(FormatError, match="in the order of the merges"):
        data_gym_to_mergeable_bpe_ranks(*arguments)


def test_a_plug_in_for_tiktoken_is_found(tmp_path, monkeypatch):
    arguments = {"name": "mine", "pat_str": ".+", "mergeable_ranks": RANKS, "special_tokens": {}}
    (tmp_path / "tiktoken_ext").mkdir()
    source = f"ENCODING_CONSTRUCTORS = {{'mine': lambda: {arguments}}}"
    (tmp_path / "tiktoken_ext" / "mine.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    assert tiktoken.list_encoding_names() == [*_published.PUBLISHED, "mine"]
    assert tiktoken.get_encoding("mine").encode("ab") == [256]
    del sys.modules["tiktoken_ext.mine"]
    for wrong in ("gpt-4o", None, ["gpt2"]):
        with pytest.raises(ValueError, match=r"Unknown encoding|Expected a string"):
            tiktoken.get_encoding(wrong)
