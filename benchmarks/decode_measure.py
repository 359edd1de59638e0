"""One measurement for decode.py, in a process of its own. The job's `task` names a function."""

import gc
import json
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from harness import processes
from harness.libraries import LIBRARIES, REFERENCE

Job = dict[str, Any]
ARRAY_WIDTH = 128


def _lists(rows: Any) -> list[list[int]]:
    return rows.tolist() if isinstance(rows, np.ndarray) else rows


def _gigatoken_rows(rows: Any) -> Any:
    return rows.astype(np.uint32) if isinstance(rows, np.ndarray) else rows


# Each library's call from rows to list[str], where that is not decode_batch on lists.
CALLS: dict[str, Callable[[Any, Any], list[str]]] = {
    "tokenloom": lambda t, rows: t.decode_text(rows),
    "tokenizers-1.0.0": lambda t, rows: [t.decode(row, False) for row in _lists(rows)],
    "gigatoken": lambda t, rows: [
        t.decode(row).decode(errors="replace") for row in _gigatoken_rows(rows)
    ],
    "nanotoken": lambda t, rows: t.decode_batch(rows),
    REFERENCE: lambda t, rows: t.decode_batch(_lists(rows), skip_special_tokens=False),
}


def decode(job: Job) -> dict[str, Any]:
    """One pass over the rows. An earlier call on one id keeps set-up, a cost of loading, out."""
    tokenizer = _load(job)
    call = CALLS.get(job["library"], lambda t, rows: t.decode_batch(_lists(rows)))
    expected = json.loads(Path(job["expected"]).read_bytes())
    rows = np.array(expected["rows"], np.int64) if job["form"] == "array" else expected["rows"]
    call(tokenizer, [[1000]])
    gc.collect()
    start = perf_counter()
    texts = call(tokenizer, rows)
    seconds = perf_counter() - start
    wrong = sum(text != right for text, right in zip(texts, expected["texts"], strict=True))
    return {"cost": seconds / sum(map(len, rows)), "rows": len(rows), "wrong": wrong}


def store_expected(job: Job) -> dict[str, Any]:
    """Peers disagree on whether to print special tokens, so the rows have none."""
    tokenizer = _load(job)
    added = tokenizer.get_added_tokens_decoder()
    special = {token_id for token_id, token in added.items() if token.special}
    documents = json.loads(Path(job["texts"]).read_bytes())
    rows = [
        [token_id for token_id in encoding.ids if token_id not in special]
        for encoding in tokenizer.encode_batch_fast(documents, add_special_tokens=False)
    ]
    if job["form"] == "array":
        ids = np.fromiter(chain.from_iterable(rows), np.int64)
        rows = ids[: len(ids) - len(ids) % ARRAY_WIDTH].reshape(-1, ARRAY_WIDTH).tolist()
    partial = Path(job["expected"]).with_suffix(".partial")
    partial.write_text(json.dumps({"rows": rows, "texts": CALLS[REFERENCE](tokenizer, rows)}))
    partial.replace(job["expected"])
    return {}


def _load(job: Job) -> Any:
    kind = LIBRARIES[job["library"]]
    return kind(job["tokenizer"], threads=job["threads"], template=False).tokenizer


if __name__ == "__main__":
    given = processes.job()
    processes.report(**globals()[given["task"]](given))
