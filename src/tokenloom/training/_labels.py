"""Labels for next-token prediction and for token classification."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.batch import Batch
from tokenloom._arrays.id_rows import IGNORED_LABEL
from tokenloom._arrays.tensors import like, on_host
from tokenloom._arrays.tokens import Tokens
from tokenloom._errors import InputError, InputTypeError
from tokenloom._options import count, suggesting_options
from tokenloom.training._tags import Tags, TagsOption
from tokenloom.training._views import AlignedRows, shaped_like


def causal_labels(batch: Mapping[str, Any]) -> Any:
    """The ids of a padded `batch`, with -100 on padding, as labels for next-token prediction.

    They are not shifted: transformers' models do that. Padding is found by the mask, so a real end
    token keeps its label even if it also pads. The result is the same kind of tensor as the ids.

    >>> from tokenloom.training import causal_labels
    >>> causal_labels(enc(["red fox", "owl"])).tolist()
    [[101, 2417, 4419, 102], [101, 13547, 102, -100]]
    """
    if not isinstance(batch, Mapping) or not {"input_ids", "attention_mask"} <= batch.keys():
        raise TypeError("causal_labels takes a padded batch with input_ids and an attention_mask")
    ids, mask = on_host(batch["input_ids"]), on_host(batch["attention_mask"])
    return like(batch["input_ids"], causal_targets(ids.astype(np.int64), mask != 0))


def causal_targets(labels: NDArray[Any], real: NDArray[np.bool_]) -> NDArray[Any]:
    """The token after left padding is ignored too, since padding would have to predict it."""
    kept = real.copy()
    kept[..., 1:] &= real[..., :-1]
    return np.where(kept, labels, IGNORED_LABEL)


@suggesting_options
def token_labels(
    rows: Batch | Tokens,
    word_labels: Sequence[Sequence[int]] | Sequence[Sequence[str]],
    *,
    tags: TagsOption | None = None,
    subwords: Literal["ignore", "repeat"] | Mapping[int, int] | Mapping[str, str] = "ignore",
    segment: int = 0,
) -> tuple[Any, list[tuple[int, int]]]:
    """Put each word's label on its first token, and -100 on the template and padding.

    Returns the labels (2-D for a `Batch`, a list of rows for `Tokens`) and the words that have no
    token, as (sample, word): the normalizer removed them, or truncation did.

    - `rows`: encoded with `align=True`, and usually `is_split_into_words=True`.
    - `word_labels`: for each sample, a label for each word.
    - `tags`: for labels that are strings, such as `"B-PER"`: all of them in order, or a model's
      `config.label2id` or `config.id2label`.
    - `subwords`: what a word's later tokens get. `"ignore"` gives -100, `"repeat"` the same label,
      and a mapping another, such as I-PER for B-PER. A label that the mapping lacks is repeated.
    - `segment`: the text of a pair that the labels belong to.

    >>> from tokenloom.training import token_labels
    >>> batch = enc([["tokenizers", "run"]], is_split_into_words=True, align=True)
    >>> labels, missing = token_labels(batch, [[1, 3]])
    >>> labels.tolist(), missing
    ([[-100, 1, -100, -100, 3, -100]], [])
    """
    if not isinstance(subwords, Mapping) and subwords not in ("ignore", "repeat"):
        raise ValueError(f"subwords must be 'ignore', 'repeat' or a mapping; got {subwords!r:.80}")
    view, segment = AlignedRows(rows), count("segment", segment, least=0)
    known = None if tags is None else Tags(tags)
    later = subwords if isinstance(subwords, str) else _numbered_mapping(subwords, known)
    by_sample = view.per_sample(word_labels, "word_labels")
    sample_cells: dict[int, list[NDArray[np.int64]]] = {source: [] for source in by_sample}
    for source, row in view:
        sample_cells[source].append(row.start + np.flatnonzero(view.sequence_ids[row] == segment))

    labels = np.full(len(view.ids), IGNORED_LABEL, np.int64)
    missing: list[tuple[int, int]] = []
    for source, windows in sample_cells.items():
        cells = np.concatenate(windows)
        words = view.word_ids[cells]
        given = _checked_labels(_numbered(by_sample[source], known, source), words, source)
        labels[cells] = _later_labels(given, later)[words]
        firsts = _first_tokens(view, windows)
        labels[firsts] = given[view.word_ids[firsts]]
        absent = np.flatnonzero(np.bincount(words, minlength=len(given)) == 0)
        missing += [(source, word) for word in absent.tolist()]
    return shaped_like(rows, view, labels), missing


def _numbered(labels: Any, tags: Tags | None, row: int | None) -> Any:
    if tags is None or isinstance(labels, str) or not isinstance(labels, Iterable):
        return labels
    return [tags.number(label, row) if isinstance(label, str) else label for label in labels]


def _numbered_mapping(subwords: Mapping[Any, Any], tags: Tags | None) -> dict[int, int]:
    pairs = [_numbered(pair, tags, None) for pair in subwords.items()]
    if any(isinstance(label, str) for pair in pairs for label in pair):
        raise TypeError("subwords names tags by strings; pass tags= too")
    return dict(pairs)


def _checked_labels(labels: Any, words: NDArray[Any], row: int) -> NDArray[np.int64]:
    given = on_host(labels)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "biu"):
        raise InputTypeError(
            f"expected an integer label for each word, not {labels!r:.60}; for strings, pass tags=",
            row=row,
        )
    if words.max(initial=-1) >= len(given):
        raise InputError(
            f"it has {len(given)} labels but at least {words.max() + 1} words; give a "
            "label for each, and encode lists of words with is_split_into_words=True",
            row=row,
        )
    return given.astype(np.int64)


def _later_labels(labels: NDArray[np.int64], subwords: str | Mapping[int, int]) -> NDArray[Any]:
    if isinstance(subwords, Mapping):
        return np.array([subwords.get(label, label) for label in labels.tolist()], np.int64)
    return labels if subwords == "repeat" else np.full_like(labels, IGNORED_LABEL)


def _first_tokens(view: AlignedRows, windows: list[NDArray[np.int64]]) -> NDArray[Any]:
    """The cells that begin a word. A window that opens inside a word does not begin it."""
    firsts = [cells.compress(np.diff(view.word_ids[cells], prepend=-1)) for cells in windows]
    if len(windows) == 1:
        return firsts[0]
    every = np.concatenate(firsts)
    # A token's end and id identify it in every window; its start can move when it opens one.
    every = every[np.argsort(view.offsets[every, 1], kind="stable")]
    words, earliest = np.unique(view.word_ids[every], return_index=True)
    true_first = every[earliest][np.searchsorted(words, view.word_ids[every])]
    same_end = view.offsets[every, 1] == view.offsets[true_first, 1]
    return every.compress(same_end & (view.ids[every] == view.ids[true_first]))
