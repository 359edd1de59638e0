import gzip
import hashlib
import json
import pickle
import random
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import support
from support import HARD_TEXTS

import tokenloom
from tokenloom import FormatError
from tokenloom.corpus import BatchTokenizer, Shards, shard
from tokenloom.corpus._parquet import ParquetShard
from tokenloom.training import BucketSampler, Collator

EOS = 1
FORMATS = ["megatron", "parquet"]


def rows(folder):
    return [row.tolist() for row in Shards(folder, verify=True)]


def word_level(path, size):
    vocab = {"[UNK]": 0, **{str(n): n for n in range(1, size)}}
    model = {"type": "WordLevel", "vocab": vocab, "unk_token": "[UNK]"}
    Path(path).write_text(
        json.dumps({"model": model, "pre_tokenizer": {"type": "WhitespaceSplit"}})
    )
    return tokenloom.load(path)


def test_megatron_files_byte_for_byte(corpus):
    Path("a.txt").write_text("1 2 3\n4 5\n")
    shard(word_level("words.json", 6), "a.txt", "out")
    names = sorted(path.name for path in Path("out").iterdir())
    assert names == ["manifest.json", "shard-00000-00000.bin", "shard-00000-00000.idx"]
    assert Path("out", names[1]).read_bytes() == bytes.fromhex("0100 0200 0300 0400 0500")
    assert Path("out", names[2]).read_bytes() == bytes.fromhex(
        "4d4d49444944580000 0100000000000000 08 0200000000000000 0300000000000000"
        "03000000 02000000 0000000000000000 0600000000000000"
        "0000000000000000 0100000000000000 0200000000000000"
    )


@pytest.mark.parametrize(("size", "dtype"), [(65_499, "uint16"), (65_500, "int32")])
def test_the_vocabulary_decides_the_id_type(corpus, size, dtype):
    Path("a.txt").write_text(f"{size - 1}\n7 8\n")
    assert shard(word_level("words.json", size), "a.txt", "out")["options"]["dtype"] == dtype
    assert np.fromfile("out/shard-00000-00000.bin", dtype).tolist() == [size - 1, 7, 8]
    assert rows("out") == [[size - 1], [7, 8]]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("shard_size", [700, "1MB"])
def test_shards_hold_the_references_ids_in_input_order(enc, corpus, expected, format, shard_size):
    Path("b.jsonl.gz").write_bytes(gzip.compress(corpus.read_bytes()))
    pq.write_table(pa.table({"text": HARD_TEXTS}), "a.parquet", row_group_size=20)
    files = [corpus, "b.jsonl.gz", "a.parquet"]
    manifest = shard(enc, files, "out", format=format, shard_size=shard_size)
    assert rows("out") == expected * 3
    names = [described["name"] for described in manifest["shards"]]
    assert names == sorted(set(names))
    assert len(names) == 1 if shard_size == "1MB" else len(names) > 20
    assert manifest == json.loads(Path("out/manifest.json").read_bytes())
    assert manifest["documents"] == manifest["sequences"] == 3 * len(expected)
    assert manifest["tokens"] == 3 * sum(map(len, expected))
    for name, described in manifest["shards"][-1]["files"].items():
        assert described["sha256"] == hashlib.sha256(Path("out", name).read_bytes()).hexdigest()


def test_template_and_end_token_only_on_request(enc, corpus, expected):
    shard(enc, corpus, "out", add_special_tokens=True, append_eos=True)
    assert rows("out") == [[0, *ids, EOS] for ids in expected]


def test_special_token_text_stays_text(corpus):
    gpt2 = tokenloom.load(support.tokenizer_json("gpt2"))
    Path("a.txt").write_text("a<|endoftext|>b\n")
    shard(gpt2, "a.txt", "text", append_eos=True)
    shard(gpt2, "a.txt", "token", split_special_tokens=False)
    assert rows("text") == [[64, 27, 91, 437, 1659, 5239, 91, 29, 65, 50256]]
    assert rows("token") == [[64, 50256, 65]]


