"""The compiled file."""

import json
import os
import random
import zlib
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from support import HARD_TEXTS
from support.compare import as_lists, encoder
from support.small_tokenizers import small_reference
from tokenizers import Tokenizer

import tokenloom
from tokenloom import FormatError, _core
from tokenloom._encoder.text_encoder import runtime_of
from tokenloom._formats import loom

TEXTS = [*(text[:100] for text in HARD_TEXTS), "ggggg"]


def behaviour(enc):
    batch = enc(TEXTS, TEXTS[::-1], align=True, max_length=64)
    vocab = enc.vocab
    return as_lists(batch), enc.decode_text(batch), vocab.to_dict(), vocab.special_tokens


def rewrite(path, change):
    """Let `change` edit the description and the arrays."""
    with safetensors.safe_open(path, "np") as file:
        description = json.loads(file.metadata()["tokenloom"])
    arrays = safetensors.numpy.load_file(path)
    change(description, arrays)
    path.write_bytes(safetensors.numpy.save(arrays, {"tokenloom": json.dumps(description)}))


def replace_table(path, name, replacement):
    """As a faulty writer would: under a right checksum."""
    section = name.split(".")[0]

    def change(description, arrays):
        arrays[name] = replacement(arrays[name])
        tables = {k.split(".", 1)[1]: a for k, a in arrays.items() if k.startswith(section)}
        description["checksums"][section] = loom._checksum(tables)

    rewrite(path, change)


@pytest.fixture
def small(tmp_path):
    path = tmp_path / "small.loom"
    tokenloom.from_words(["red", "fox"]).save(path)
    return path


@pytest.mark.parametrize("model", ["bert-chinese", "roberta", "t5", "mistral"])
def test_round_trip_and_recompiling_by_a_later_release(model, tmp_path, monkeypatch):
    path, expected = tmp_path / "x.loom", behaviour(encoder(model))
    encoder(model).save(path)
    assert behaviour(tokenloom.load(path)) == expected

    def drop_tables(_, arrays):
        for name in [name for name in arrays if not name.startswith("spec.")]:
            del arrays[name]

    rewrite(path, drop_tables)
    monkeypatch.setattr(loom, "TABLES_VERSION", loom.TABLES_VERSION + 1)
    assert behaviour(tokenloom.load(path)) == expected


def test_saving_again_gives_the_same_bytes(bert, bert_file, tmp_path):
    bert.save(tmp_path / "again.loom")
    assert (tmp_path / "again.loom").read_bytes() == bert_file.read_bytes()


def test_settings_are_kept_and_can_be_overridden(bert, bert_file):
    assert bert.model_max_length == 512
    enc = tokenloom.load(bert_file, padding_side="left", pad_token="[MASK]")
    assert enc(["", "a"])["input_ids"][0].tolist() == [103, 101, 102]
    with pytest.raises(ValueError, match="lowercase= does not apply"):
        tokenloom.load(bert_file, lowercase=False)


@pytest.mark.parametrize("model", ["llama3-ignore-merges", "mistral", "unigram", "wordpiece"])
def test_using_a_file_never_reads_or_builds_the_vocabulary_again(model, tmp_path, monkeypatch):
    path, texts = tmp_path / "x.loom", ["the <new> ring ing<new>", *TEXTS]
    tokenloom.load(small_reference(model)).save(path)
    theirs = Tokenizer.from_str(small_reference(model).to_str())
    theirs.add_tokens(["<new>"])
    fresh = tokenloom.load(theirs)

    def small_only(function, size_of):
        def checked(first, *others):
            assert size_of(first) < 3000, f"{function.__name__} was given a vocabulary"
            return function(first, *others)

        monkeypatch.setattr(_core, function.__name__, checked)

    small_only(_core.scan_json, len)
    for builder in _core.build_trie, _core.build_merge_table, _core.resolve_merges:
        small_only(builder, lambda tables: sum(table.nbytes for table in tables.values()))
    enc = tokenloom.load(path, pad_token="</s>", chat_template="{{ messages[0].content }}</s>")
    assert enc.vocab.to_dict() == small_reference(model).get_vocab()
    assert all(enc.vocab.token_to_id(enc.vocab.id_to_token(i)) == i for i in range(len(enc.vocab)))
    assert enc.chat([{"role": "user", "content": "a"}])["input_ids"][0, -1] == enc.vocab.pad_id
    added = enc.add_tokens("<new>")
    assert added.tokenize(texts).to_list() == fresh.tokenize(texts).to_list()
    np.testing.assert_equal(runtime_of(added).compiled.tables, runtime_of(fresh).compiled.tables)


def test_it_is_known_by_its_content_and_mapped(small):
    path = small.rename(small.with_name("model.bin"))
    enc = tokenloom.load(path)
    assert enc.tokenize("fox").to_list() == [[1]]
    if Path("/proc/self/maps").exists():
        assert str(path) in Path("/proc/self/maps").read_text()


