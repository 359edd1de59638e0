"""Reading masked batches back, and small Chinese texts."""

import functools
import json
from itertools import accumulate, pairwise

import numpy as np

import tokenloom
from support import HUB_MODELS, data, hub_name, tokenizer_json

SENTENCE = "我们明天去图书馆看书"
MIXED = [
    "他买了一件T恤，花了3.5元。",
    "新款iPhone15的“性能”很好——OK吗？",
    "我们用tokenization和unbelievably复杂的模型处理自然语言。",
    "臺灣的圖書館裡有許多關於歷史的書籍。",
    "𠮷田先生在2024年12月25日到达北京大学。",
    "请访问 www.example.com 了解 COVID-19 疫苗的最新消息",
    "咖啡馆 café 的价格上涨了15%，顾客😀依然很多",
]


@functools.cache
def encoder(model):
    """Models that have no mask token lend another to the role."""
    if model in HUB_MODELS:
        enc = tokenloom.load(hub_name(HUB_MODELS[model]))
        if "mask" in enc.vocab.special_tokens:
            return enc
    path = tokenizer_json(model)
    vocab = tokenloom.load(path).vocab
    return tokenloom.load(path, mask_token=vocab.id_to_token(max(vocab.special_ids)))


def gold(script):
    lines = data(f"tasks/zh-gold-{script}.jsonl").read_text(encoding="utf-8").split("\n")
    return [json.loads(line) for line in lines if line]


def restored(batch):
    labels = np.asarray(batch["labels"])
    return np.where(labels == -100, batch["input_ids"], labels)


def chosen(batch):
    return np.asarray(batch["labels"]) != -100


def units(masker, examples, epochs=200):
    """Each row's runs of columns that are always chosen together. Give a rate near a half."""
    draws = []
    for epoch in range(epochs):
        masker.set_epoch(epoch)
        draws.append(chosen(masker(examples)))
    rows = []
    for row in np.stack(draws, axis=2):
        groups = {}
        for column, history in enumerate(row):
            if history.any():
                groups.setdefault(history.tobytes(), []).append(column)
        rows.append(list(groups.values()))
    return rows


def word_spans(words):
    return list(pairwise([0, *accumulate(map(len, words))]))


def partly_masked(spans, offsets, is_chosen):
    """The spans of text that have both chosen and other tokens."""
    starts, ends = np.asarray(offsets).T
    touched = (is_chosen[(starts < end) & (ends > start)] for start, end in spans)
    return [span for span, flags in zip(spans, touched, strict=True) if len(set(flags)) > 1]
