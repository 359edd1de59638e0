"""Length buckets and token budgets."""

import itertools
import pickle
from functools import partial

import numpy as np
import pytest

from tokenloom.corpus import Shards, shard
from tokenloom.training import BucketSampler, Collator, PackedCollator, Packing, TokenBudgetSampler

LENGTHS = np.random.default_rng(0).integers(0, 90, 501)
both = pytest.mark.parametrize(
    "make",
    [partial(BucketSampler, batch_size=16), partial(TokenBudgetSampler, max_tokens=400)],
    ids=["buckets", "budget"],
)


def width(lengths, round_to):
    return -(-max(lengths) // round_to) * round_to


def flat(batches):
    return [row for batch in batches for row in batch]


@both
@pytest.mark.parametrize("ranks", [1, 3, 8])
@pytest.mark.parametrize("shuffle", [True, False])
def test_each_row_comes_once_and_ranks_take_equal_steps(make, ranks, shuffle):
    samplers = [make(LENGTHS, rank=r, world_size=ranks, shuffle=shuffle) for r in range(ranks)]
    for epoch in range(2):
        for sampler in samplers:
            sampler.set_epoch(epoch)
        shares = [list(sampler) for sampler in samplers]
        assert {len(share) for share in shares} == {len(samplers[0])}
        assert all(flat(shares))
        assert sorted(flat(flat(shares))) == list(range(len(LENGTHS)))


@both
def test_drop_last_leaves_out_fewer_batches_than_ranks(make):
    shares = [list(make(LENGTHS, rank=r, world_size=8, drop_last=True)) for r in range(8)]
    assert {len(share) for share in shares} == {len(make(LENGTHS)) // 8}
    assert len(set(flat(flat(shares)))) == len(flat(flat(shares)))


@both
def test_order_depends_on_seed_and_epoch_alone(make):
    sampler = make(LENGTHS, seed=1)
    first = list(sampler)
    assert first == list(sampler) == list(pickle.loads(pickle.dumps(sampler)))
    assert first == list(make(LENGTHS.tolist(), seed=1)) != list(make(LENGTHS, seed=2))
    sampler.set_epoch(1)
    assert set(map(frozenset, sampler)) != set(map(frozenset, first))


@both
def test_unshuffled_the_widest_batch_comes_first(make):
    assert LENGTHS[next(iter(make(LENGTHS, shuffle=False)))].max() >= 80


@both
@pytest.mark.parametrize("round_to", [1, 8])
def test_reported_waste_is_that_of_the_padded_batches(make, round_to, bert):
    rows = [[7] * length for length in LENGTHS]
    sampler, collate = make(rows, round_to=round_to), Collator(bert, round_to=round_to)
    masks = [collate([rows[row] for row in batch])["attention_mask"] for batch in sampler]
    assert sampler.padding_waste == pytest.approx(1 - np.concatenate(masks, axis=None).mean())


@pytest.mark.parametrize("round_to", [1, 8, 80])
def test_the_budget_is_counted_after_rounding(round_to):
    batches = list(TokenBudgetSampler(LENGTHS, max_tokens=400, max_rows=30, round_to=round_to))
    assert 300 < max(len(rows) * width(LENGTHS[rows], round_to) for rows in batches) <= 400
    assert max(map(len, batches)) <= 30


def test_bucket_widths_are_the_best_multiples():
    def cells(widths):
        return np.array(widths)[np.searchsorted(widths, LENGTHS)].sum()

    sampler = BucketSampler(LENGTHS, batch_size=16, buckets=4, round_to=8)
    choices = [[*inner, 96] for inner in itertools.combinations(range(0, 96, 8), 3)]
    assert sampler.bucket_widths in choices
    assert cells(sampler.bucket_widths) == min(map(cells, choices))
    for rows in sampler:
        assert len(set(np.searchsorted(sampler.bucket_widths, LENGTHS[rows]))) == 1


def test_many_distinct_lengths_get_even_buckets():
    widths = BucketSampler(np.arange(1, 4001), batch_size=8, buckets=4).bucket_widths
    assert widths == pytest.approx([1000, 2000, 3000, 4000], abs=8)
    assert widths[-1] == 4000


def test_a_budget_wastes_little_on_real_sentences(polarity):
    assert TokenBudgetSampler(polarity, max_tokens=4096).padding_waste < 0.05


@both
def test_no_rows_give_no_steps(make):
    sampler = make([], world_size=2)
    assert (list(sampler), len(sampler), sampler.padding_waste) == ([], 0, 0)


@pytest.mark.parametrize("kind", ["megatron", "parquet"])
def test_shards_serve_samplers_and_packing_in_a_data_loader(kind, gpt2, tmp_path):
    torch = pytest.importorskip("torch")
    texts = [" ".join(["word"] * (n % 9) + [str(n)]) for n in range(40)]
    (tmp_path / "in.txt").write_text("\n".join(texts))
    shard(gpt2, tmp_path / "in.txt", tmp_path / "out", format=kind, progress=False)
    shards, collate = Shards(tmp_path / "out"), Collator(gpt2, return_tensors="pt")
    for sampler in BucketSampler(shards, batch_size=4), TokenBudgetSampler(shards, max_tokens=32):
        loader = torch.utils.data.DataLoader(shards, batch_sampler=sampler, collate_fn=collate)
        assert sorted(flat(map(gpt2.decode_text, loader))) == sorted(texts)

    packing = Packing(shards, max_length=32)
    loader = torch.utils.data.DataLoader(packing, batch_size=2, collate_fn=PackedCollator(gpt2))
    ids = np.concatenate([batch["input_ids"][0] for batch in loader])
    assert sorted(ids) == sorted(gpt2.tokenize(texts).ids)


@pytest.mark.parametrize(
    ("rows", "options", "error", "message"),
    [
        (["a text"], {}, TypeError, "row 0: .* enc.tokenize"),
        ([3, 2.5], {}, TypeError, "row 1"),
        ([3, -1], {}, ValueError, "row 1: a length cannot be -1"),
        ([3, 60], {"round_to": 80}, ValueError, "row 1: .* width of 80, past max_tokens=64"),
        ([3], {"round": 8}, TypeError, "Did you mean 'round_to'"),
        ([3], {"rank": 2, "world_size": 2}, ValueError, "rank must be below"),
        ([3], {"world_size": 2}, ValueError, "too few for 2 ranks"),
        ([3, 3], {"world_size": 2, "drop_last": True}, ValueError, "no step"),
        ([60] * 3, {"world_size": 2}, ValueError, "equal numbers of steps"),
    ],
)
def test_bad_input_is_named(rows, options, error, message):
    with pytest.raises(error, match=message):
        TokenBudgetSampler(rows, max_tokens=64, **options)


@both
def test_torchs_views_of_a_dataset_have_their_rows_lengths(make, bert):
    data = pytest.importorskip("torch.utils.data")

    class Doubled(data.Subset):
        def __getitem__(self, index):
            return {"input_ids": [*super().__getitem__(index)] * 2}

        __getitems__ = None

    tokens = bert.tokenize(["a " * length for length in LENGTHS[:60]])
    part, rest = data.random_split(tokens, [40, 20])
    views = [
        part,
        data.Subset(part, [5, 0, -1]),
        part + rest,
        data.Subset(tokens.to_list(), [3, 1]),
    ]
    for view in views:
        assert list(make(view)) == list(make([len(view[at]) for at in range(len(view))]))
    assert list(make(Doubled(tokens, range(60)))) == list(make(2 * tokens.lengths))
    assert list(make(data.Subset(tokens, []))) == []

    loader = data.DataLoader(part, batch_sampler=make(part), collate_fn=Collator(bert))
    assert sum(batch.lengths.sum() for batch in loader) == tokens.lengths[part.indices].sum()


def test_a_packed_row_is_as_long_as_its_sequences_together():
    packing = Packing([[7] * length for length in LENGTHS], max_length=100)
    sizes = [sum(map(len, packing[at])) for at in range(len(packing))]
    budget = partial(TokenBudgetSampler, max_tokens=400)
    assert list(budget(packing)) == list(budget(sizes))


@both
def test_accelerate_passes_the_epoch_on_with_several_processes(make):
    data = pytest.importorskip("torch.utils.data")
    prepare = pytest.importorskip("accelerate.data_loader").prepare_data_loader
    expected = make(LENGTHS)
    for rank in range(2):
        loader = data.DataLoader(range(len(LENGTHS)), batch_sampler=make(LENGTHS), collate_fn=list)
        loader = prepare(loader, num_processes=2, process_index=rank, even_batches=False)
        for epoch in (0, 3):
            loader.set_epoch(epoch)
            expected.set_epoch(epoch)
            assert list(loader) == list(expected)[rank::2]