def test_saving_over_a_file_in_use(small):
    before = tokenloom.load(small)
    tokenloom.from_words(["fox", "hen"]).save(small)
    assert before.decode_text(before.tokenize("fox").ids) == "fox"
    assert before.tokenize("fox").to_list() == [[1]]
    assert tokenloom.load(small).tokenize("fox").to_list() == [[0]]


def test_a_failed_write_leaves_the_old_file(small, monkeypatch):
    def fail(_):
        raise OSError("No space left on device")

    content = small.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        tokenloom.from_words(["hen"]).save(small)
    assert list(small.parent.iterdir()) == [small]
    assert small.read_bytes() == content


def test_a_name_that_cannot_be_saved(bert, tmp_path):
    with pytest.raises(ValueError, match=r"\.loom or \.json"):
        bert.save(tmp_path / "model.bin")
    with pytest.raises(FileNotFoundError, match="create the folder"):
        bert.save(tmp_path / "absent" / "x.loom")


def test_saving_in_the_home_folder(small, monkeypatch):
    monkeypatch.setenv("HOME", str(small.parent))
    tokenloom.load("~/small.loom").save("~/copy.loom")
    assert small.with_name("copy.loom").read_bytes() == small.read_bytes()


def test_a_newer_format_asks_for_an_upgrade(small):
    rewrite(small, lambda description, _: description.update(version=loom.FORMAT_VERSION + 1))
    with pytest.raises(FormatError, match="Upgrade tokenloom"):
        tokenloom.load(small)


def test_a_file_cut_short(small):
    content = small.read_bytes()
    for size in (1, 8, 100, len(content) // 2, len(content) - 1):
        small.write_bytes(content[:size])
        with pytest.raises(FormatError, match=r"small\.loom is damaged"):
            tokenloom.load(small)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "git lfs pull"),
        (b"", "is empty"),
        (b"<html>Not found</html>", "header of a .loom file"),
        (safetensors.numpy.save({"weight": np.zeros(2)}), "header of a .loom file"),
    ],
    ids=["pointer", "empty", "page", "weights"],
)
def test_another_kind_of_file(small, content, message):
    small.write_bytes(content)
    with pytest.raises(FormatError, match=message):
        tokenloom.load(small)


def test_a_flipped_bit_never_changes_a_result(small):
    def use(path):
        enc = tokenloom.load(path)
        batch = enc(["red hen", "fox"])
        return as_lists(batch), enc.decode_text(batch), enc.vocab.to_dict()

    content, expected, rng, refused = small.read_bytes(), use(small), random.Random(0), 0
    header = 8 + int.from_bytes(content[:8], "little")
    for trial in range(600):
        spoiled = bytearray(content)
        spoiled[rng.randrange(header if trial % 2 else len(content))] ^= 1 << rng.randrange(8)
        small.unlink()
        small.write_bytes(spoiled)
        try:
            assert use(small) == expected
        except FormatError as error:
            assert "small.loom" in str(error)
            refused += 1
    assert refused > 500


def test_tables_are_checked_even_under_a_right_checksum(small):
    content = small.read_bytes()
    names = [name for name in safetensors.numpy.load(content) if name.startswith("encode.")]
    for name in (name for name in names if name.startswith("encode.model.")):
        small.write_bytes(content)
        replace_table(small, name, lambda table: table[:0])
        with pytest.raises(FormatError, match=r"small\.loom is damaged"):
            tokenloom.load(small)


@pytest.mark.parametrize(
    ("name", "replacement"),
    [
        ("encode.id_count", lambda table: -table),
        ("encode.special_ids", lambda table: table.astype(float)),
        ("encode.template.single", lambda table: table[1:]),
        ("encode.template.pair", lambda table: table + 2),
        ("encode.cuts.right", lambda table: table | 0xFF),
        ("spec.added_ids", lambda table: table[1:]),
        ("spec.pieces.ids", lambda table: table - 1),
        ("spec.pieces.splits", lambda table: table[::-1].copy()),
        ("spec.pieces.bytes", lambda table: table | 0x80),
        ("lookup.slots", lambda table: table + 99),
        ("lookup.added.ids", lambda table: table[1:]),
    ],
)
def test_a_table_that_contradicts_the_rest(small, name, replacement):
    replace_table(small, name, replacement)
    with pytest.raises(FormatError, match=r"small\.loom is damaged"):
        tokenloom.load(small, pad_token="red").add_tokens("hen")


@pytest.mark.parametrize(
    "field",
    [
        *({"model_max_length": "x"}, {"pad_type_id": 2**40}, {"padding_side": "up"}),
        *({"split_special_tokens": 7}, {"dropout": 1.5}, {"dropout": "x"}),
    ],
)
def test_settings_are_checked_even_under_a_right_checksum(small, field):
    def change(description, _):
        description["settings"] = json.dumps(json.loads(description["settings"]) | field)
        description["checksums"]["settings"] = zlib.crc32(description["settings"].encode())

    rewrite(small, change)
    with pytest.raises(FormatError, match=r"small\.loom is damaged"):
        tokenloom.load(small)
