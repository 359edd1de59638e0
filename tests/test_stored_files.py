"""Files that a release wrote must always open, with these results.

scripts/make_fixtures.py makes them. Each folder of tests/fixtures is named for its release.
"""

import dataclasses
import json
import pickle

import numpy as np
import pyarrow.parquet
import pytest
from support import ROOT

import tokenloom
from tokenloom._formats import loom
from tokenloom._runtime.compiled import Compiled
from tokenloom.corpus import Shards
from tokenloom.training import Collator

FIXTURES = ROOT / "tests" / "fixtures"
TEXTS = [
    "The loom weaves threads into cloth.",
    "Weavers work quickly!",
    "A café sells tea, and the tea is ready.",
]
IDS = [
    [91, 86, 93, 63, 92, 63, 84, 83, 7],
    [93, 98, 94, 87, 97, 5],
    [9, 82, 89, 63, 90, 6, 81, 91, 90, 85, 88, 7],
]
CLS, SEP, MASK = 2, 3, 4

releases = pytest.mark.parametrize("release", ["0.1"])


@releases
@pytest.mark.parametrize("later_tables", [0, 1], ids=["as-stored", "recompiled"])
def test_a_loom_file(release, later_tables, monkeypatch):
    path = FIXTURES / release / "sample.loom"
    monkeypatch.setattr(loom, "TABLES_VERSION", loom.TABLES_VERSION + later_tables)
    assert not (later_tables and loom.open_file(path).is_current)
    loaded = tokenloom.load(path)
    for enc in loaded, pickle.loads(pickle.dumps(loaded)):
        assert enc.tokenize(TEXTS).to_list() == IDS
        batch = enc("A café", "Weavers!", round_to=10, align=True)
        assert {name: array[0].tolist() for name, array in batch.items()} == {
            "input_ids": [CLS, 9, 82, SEP, 93, 98, 5, SEP, 0, 0],
            "token_type_ids": [0, 0, 0, 0, 1, 1, 1, 1, 0, 0],
            "attention_mask": [1, 1, 1, 1, 1, 1, 1, 1, 0, 0],
        }
        assert batch.offsets[0, [1, 2, 4, 5]].tolist() == [[0, 1], [2, 6], [0, 5], [5, 7]]
        assert enc.decode_text(batch) == ["[CLS] a cafe [SEP] weavers! [SEP]"]
        assert (len(enc.vocab), enc.vocab.mask_id, enc.vocab.id_to_token(93)) == (99, MASK, "weave")
        assert enc.add_tokens("<doc>").tokenize("<doc>[MASK]").to_list() == [[99, MASK]]


@releases
def test_tables_change_only_with_their_version(release):
    file = loom.open_file(FIXTURES / release / "sample.loom")
    fresh = Compiled.of_file(dataclasses.replace(file, is_current=False))
    changed = [
        f"{section}.{name}"
        for section, tables in [("encode", fresh.tables), ("decode", fresh.decoding_tables())]
        for stored in [file.section(section)]
        for name in sorted(stored.keys() | tables.keys())
        if not np.array_equal(stored.get(name), tables.get(name))
    ]
    assert not (file.is_current and changed), f"raise loom.TABLES_VERSION: {changed} changed"


@releases
@pytest.mark.parametrize("kind", ["megatron", "parquet"])
def test_a_shard_folder(release, kind):
    shards = Shards(FIXTURES / release / kind, verify=True)
    assert [row.tolist() for row in shards] == [[*ids, SEP] for ids in IDS]
    assert shards.lengths.tolist() == [10, 7, 13]
    assert (shards.manifest["documents"], shards.manifest["tokens"]) == (3, 30)


@releases
def test_pretraining_data(release):
    table = pyarrow.parquet.read_table(FIXTURES / release / "pairs.parquet")
    described = json.loads(table.schema.metadata[b"tokenloom"])
    assert (described["format"], described["version"]) == ("pretraining-data", 1)
    batch = Collator(tokenloom.load(FIXTURES / release / "sample.loom"))(table.to_pylist())
    assert batch.lengths.tolist() == [8, 12, 15]
    assert batch["next_sentence_label"].tolist() == [0, 0, 1]
    assert batch["input_ids"][0, :8].tolist() == [CLS, 93, SEP, MASK, 94, 87, 97, SEP]
    assert batch["token_type_ids"][0, :8].tolist() == [0, 0, 0, 1, 1, 1, 1, 1]
    assert batch["labels"][batch["labels"] != -100].tolist() == [98, 63, 81, 93]
