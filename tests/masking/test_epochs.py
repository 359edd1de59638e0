import copy
import pickle

import numpy as np
import pytest
from support.masking import MIXED, chosen, encoder

from tokenloom.training import MaskedLM

TEXTS = [first + second for first in MIXED for second in MIXED]


def new_masker(seed=3, **options):
    return MaskedLM(encoder("bert-chinese"), whole_word=True, seed=seed, **options)


def rows_of(batches):
    return [
        (ids[mask == 1].tolist(), labels[mask == 1].tolist())
        for batch in batches
        for ids, labels, mask in zip(
            batch["input_ids"], batch["labels"], batch["attention_mask"], strict=True
        )
    ]


def expected(epoch, seed=3):
    masker = new_masker(seed)
    masker.set_epoch(epoch)
    return rows_of([masker(TEXTS)])


def test_a_mask_does_not_depend_on_the_batch_or_its_padding():
    masker = new_masker(round_to=16, padding_side="left")
    assert rows_of(masker([text]) for text in TEXTS[::-1])[::-1] == expected(0)


def test_seeds_epochs_and_examples_all_change_the_mask():
    draws = [expected(0), expected(1), expected(0, seed=4), expected(1, seed=2)]
    assert all(len({str(row) for row in rows}) == 4 for rows in zip(*draws, strict=True))
    rows = np.full((100, 60), 2000)
    rows[:, -1] += np.arange(100)
    assert len(np.unique(chosen(MaskedLM(encoder("bert"))(rows)), axis=0)) == 100


def test_a_seed_gives_the_same_mask_in_every_version():
    batch = MaskedLM(encoder("bert"), seed=1)([list(range(2000, 2040))])
    assert np.flatnonzero(chosen(batch)).tolist() == [2, 5, 11, 16, 23, 30]


@pytest.mark.parametrize(("method", "workers"), [("fork", 2), ("spawn", 1)])
def test_set_epoch_reaches_persistent_workers(method, workers):
    data = pytest.importorskip("torch.utils.data")
    masker = new_masker(return_tensors="pt")
    loader = data.DataLoader(
        TEXTS,
        batch_size=5,
        collate_fn=masker,
        num_workers=workers,
        persistent_workers=True,
        multiprocessing_context=method,
    )
    for epoch in (0, 1, 0):
        masker.set_epoch(epoch)
        assert rows_of(loader) == expected(epoch)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_starts_at_the_same_epoch_and_goes_its_own_way(duplicate):
    masker = new_masker()
    masker.set_epoch(2)
    other = duplicate(masker)
    masker.set_epoch(5)
    assert rows_of([other(TEXTS)]) == expected(2)
