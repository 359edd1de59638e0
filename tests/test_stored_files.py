"""Files that a release wrote must always open, with these results.

scripts/make_fixtures.py and make_family_fixtures.py make them, in a folder named for the release.
"""

import json
import pickle

import pyarrow.parquet
import pytest
from support import ROOT
from support.table_digests import FAMILIES, digest_of, family_file, recorded

import tokenloom
from tokenloom._encoder.text_encoder import runtime_of
from tokenloom._formats import loom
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

releases = pytest.mark.parametrize("release", ["0.1", "0.2"])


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
@pytest.mark.parametrize("family", FAMILIES)
def test_a_loom_file_of_each_family(release, family, tmp_path):
    expected = json.loads((FIXTURES / release / "families/results.json").read_bytes())[family]
    (tmp_path / "x.loom").write_bytes(family_file(release, family))
    loaded = tokenloom.load(tmp_path / "x.loom")
    for enc in loaded, pickle.loads(pickle.dumps(loaded)):
        tokens = enc.tokenize(expected["text"], align=True)
        assert (tokens.ids.tolist(), tokens.offsets.tolist()) == (
            expected["ids"],
            expected["offsets"],
        )
        assert family == "hashed" or enc.decode_text(tokens.ids) == expected["decoded"]
        assert enc.vocab.token_to_id("<new>") == len(enc.vocab) - 1
        # A shard job resumes only with a tokenizer of the digest that it began with.
        assert runtime_of(enc).compiled.digest() == expected["digest"]


def test_digests_of_0_1_for_vocabularies_that_are_not_in_the_order_of_their_ids(tmp_path):
    def digest(name, content, **options):
        (tmp_path / name).write_text(content)
        return runtime_of(tokenloom.load(tmp_path / name, **options)).compiled.digest()[:16]

    repeats = "[UNK]\n[CLS]\n[SEP]\na\n[UNK]\n"
    assert digest("vocab.txt", repeats, lowercase=True) == "0c3111c4d8ae58b1"
    (tmp_path / "merges.txt").write_text("a b\n")
    by_key = '{"</s>":2,"<pad>":1,"<s>":0,"<unk>":3,"a":4,"b":5,"ab":6}'
    assert digest("vocab.json", by_key, model_type="roberta") == "2a7e64d8f8ab4fc5"


@pytest.mark.parametrize("family", FAMILIES)
def test_tables_change_only_with_their_version(family):
    record = recorded()
    remedy = "raise loom.TABLES_VERSION if the tables changed, then run scripts/record_tables.py"
    assert record["tables_version"] == loom.TABLES_VERSION, remedy
    assert record["digests"][family] == digest_of(family), remedy


@releases
@pytest.mark.parametrize("kind", ["megatron", "parquet"])
def test_a_shard_folder(release, kind):
    shards = Shards(FIXTURES / release / kind, verify=True)
    assert [row.tolist() for row in shards] == [[*ids, SEP] for ids in IDS]
    assert shards.lengths.tolist() == [10, 7, 13]
    assert (shards.manifest["documents"], shards.manifest["tokens"]) == (3, 30)


@pytest.mark.parametrize("kind", ["megatron", "parquet"])
def test_packed_conversations(kind):
    rows = Shards(FIXTURES / "0.2" / f"chat-{kind}", columns=["input_ids", "labels"], verify=True)
    assert rows.lengths.tolist() == [10, 8]
    assert {name: values.tolist() for name, values in rows[0].items()} == {
        "input_ids": [91, 86, SEP, 93, 63, SEP, 90, SEP, 88, SEP],
        "labels": [-100, -100, -100, 93, 63, SEP, -100, -100, 88, SEP],
        "position_ids": [0, 1, 2, 3, 4, 5, 0, 1, 2, 3],
    }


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