def test_csv_cells_are_text_and_an_empty_one_is_an_empty_document(enc, reference, corpus):
    Path("a.csv").write_text("id,text\n1,NA\n2,null\n3,\n4,007\n")
    assert shard(enc, "a.csv", "out")["empty_documents"] == 1
    cells = ["NA", "null", "", "007"]
    assert rows("out") == [reference.encode(cell, add_special_tokens=False).ids for cell in cells]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "line\n" * 50 + " \n\n", "a.txt, line 51: .*empty.*: 2 of 52"),
        ("a.csv", "id,text,n\n1,a,2\nTotal,,2\n", "a.csv, line 3: .*empty.*: 1 of 2"),
        ("a.csv", "text\na\n\nb\n", "a.csv, line 3: .*empty.*: 1 of 3"),
        ("a.jsonl", "", "a.jsonl is an empty file"),
    ],
)
def test_what_is_empty_is_pointed_out(enc, corpus, name, content, message):
    Path(name).write_text(content)
    with pytest.warns(UserWarning, match=f"^{message}"):
        shard(enc, name, "out", shard_size=100)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("content", "result"), [("", []), ("\n\n", [[], []])])
def test_inputs_without_tokens(enc, corpus, format, content, result):
    Path("a.txt").write_text(content)
    shard(enc, "a.txt", "out", format=format)
    assert rows("out") == result
    assert Shards("out").lengths.tolist() == [0] * len(result)


@pytest.mark.parametrize("format", FORMATS)
def test_packing(enc, corpus, expected, format):
    stream = list(chain.from_iterable([*ids, EOS] for ids in expected))
    manifest = shard(enc, corpus, "one", format=format, pack=64, append_eos=True)
    assert rows("one") == [stream[at : at + 64] for at in range(0, len(stream) - 63, 64)]
    assert manifest["dropped_tokens"] == len(stream) % 64
    manifest = shard(enc, corpus, "many", format=format, pack=64, append_eos=True, shard_size=200)
    assert set(Shards("many").lengths) == {64}
    assert manifest["tokens"] + manifest["dropped_tokens"] == len(stream)


def test_kept_columns_share_one_type_across_files(enc, corpus):
    Path("half.jsonl").write_text('{"text": "x", "n": 0.5}\n')
    Path("a.csv").write_text("N,text\n007,x\n")
    shard(enc, [corpus, "half.jsonl"], "numbers", format="parquet", keep=["n", "text"])
    table = pq.read_table("numbers/shard-00000-00000.parquet")
    assert table.column_names == ["input_ids", "n", "text"]
    assert table["n"].to_pylist() == [*range(len(HARD_TEXTS)), 0.5]
    assert table["text"].to_pylist() == [*HARD_TEXTS, "x"]
    shard(enc, ["a.csv", "half.jsonl"], "mixed", format="parquet", keep="n")
    assert pq.read_table("mixed/shard-00000-00000.parquet")["n"].to_pylist() == ["007", "0.5"]


