"""The fast form of `decode` and `batch_decode`."""

import sys
from typing import Any

import numpy as np

from tokenloom._arrays.id_rows import IdRows, flatten_int_lists
from tokenloom._spec.models import BPE
from tokenloom.compat.transformers._engine import Engine

_FEWEST_IDS = 48  # For fewer, checking that the backend is unchanged takes longer than it saves.


def read_rows(ids: Any) -> IdRows | None:
    """None unless these are plainly integers, and enough of them."""
    if type(ids) is list and ids:
        is_single = type(ids[0]) is int
        if is_single and len(ids) < _FEWEST_IDS:
            return None
        flat = flatten_int_lists([ids] if is_single else ids, None)
        return IdRows(*flat, is_single) if flat and len(flat[0]) >= _FEWEST_IDS else None

    torch = sys.modules.get("torch")
    if torch and type(ids) is torch.Tensor and ids.dtype in (torch.int64, torch.int32):
        ids = ids.numpy(force=True) if ids.numel() >= _FEWEST_IDS else None
    if type(ids) is not np.ndarray or ids.dtype.kind not in "iu":
        return None
    if ids.ndim not in (1, 2) or ids.size < _FEWEST_IDS:
        return None
    splits = np.arange(0, ids.size + 1, ids.shape[-1], dtype=np.int64)
    return IdRows(np.ascontiguousarray(ids, np.int64).reshape(-1), splits, ids.ndim == 1)


def decode(
    tokenizer: Any, engine: Engine | None, rows: IdRows, skip: bool, clean_up: bool | None
) -> list[str] | None:
    """None leaves the call to the original, which skips unknown ids and refuses negative ones.

    So does a backend whose `decode` has been replaced, as CLIP's has.
    """
    if engine is None or type(skip) is not bool or "decode" in vars(tokenizer._tokenizer):
        return None
    decoding, batch = engine.runtime.decoding, rows._replace(is_single=False)
    try:
        texts = list(decoding.text(batch, skip_special_tokens=skip))
    except ValueError:
        return None
    for row in decoding.rows_unlike_reference(batch, texts, skip_special_tokens=skip):
        ids = rows.ids[rows.row_splits[row] : rows.row_splits[row + 1]].tolist()
        texts[row] = tokenizer._tokenizer.decode(ids, skip_special_tokens=skip)

    if not (tokenizer.clean_up_tokenization_spaces if clean_up is None else clean_up):
        return texts
    if isinstance(engine.spec.model, BPE) and not (
        tokenizer.clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output
    ):
        tokenizer._decode([], clean_up_tokenization_spaces=True)  # Logs that it is ignored.
        return texts
    return list(map(tokenizer.clean_up_tokenization, texts))
