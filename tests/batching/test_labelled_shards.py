"""Chats with labels, in memory and in shards, through samplers, mixtures, windows and masking."""

import json

import numpy as np
import pytest
from support import HUB_MODELS, hub_name
from support.masking import chosen, restored

import tokenloom
from tokenloom.corpus import Shards, shard
from tokenloom.training import BucketSampler, MaskedLM, Mixture, PackedCollator, Packing, Windows

CHATS = [
    [{"role": "user", "content": f"Count {n}."}, {"role": "assistant", "content": "one " * n + "."}]
    for n in range(1, 9)
]


@pytest.fixture(scope="module")
def enc():
    """It has no mask token, and lends another to the role."""
    return tokenloom.load(hub_name(HUB_MODELS["smollm2"]), mask_token="<filename>")


@pytest.fixture(scope="module")
def tokens(enc):
    return enc.tokenize_chat(CHATS, labels=True)


@pytest.fixture(scope="module", params=["tokens", "megatron", "parquet", "packed"])
def rows(request, enc, tokens, tmp_path_factory):
    if request.param == "tokens":
        return tokens
    folder = tmp_path_factory.mktemp("chats")
    lines = (json.dumps({"messages": chat, "url": "a"}) + "\n" for chat in CHATS)
    (folder / "a.jsonl").write_text("".join(lines))
    options = {"parquet": {"format": "parquet", "keep": ["url"]}, "packed": {"pack": 128}}
    options = options.get(request.param, {})
    shard(enc, folder / "a.jsonl", folder / "out", chat=True, **options)
    return Shards(folder / "out", columns=["input_ids", "labels", *options.get("keep", [])])


def labelled(labels):
    labels = np.concatenate(labels, axis=None)
    return sorted(labels[labels != -100].tolist())


def test_a_mixture_and_windows_keep_every_label(enc, rows, tokens):
    (row,) = Mixture([rows], length=len(tokens.ids))
    assert labelled([row["labels"]]) == labelled([tokens.labels])
    assert (row["position_ids"] == 0).sum() == len(CHATS)
    assert labelled([each["labels"] for each in Windows(rows, max_length=9)]) == labelled(
        [tokens.labels]
    )

    batch = PackedCollator(enc)([row])
    assert all(np.array_equal(batch[name][0], values) for name, values in row.items())


@pytest.mark.parametrize("packs", [False, True])
@pytest.mark.filterwarnings("ignore:a llama model is not known")
def test_masking_chooses_only_what_the_assistant_wrote(enc, rows, tokens, packs):
    data = pytest.importorskip("torch.utils.data")
    rows = data.Subset(rows, range(len(rows)))
    rows = Packing(rows, max_length=128) if packs else rows
    masker = MaskedLM(enc, rate=1, max_length=32)
    sampler = BucketSampler(rows, batch_size=3)
    batches = list(data.DataLoader(rows, batch_sampler=sampler, collate_fn=masker))
    expected = [label for label in labelled([tokens.labels]) if label not in enc.vocab.special_ids]
    assert labelled([restored(batch)[chosen(batch)] for batch in batches]) == expected
    assert sum(batch.lengths.sum() for batch in batches) == len(tokens.ids)