def test_bad_rows_stop_the_job_or_are_listed(enc, corpus, expected):
    lines = corpus.read_text().splitlines(keepends=True)
    lines[99], lines[200] = '{"text": "cut\n', '{"text": null}\n'
    corpus.write_text("".join(lines))
    pq.write_table(pa.table({"text": ["", None]}), "a.parquet")
    files = [corpus, "a.parquet", corpus]
    with pytest.raises(FormatError, match=r"corpus\.jsonl, line 100: .*skip_bad_rows=True"):
        shard(enc, files, "out", shard_size=1000)
    assert not Path("out/manifest.json").exists()

    assert shard(enc, files, "out", shard_size=1000, skip_bad_rows=True)["rejected_rows"] == 5
    good = [ids for n, ids in enumerate(expected) if n not in (99, 200)]
    assert rows("out") == [*good, [], *good]
    rejects = list(map(json.loads, Path("out/rejects.jsonl").read_text().splitlines()))
    assert [reject.get("line") for reject in rejects] == [100, 201, None, 100, 201]
    assert (rejects[0]["content"], rejects[2]["row"]) == ('{"text": "cut', 1)
    with pytest.raises(FileExistsError, match="skipped bad rows"):
        shard(enc, files, "out", shard_size=1000)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "npy"}, "'megatron' or 'parquet'"),
        ({"keep": ["n"]}, "format='parquet'"),
        ({"keep": ["n"], "format": "parquet", "pack": 8}, "joins documents"),
        ({"keep": ["m"], "format": "parquet"}, "no column 'm'.*'n', 'text'"),
        ({"column": "body"}, "no column 'body'.*'n', 'text'"),
        ({"pack": 0}, "from 1"),
        ({"shard_size": "0MB"}, "256MB"),
        ({"shard_size": "big"}, "256MB"),
        ({"rank": 2, "world_size": 2}, "got rank 2"),
        ({"world_size": 2}, "give both"),
        ({"ray_address": "auto"}, "engine='ray'"),
        ({"encoding": "utf-9"}, "unknown encoding"),
    ],
)
def test_wrong_options_are_refused_before_anything_is_written(enc, corpus, options, message):
    with pytest.raises(ValueError, match=message):
        shard(enc, corpus, "out", **options)
    assert not Path("out").exists()


def test_an_unknown_option_gets_a_suggestion(enc, corpus):
    with pytest.raises(TypeError, match="Did you mean 'append_eos'"):
        shard(enc, corpus, "out", append_eod=True)


@pytest.mark.parametrize("format", FORMATS)
def test_random_access(enc, corpus, expected, format, monkeypatch):
    monkeypatch.setattr("tokenloom._reading.lines.BATCH_BYTES", 500)
    monkeypatch.setattr("tokenloom.corpus._parquet._ROW_GROUP_BYTES", 1000)
    shard(enc, corpus, "out", format=format, shard_size=5000)
    shards = Shards("out")
    assert shards.lengths.tolist() == [len(ids) for ids in expected]
    assert len(pickle.dumps(shards)) < 500
    shards = pickle.loads(pickle.dumps(shards))
    for index in random.Random(0).sample(range(-len(shards), len(shards)), 200):
        assert shards[np.int64(index)].tolist() == expected[index]
    assert [row.tolist() for row in shards[3:90:7]] == expected[3:90:7]
    assert shards[0].dtype == np.int32
    with pytest.raises(IndexError):
        shards[len(shards)]


def test_shards_feed_a_sampler_and_a_collator(enc, corpus, expected):
    shard(enc, corpus, "out", shard_size=5000, append_eos=True)
    shards, found = Shards("out"), {}
    for indices in BucketSampler(shards, batch_size=16):
        batch = Collator(enc, return_tensors="np")([shards[index] for index in indices])
        for index, ids, mask in zip(
            indices, batch["input_ids"], batch["attention_mask"], strict=True
        ):
            found[index] = ids[mask == 1].tolist()
    assert found == {index: [*ids, EOS] for index, ids in enumerate(expected)}


def test_the_reader_notices_damage(enc, corpus):
    with pytest.raises(FileNotFoundError, match="not finished"):
        Shards(".")
    manifest = shard(enc, corpus, "out")
    data = Path("out/shard-00000-00000.bin")
    data.write_bytes(data.read_bytes()[::-1])
    with pytest.raises(FormatError, match="checksum"):
        Shards("out", verify=True)
    data.write_bytes(b"short")
    with pytest.raises(FormatError, match="has 5 bytes"):
        Shards("out")
    Path("out/manifest.json").write_text(json.dumps({**manifest, "version": 3}))
    with pytest.raises(FormatError, match="Upgrade"):
        Shards("out")


@pytest.mark.parametrize(
    ("format", "suffix", "at"),
    [
        ("megatron", "idx", 18),  # The number of sequences.
        ("megatron", "idx", 34),  # The first length.
        ("megatron", "idx", 34 + 4 * len(HARD_TEXTS) + 8),  # The second start.
        ("parquet", "parquet", 4),  # The first page's header.
        ("parquet", "parquet", -8),  # The footer's size.
    ],
)
def test_a_damaged_index_is_named(enc, corpus, format, suffix, at):
    shard(enc, corpus, "out", format=format)
    path = Path(f"out/shard-00000-00000.{suffix}")
    content = bytearray(path.read_bytes())
    content[at : at + 4] = b"\xff" * 4
    path.write_bytes(content)
    with pytest.raises(FormatError, match=f"{path.name} is damaged"):
        list(Shards("out"))


