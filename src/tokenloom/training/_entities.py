"""Entities' spans to token labels, and logits back to entities."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from tokenloom._arrays.batch import Batch
from tokenloom._arrays.id_rows import IGNORED_LABEL
from tokenloom._arrays.tokens import Tokens
from tokenloom._errors import InputError, InputTypeError
from tokenloom._options import count, suggesting_options
from tokenloom.training._tagged_words import Word, tagged_words
from tokenloom.training._tags import OUTSIDE, Tags, TagsOption
from tokenloom.training._views import AlignedRows, flat_logits, shaped_like

_Span = tuple[int, int, str]


class Entity(NamedTuple):
    """A span with its label, from `best_entities`. `entity_labels` takes these too.

    - `text`, `start`, `end`: `text` is `sample[start:end]`, joined by spaces if the sample is a
      list of words.
    - `label`: without a prefix, so `"PER"` and not `"B-PER"`.
    - `score`: the mean probability of its words' tags.

    >>> from tokenloom.training import Entity
    >>> entity = Entity("Oslo", 10, 14, "LOC", 0.9)
    >>> "Mara left Oslo"[entity.start : entity.end]
    'Oslo'
    """

    text: str
    start: int
    end: int
    label: str
    score: float


@suggesting_options
def entity_labels(
    rows: Batch | Tokens,
    entities: Sequence[Iterable[Any]],
    texts: Sequence[str] | Sequence[Sequence[str]],
    *,
    tags: TagsOption,
    by_token: bool = False,
    segment: int = 0,
) -> tuple[Any, list[tuple[int, int]]]:
    """Tag the first token of each word by the entity that it is in. Others get -100.

    Returns the labels (2-D for a `Batch`, a list of rows for `Tokens`) and the entities that they
    do not spell exactly, as (sample, entity): truncation cut them, or they start or end in a word.

    - `rows`: encoded from `texts` with `align=True`. They may be windows.
    - `entities`: for each sample, (start, end, label) in code points, or mappings with those keys.
      If the sample is a list of words, start and end count words.
    - `tags`: their names in order, or a model's `config.label2id` or `config.id2label`.
    - `by_token`: tag every token, for languages such as Korean, whose entities end inside words.
    - `segment`: the text of a pair that the entities belong to.

    >>> from tokenloom.training import entity_labels
    >>> texts, tags = ["Mara left Oslo"], ["O", "B-LOC", "I-LOC"]
    >>> batch = enc(texts, align=True)
    >>> labels, inexact = entity_labels(batch, [[(10, 14, "LOC")]], texts, tags=tags)
    >>> labels.tolist(), inexact
    ([[-100, 0, 0, 1, -100]], [])
    """
    view, known = AlignedRows(rows), Tags(tags)
    by_sample, outside = view.per_sample(entities, "entities"), known.number(OUTSIDE)
    labels = np.full(len(view.ids), IGNORED_LABEL, np.int64)
    inexact: list[tuple[int, int]] = []
    segment = count("segment", segment, least=0)
    for source, text, words in tagged_words(view, texts, segment, by_token=by_token):
        spans = _checked_spans(by_sample[source], text, source)
        numbers = [outside] * len(words)
        starts, ends = [word.start for word in words], [word.end for word in words]
        for start, end, label in sorted(spans):
            first, past = bisect_right(ends, start), bisect_left(starts, end)
            first += first < past and numbers[first] != outside  # Two entities share that word.
            numbers[first:past] = known.spelled(label, past - first, source)
        for word, number in zip(words, numbers, strict=True):
            labels[list(word.cells)] = number
        spelled = {_span(words, *entity) for entity in known.entities(numbers)}
        inexact += [(source, at) for at, span in enumerate(spans) if span not in spelled]
    return shaped_like(rows, view, labels), inexact


@suggesting_options
def best_entities(
    rows: Batch | Tokens,
    logits: Any,
    texts: Sequence[str] | Sequence[Sequence[str]],
    *,
    tags: TagsOption,
    by_token: bool = False,
    segment: int = 0,
) -> dict[int, list[Entity]]:
    """The entities of each sample, in order, by source row.

    A word gets the best tag of its first token, in the window where that has the most context.

    - `logits`: one row for each window; for `Tokens`, without padding.
    - `rows`, `texts`, `tags`, `by_token`, `segment`: as in `entity_labels`.

    >>> import numpy as np
    >>> from tokenloom.training import best_entities
    >>> texts, tags = ["Mara left Oslo"], ["O", "B-LOC", "I-LOC"]
    >>> logits = 9 * np.eye(3)[[[0, 0, 0, 1, 0]]]
    >>> found = best_entities(enc(texts, align=True), logits, texts, tags=tags)
    >>> [(entity.text, entity.label) for entity in found[0]]
    [('Oslo', 'LOC')]
    """
    view, known = AlignedRows(rows), Tags(tags)
    if max(known.numbers.values()) >= len(known.numbers):
        raise ValueError(f"the tags must be numbered from 0, without gaps; got {tags!r:.300}")
    scores = flat_logits(logits, view, "logits", classes=len(known.numbers))
    segment = count("segment", segment, least=0)
    found: dict[int, list[Entity]] = {}
    for source, text, words in tagged_words(view, texts, segment, by_token=by_token):
        chosen = scores[[max(word.cells, key=word.cells.__getitem__) for word in words]]
        if np.isnan(chosen).any():
            raise InputError("its logits hold NaN", row=source)
        chances = 1 / np.exp(chosen - chosen.max(axis=1, keepdims=True)).sum(axis=1)
        found[source] = []
        for first, past, label in known.entities(chosen.argmax(axis=1).tolist()):
            start, end, _ = _span(words, first, past, label)
            part = text[start:end] if isinstance(text, str) else " ".join(text[start:end])
            found[source].append(Entity(part, start, end, label, float(chances[first:past].mean())))
    return found


def _span(words: list[Word], first: int, past: int, label: str) -> _Span:
    return words[first].start, words[past - 1].end, label


def _checked_spans(entities: Any, text: Any, row: int) -> list[_Span]:
    if not isinstance(entities, Iterable) or isinstance(entities, str | Mapping):
        raise InputTypeError(f"expected a list of entities, not {entities!r:.60}", row=row)
    spans = [_checked_span(entity, text, row) for entity in entities]
    for one, other in pairwise(sorted(set(spans))):
        if other[0] < one[1]:
            raise InputError(
                f"the entities {one} and {other} overlap, which tags cannot express; keep one",
                row=row,
            )
    if len(set(spans)) < len(spans):
        raise InputError("it has the same entity twice; keep one", row=row)
    return spans


def _checked_span(entity: Any, text: Any, row: int) -> _Span:
    """Without the white space at its ends, which annotation tools often let in."""
    parts = entity._asdict() if isinstance(entity, Entity) else entity
    if isinstance(parts, Mapping):
        parts = [parts.get(key) for key in ("start", "end", "label")]
    match parts:
        case (Integral() as first, Integral() as past, str(label)):
            start, end = int(first), int(past)
        case _:
            raise InputTypeError(
                "an entity is (start, end, label), with the label as a string, or a mapping with "
                f"those keys; got {entity!r:.60}",
                row=row,
            )
    if not 0 <= start < end <= len(text):
        unit = "code points" if isinstance(text, str) else "words"
        raise InputError(f"({start}, {end}) is no span of its {len(text)} {unit}", row=row)
    if isinstance(text, str) and (part := text[start:end]).strip():
        start, end = end - len(part.lstrip()), start + len(part.rstrip())
    return start, end, label
