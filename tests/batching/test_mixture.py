"""Fixed-length rows over several sets."""

import pickle
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

from tokenloom import Tokens
from tokenloom.corpus import Shards, shard
from tokenloom.training import BucketSampler, Mixture
from tokenloom.training._mixing import stream
from tokenloom.training._mixing.shares import Shares


def documents(count, first_id=0, longest=12):
    """No id occurs twice, so each tells its document and its place."""
    splits = np.cumsum([0, 1, *np.random.default_rng(count).integers(0, longest, count - 1)])
    return Tokens(first_id + np.arange(splits[-1]), splits)


def ids_of(mixture):
    return np.array([row["input_ids"] for row in mixture])


SETS = [documents(300), documents(40, 10_000), documents(3, 20_000)]


@pytest.mark.parametrize("count", [1, 3, 128, 129, 700])
def test_each_pass_has_every_document_once_and_whole_in_a_new_order(count, monkeypatch):
    monkeypatch.setattr(stream, "_DOCUMENTS_AT_ONCE", 256)
    tokens = documents(count)
    size = len(tokens.ids)
    passes = ids_of(Mixture([tokens], length=17, rows=3 * size // 17 + 1)).ravel()[: 3 * size]
    orders = set()
    for ids in passes.reshape(3, size):
        order = list(dict.fromkeys(tokens.row_splits.searchsorted(ids, "right") - 1))
        assert np.array_equal(ids, tokens[order].ids)
        assert sorted(order) == np.flatnonzero(tokens.lengths).tolist()
        orders.add(tuple(order))
    assert len(orders) == 3 or count <= 3


def test_orders_are_uniform_and_part_neighbours():
    def order(size, seed):
        return stream.Permutation(size, np.random.SeedSequence(seed)).part(0, size)

    counts = Counter(tuple(order(3, seed)) for seed in range(1200))
    assert len(counts) == 6 and all(150 < count < 250 for count in counts.values())
    numbers = order(50_000, 0)
    assert np.array_equal(np.sort(numbers), np.arange(50_000))
    for other in np.arange(50_000), np.roll(numbers, 1), np.roll(numbers, 224), order(50_000, 1):
        assert abs(np.corrcoef(numbers, other)[0, 1]) < 0.02


@pytest.mark.parametrize(
    "weights", [[3, 1], [1, 0, 1], [100] + [1] * 60, [1, 1, 2, 3, 5, 8, 13, 21], [7] * 11]
)
def test_shares_are_exact_where_they_can_be_and_close_everywhere(weights):
    shares, counts = Shares(list(map(Fraction, weights))), np.zeros(len(weights), int)
    for index in range(3 * sum(weights)):
        number, earlier = shares.locate(index)
        assert earlier == counts[number]
        counts[number] += 1
        errors = counts * sum(weights) - (index + 1) * np.array(weights)
        assert abs(errors).max() < 2 * sum(weights)
        assert (index + 1) % sum(weights) or not errors.any()


def test_each_row_is_from_one_set_by_weight():
    mixture = Mixture(SETS, weights=[0.7, 0.2, 0.1], length=16, rows=50)
    sets = ids_of(mixture) // 10_000
    assert (sets == sets[:, :1]).all()
    assert np.bincount(sets[:, 0]).tolist() == [35, 10, 5]
    assert mixture.passes == pytest.approx(
        [16 * rows / len(each.ids) for rows, each in zip([35, 10, 5], SETS, strict=True)]
    )
    assert Mixture(SETS, length=1).passes == pytest.approx([1, 1, 1])


def test_a_row_depends_only_on_the_seed_and_its_index():
    def make(**options):
        return Mixture(SETS, **{"weights": [7, 2, 1], "length": 16, "rows": 60} | options)

    expected, mixture = ids_of(make()), make(weights=[0.7, 0.2, 0.1], rows=10**9)
    for index in np.random.default_rng(0).permutation(60):
        assert np.array_equal(mixture[index]["input_ids"], expected[index])
    assert np.array_equal(ids_of(pickle.loads(pickle.dumps(make()))), expected)
    assert not np.array_equal(ids_of(make(seed=1)), expected)
    assert len(mixture[-1]["input_ids"]) == 16
    with pytest.raises(IndexError, match="no row 60"):
        make()[60]


def test_a_run_may_have_billions_of_rows():
    mixture = Mixture([[[1, 2], [3]]], length=3, rows=10**10)
    assert len(mixture) == 10**10
    assert sorted(mixture[10**10 - 1]["input_ids"]) == [1, 2, 3]


def test_a_seed_gives_the_same_rows_in_every_version():
    sets = [[[7] * (1 + number % 5) for number in range(1000)]] * 2
    mixture = Mixture(sets, weights=[2, 1], length=6, rows=10**6, seed=5)
    assert [mixture.spans(index) for index in (0, 1, 999_999)] == [
        [(0, 27, 0, 3), (0, 898, 0, 3)],
        [(1, 951, 0, 2), (1, 182, 0, 3), (1, 36, 0, 1)],
        [(0, 886, 1, 2), (0, 693, 0, 4), (0, 437, 0, 1)],
    ]


def test_positions_and_labels_restart_with_each_document():
    mixture = Mixture(SETS, length=16)
    for index in range(20):
        row, spans = mixture[index], mixture.spans(index)
        parts = [SETS[number][at][start:end].tolist() for number, at, start, end in spans]
        assert row["input_ids"].tolist() == [token for part in parts for token in part]
        assert row["position_ids"].tolist() == [at for part in parts for at in range(len(part))]
        assert row["labels"].tolist() == [label for part in parts for label in [-100, *part[1:]]]


def test_stored_labels_and_boundaries_are_kept():
    labelled = [{"input_ids": [5, 6, 7, 8], "labels": [-100, -100, 7, 8], "url": "a"}]
    packed = [{"input_ids": [1, 2, 3, 4], "position_ids": [9, 0, 1, 0]}]
    rows = sorted(Mixture([labelled, packed], length=4), key=lambda row: row["input_ids"][0])
    assert [row["labels"].tolist() for row in rows] == [[-100, -100, 3, -100], [-100, -100, 7, 8]]
    assert [row["position_ids"].tolist() for row in rows] == [[0, 0, 1, 0], [0, 1, 2, 3]]


def test_shards_train_a_model_as_their_documents_would_apart(gpt2, tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    sets = []
    for kind in "megatron", "parquet":
        (tmp_path / "a.txt").write_text("\n".join(f"{kind} " * (n % 4) + str(n) for n in range(30)))
        shard(gpt2, tmp_path / "a.txt", tmp_path / kind, format=kind, append_eos=True)
        sets.append(Shards(tmp_path / kind))
    mixture = Mixture(sets, weights=[3, 1], length=16, rows=4)
    assert len(pickle.dumps(mixture)) < 2000
    sampler = BucketSampler(mixture, batch_size=4)
    (batch,) = torch.utils.data.DataLoader(mixture, batch_sampler=sampler)

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.LlamaConfig(
        vocab_size=len(gpt2.vocab), initializer_range=0.3, intermediate_size=16, **sizes
    )
    model = transformers.LlamaForCausalLM(config)
    total = targets = 0
    with torch.no_grad():
        for number, at, start, end in [span for row in range(4) for span in mixture.spans(row)]:
            if end - start > 1:
                ids = torch.tensor(sets[number][at][None, start:end]).long()
                total += model(ids, labels=ids).loss * (end - start - 1)
                targets += end - start - 1
        assert torch.allclose(model(**batch, use_cache=False).loss, total / targets, atol=1e-4)


def test_sets_of_different_tokenizers_get_a_warning(gpt2, bert, tmp_path):
    (tmp_path / "a.txt").write_text("red fox")
    for name, enc in {"a": gpt2, "b": bert}.items():
        shard(enc, tmp_path / "a.txt", tmp_path / name)
    with pytest.warns(UserWarning, match="sets 0 and 2 were made with different tokenizers"):
        Mixture([Shards(tmp_path / name) for name in "aab"], length=2)


@pytest.mark.parametrize(
    ("sets", "options", "error", "message"),
    [
        (SETS[0], {}, TypeError, r"a list of sets, such as \[shards\]"),
        ([], {}, TypeError, "a list of sets"),
        (["folder"], {}, TypeError, "open a folder with"),
        ([[1, 2]], {}, TypeError, "rows of ids"),
        ([SETS[0], [[]]], {"weights": [1, 1]}, ValueError, "set 1 has no tokens"),
        ([[]], {}, ValueError, "set 0 has no tokens"),
        ([[[1]]], {}, ValueError, "too few for one row"),
        (SETS, {"weights": [1, 2]}, ValueError, "2 weights for 3 sets"),
        (SETS, {"weights": [1, -1, 1]}, ValueError, "none negative"),
        (SETS, {"weights": [0, 0, 0]}, ValueError, "not all 0"),
        (SETS, {"weights": [1, 1, float("nan")]}, ValueError, "list of numbers"),
        (SETS, {"weight": [1, 1, 1]}, TypeError, "Did you mean 'weights'"),
        ([[{"input_ids": [1] * 4, "labels": 3}]], {}, ValueError, "one integer for each token"),
    ],
)
def test_bad_input_is_named(sets, options, error, message):
    with pytest.raises(error, match=message):
        Mixture(sets, length=4, **options)[0]
