"""One measurement for masking.py, in a process of its own. Every library returns torch tensors."""

import gc
import json
import warnings
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from harness import processes

ROWS, WIDTH = 32, 128
WARM_UP_BATCHES = 2  # They load dictionaries and the like, which is a cost of starting.

Job = dict[str, Any]
Collate = Callable[[list[str]], Any]


def with_tokenloom(job: Job) -> Collate:
    import tokenloom
    from tokenloom.training import MaskedLM

    enc = tokenloom.load(job["model"], threads=job["threads"])
    return MaskedLM(enc, whole_word=job["whole_word"], max_length=WIDTH, return_tensors="pt")


def with_transformers(job: Job) -> Collate:
    from transformers import AutoTokenizer, DataCollatorForLanguageModeling

    warnings.simplefilter("ignore")
    tokenizer = AutoTokenizer.from_pretrained(job["model"])
    collator = DataCollatorForLanguageModeling(tokenizer, whole_word_mask=job["whole_word"])

    def collate(texts: list[str]) -> Any:
        columns = tokenizer(
            texts,
            max_length=WIDTH,
            truncation=True,
            return_special_tokens_mask=True,
            return_offsets_mapping=job["whole_word"],
        )
        rows = zip(*columns.values(), strict=True)
        return collator([dict(zip(columns, row, strict=True)) for row in rows])

    return collate


def with_jieba(job: Job) -> Collate:
    """The collator cannot take jieba's words. This finds them and masks single tokens, which is
    less work than any pipeline that goes on to use them."""
    import jieba

    collate_tokens = with_transformers(job | {"whole_word": False})

    def collate(texts: list[str]) -> Any:
        for text in texts:
            jieba.lcut(text)
        return collate_tokens(texts)

    return collate


LIBRARIES = {
    "tokenloom": with_tokenloom,
    "transformers": with_transformers,
    "transformers with jieba": with_jieba,
}


def measure(job: Job) -> dict[str, Any]:
    collate = LIBRARIES[job["library"]](job)
    stored = json.loads(Path(job["texts"]).read_bytes())
    texts, expected = stored["texts"], np.array(stored.pop("rows")).reshape(-1, ROWS, WIDTH)
    gc.collect()
    gc.freeze()
    seconds, wrong = [], 0
    for number, rows in enumerate(expected):
        some = texts[number * ROWS : (number + 1) * ROWS]
        start = perf_counter()
        batch = collate(some)
        seconds.append(perf_counter() - start)
        ids, labels = batch["input_ids"].numpy(), batch["labels"].numpy()
        is_right = (np.where(labels == -100, ids, labels) == rows).all(axis=1)
        wrong += int((~is_right).sum()) if 0.1 < (labels != -100).mean() < 0.2 else ROWS
    return {"cost": float(np.mean(seconds[WARM_UP_BATCHES:])), "rows": len(texts), "wrong": wrong}


if __name__ == "__main__":
    processes.report(**measure(processes.job()))
