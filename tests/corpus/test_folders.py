"""Which files a path, a folder or a glob means."""

import gzip
from pathlib import Path

import pytest
from support.reading import json_lines, texts

from tokenloom import FormatError
from tokenloom.corpus import Shards, shard

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def datasets(write):
    return pytest.importorskip("datasets")


def test_a_saved_dataset_gives_each_document_once(datasets):
    datasets.Dataset.from_dict({"text": list("stale")}).save_to_disk("saved", num_shards=3)
    datasets.Dataset.from_dict({"text": ["a", "b"]}).save_to_disk("saved", num_shards=2)
    datasets.load_from_disk("saved").map(lambda row: {"n": 1})
    assert len(list(Path("saved").glob("*.arrow"))) == 6
    for given in ["saved", ".", "saved/*", "saved/*.arrow"]:
        with pytest.warns(UserWarning, match="left out 4 .*cache-"):
            assert texts(given) == ["a", "b"]
    with pytest.raises(FormatError, match=r"cache-.*twice"):
        texts(*Path("saved").glob("*.arrow"))
    Path("saved/data-00001-of-00002.arrow").unlink()
    with pytest.raises(FormatError, match=r"lists data-00001-of-00002\.arrow, which is missing"):
        texts("saved")


def test_the_splits_of_a_dataset_are_not_merged(datasets):
    splits = {name: datasets.Dataset.from_dict({"text": [name]}) for name in ["train", "test"]}
    datasets.DatasetDict(splits).save_to_disk("saved")
    for given in ["saved", ".", "saved/*"]:
        with pytest.raises(
            FormatError, match="saved holds a dataset with the splits 'train', 'test'"
        ):
            texts(given)
    assert texts("saved/train") == ["train"]


@pytest.mark.parametrize(
    "other",
    [
        "_temporary/0/part-1.jsonl",
        "__MACOSX/part-0.jsonl",
        "README.txt",
        "LICENSE.txt",
        "md5sums.txt",
        "part-1.jsonl.tmp",
        "part-0.jsonl~",
    ],
)
def test_other_files_are_left_out_aloud(write, other):
    for name in ["part-0.jsonl", other, "_SUCCESS", "~$part.csv", ".ipynb_checkpoints/a.jsonl"]:
        write(f"d/{name}", json_lines(["a"]))
    with pytest.warns(UserWarning, match=f"left out 1 .*{other}"):
        assert texts("d") == ["a"]
    assert texts(f"d/{other}", input_format="jsonl") == ["a"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a.jsonl", "a.jsonl.gz"], "two versions"),
        (["a.jsonl.gz", "a.jsonl.zst"], "two versions"),
        ([f"c-00000-of-00001-{digit * 16}.parquet" for digit in "0f"], "two versions"),
        (["c-00000-of-00001.jsonl", "c-00000-of-00002.jsonl"], "two versions"),
        (["part-0.parquet", "_delta_log/0.json"], "Delta table"),
        (["data/0.parquet", "metadata/v1.metadata.json"], "Iceberg table"),
    ],
)
def test_layouts_that_would_repeat_documents(write, names, message):
    for name in names:
        write(f"d/{name}", gzip.compress(b'{"text": "a"}'))
    with pytest.raises(FormatError, match=message):
        texts("d")


def test_mixtures_that_may_be_meant_are_pointed_out(write):
    write("d/train-0.txt", "a")
    write("d/test-0.txt", "b")
    with pytest.warns(UserWarning, match="splits test, train"):
        assert texts("d") == ["b", "a"]
    write("c/a.csv", "text\na")
    write("c/a.jsonl", json_lines("a"))
    with pytest.warns(UserWarning, match="one may be a copy"):
        assert texts("c") == ["a", "a"]
    write("e/v2/a.txt", "a")
    Path("e/latest").symlink_to("v2")
    with pytest.warns(UserWarning, match="one file, which is read twice"):
        assert texts("e") == ["a", "a"]


def test_a_glob_can_ask_for_descriptions(write):
    write("d/a/README.md", "a")
    write("d/b/README.md", "b")
    assert texts("d/**/README.md") == ["a", "b"]


def test_earlier_shards_are_no_input(enc, write):
    write("d/a.txt", "a")
    shard(enc, "d", "d/first", format="parquet")
    with pytest.warns(UserWarning, match="left out 2 "):
        assert shard(enc, "d", "d/second")["documents"] == 1
    with pytest.raises(FormatError, match="d/first holds shards"):
        texts("d/first")


def test_paths_mean_what_they_do_to_the_system(enc, write, monkeypatch):
    for name in ["d.txt", "far/d.txt", "far/sub/e.txt", "~draft.txt", "v [2]/a.txt", "home/h.txt"]:
        write(name, name)
    write("v 2/a.txt", "what the brackets would match")
    Path("link").symlink_to("far/sub")
    monkeypatch.setenv("HOME", str(Path("home").absolute()))
    assert texts("link/../d.txt") == texts("link/../*.txt") == texts("l*/../d.txt") == ["far/d.txt"]
    assert texts("~draft.txt", "~d*.txt", "~/h.txt") == ["~draft.txt", "~draft.txt", "home/h.txt"]
    assert texts("v [2]/*.txt") == texts("v [2]") == ["v [2]/a.txt"]
    for out, real in [("link/../out", "far/out"), ("~out", "~out")]:
        shard(enc, "d.txt", out)
        assert Path(real, "manifest.json").exists() and len(Shards(out)) == 1


def test_a_name_that_is_not_utf8(enc, write):
    write("d/caf\udce9.txt", "a")
    assert texts("d") == ["a"]
    for format in ["megatron", "parquet"]:
        shard(enc, "d", f"{format}\udce9", format=format)
        assert len(Shards(f"{format}\udce9")[0]) == 1


def test_links_that_lead_to_each_others_folders(write):
    write("d/a/a.txt", "a")
    write("d/b/b.txt", "b")
    Path("d/a/to-b").symlink_to("../b")
    Path("d/b/to-a").symlink_to("../a")
    assert texts("d/a") == ["a", "b"]