@pytest.mark.parametrize("labels", [[[1]], [[1, None]], [[1.0, 2.0]]])
def test_damaged_labels_in_parquet_are_named(tmp_path, labels):
    lists = pa.list_(pa.int32())
    kind = None if isinstance(labels[0][0], float) else lists
    table = pa.table({"input_ids": pa.array([[1, 2]], lists), "labels": pa.array(labels, kind)})
    pq.write_table(table, tmp_path / "a.parquet")
    with pytest.raises(FormatError, match=r"a\.parquet is damaged"):
        ParquetShard(tmp_path / "a", 1, kept=[]).value(0, "labels")
    assert list(ParquetShard(tmp_path / "a", 1, kept=["labels"]).value(0, "labels")) == labels[0]


@pytest.mark.parametrize("change", [{"name": "other"}, {"sequences": "1"}, {"files": None}])
def test_a_damaged_manifest_is_named(enc, corpus, change):
    manifest = shard(enc, corpus, "out")
    manifest["shards"][0] |= change
    Path("out/manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(FormatError, match=r"manifest\.json is damaged"):
        Shards("out")


@pytest.mark.parametrize(
    ("section", "change"),
    [("tokenizer", {"digest": []}), ("options", {"keep": 1}), ("options", {"eos_id": None})],
)
def test_damaged_options_in_a_manifest_are_named(enc, corpus, section, change):
    manifest = shard(enc, corpus, "out", append_eos=True)
    manifest[section] |= change
    Path("out/manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(FormatError, match=r"manifest\.json is damaged"):
        Shards("out")


def test_the_batch_callable(enc, expected):
    tokenize = pickle.loads(pickle.dumps(BatchTokenizer(enc, append_eos=True)))
    ended = [[*ids, EOS] for ids in expected]
    table = pa.table({"Text": pa.chunked_array([HARD_TEXTS[:9], HARD_TEXTS[9:]])})
    assert tokenize(tokenize(table)).to_pydict() == {"Text": HARD_TEXTS, "input_ids": ended}
    assert tokenize(table.to_batches()[1])["input_ids"].to_pylist() == ended[9:]
    assert [row.tolist() for row in tokenize({"text": HARD_TEXTS})["input_ids"]] == ended
    assert tokenize(table[:0])["input_ids"].to_pylist() == []


def test_datasets_maps_with_the_callable_and_opens_parquet_shards(
    enc, corpus, expected, monkeypatch
):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    texts = datasets.Dataset.from_dict({"text": HARD_TEXTS})
    for dataset in [texts, texts.with_format("arrow")]:
        mapped = dataset.map(BatchTokenizer(enc), batched=True, batch_size=100)
        assert mapped.to_dict()["input_ids"] == expected

    corpus.write_text(corpus.read_text() + "not JSON\n")
    for out, size in [("one", "1MB"), ("many", 3000)]:
        shard(enc, corpus, out, format="parquet", shard_size=size, skip_bad_rows=True)
        loaded = datasets.load_dataset(out, split="train", cache_dir="cache")
        assert loaded.to_dict() == {"input_ids": expected}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pack": True}, "pack must be an integer, not True"),
        ({"rank": "0", "world_size": "2"}, "rank must be an integer, not '0'"),
        ({"column": 0}, "column must be a string, not 0"),
        ({"delimiter": 9}, "delimiter must be a string, not 9"),
        ({"quotes": "no"}, "quotes must be True, False or None, not 'no'"),
    ],
)
def test_an_option_of_the_wrong_type_is_refused(enc, corpus, options, message):
    with pytest.raises(TypeError, match=message):
        shard(enc, corpus, "out", **options)
    assert not Path("out").exists()
