"""Best-fit plans, and the rows made from them."""

import numpy as np
import pytest

from tokenloom.training import PackedCollator, Packing


def plain_best_fit(sizes, capacity):
    """The tokens in each bin."""
    bins = []
    for size in sorted(sizes, reverse=True):
        fitting = [used for used in bins if used + size <= capacity]
        if fitting:
            bins[bins.index(max(fitting))] += size
        else:
            bins.append(size)
    return sorted(bins)


@pytest.mark.parametrize("seed", range(30))
def test_it_is_best_fit_and_splits_only_overlong_rows(seed):
    random = np.random.default_rng(seed)
    capacity = int(random.integers(1, 70))
    lengths = random.integers(0, random.integers(2, 100), 150)
    packing = Packing(lengths, max_length=capacity, seed=seed)
    bins = [packing.spans(index) for index in range(len(packing))]
    pieces = [
        (row, start, min(start + capacity, length))
        for row, length in enumerate(lengths)
        for start in range(0, length, capacity)
    ]
    assert sorted(span for spans in bins for span in spans) == pieces
    used = sorted(sum(end - start for _, start, end in spans) for spans in bins)
    assert used == plain_best_fit([end - start for _, start, end in pieces], capacity)
    assert packing.fill == pytest.approx(sum(used) / len(used) / capacity)


def test_it_fills_rows_of_real_sentences(polarity):
    assert Packing(polarity, max_length=512).fill >= 0.99


def test_the_seed_decides_which_equal_rows_meet():
    first, again, other = (Packing([2] * 40, max_length=8, seed=n).spans(0) for n in (0, 0, 1))
    assert first == again != other


def test_every_per_token_field_is_split_with_its_row():
    rows = [{"input_ids": [1, 2, 3, 4], "labels": [5, 6, 7, 8]}, {"input_ids": [9], "labels": [0]}]
    first, second = Packing(rows, max_length=3)
    assert first == [{"input_ids": [1, 2, 3], "labels": [5, 6, 7]}]
    assert sorted(second, key=str) == [{"input_ids": [4], "labels": [8]}, rows[1]]


def test_columns_are_read_by_position():
    pandas, arrow = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    rows = [[1, 2, 3], [4, 5]]
    for column in pandas.Series(rows, index=[1, 0]), arrow.array(rows), iter(rows):
        assert list(Packing(column, max_length=4)) == [[[1, 2, 3]], [[4, 5]]]


def test_rows_are_laid_out_as_transformers_flattens_them(gpt2):
    transformers = pytest.importorskip("transformers")
    rows = [{"input_ids": [5, 6, 7, 8]}, {"input_ids": [9, 10, 11]}]
    flatten = transformers.DataCollatorWithFlattening(return_flash_attn_kwargs=True)
    theirs, ours = flatten(rows), PackedCollator(gpt2, return_tensors="pt")(rows)
    assert ours["labels"].tolist() == [[-100, 6, 7, 8, -100, 10, 11]]
    assert ours.keys() == {*theirs, "use_cache"}
    for name, value in theirs.items():
        np.testing.assert_array_equal(np.asarray(ours[name]), np.asarray(value), name, strict=True)


def test_padding_is_pieces_without_labels_whose_positions_stay_in_range(gpt2):
    batch = PackedCollator(gpt2, round_to=8)([[5, 6], [], [7]])
    assert batch["position_ids"].tolist() == [[0, 1, 0, 0, 1, 0, 1, 0]]
    assert batch["cu_seq_lens_q"].tolist() == [0, 2, 3, 5, 7, 8]
    assert batch["labels"].tolist() == [[-100, 6] + [-100] * 6]
    assert batch.lengths.tolist() == [3]


def test_padded_rows_lose_their_padding(bert):
    batch = PackedCollator(bert, causal=False)(bert(["a", "a b"]))
    assert batch["input_ids"].tolist() == [[101, 1037, 102, 101, 1037, 1038, 102]]
    assert "labels" not in batch


def test_nothing_to_pack(gpt2):
    assert list(Packing([0, 0], max_length=4)) == []
    assert PackedCollator(gpt2, round_to=8)([])["input_ids"].shape == (1, 0)


def test_bad_input_is_named(bert):
    with pytest.raises(TypeError, match="spans"):
        Packing([3], max_length=4)[0]
    with pytest.raises(TypeError, match="unpadded rows"):
        Packing(bert(["a"]), max_length=4)
    with pytest.raises(ValueError, match="labels has one value a row"):
        PackedCollator(bert)([{"input_ids": [1, 2], "label": 1}])
