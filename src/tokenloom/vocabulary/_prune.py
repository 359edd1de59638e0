"""`prune`: keeps the part of a vocabulary that a corpus needs."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from tokenloom._encoder.text_encoder import TextEncoder, runtime_of
from tokenloom._errors import InputError, Option
from tokenloom._options import count
from tokenloom._progress import progress_bar
from tokenloom._runtime.compiled import Compiled
from tokenloom._spec.byte_level import ALPHABET
from tokenloom._spec.models import BPE, Model, Unigram, WordLevel
from tokenloom._spec.pieces import Pieces, Strings
from tokenloom._spec.spec import Spec
from tokenloom.vocabulary._corpus import NO_WORDS, Batch, CorpusOptions, open_corpus, refuse_unknown
from tokenloom.vocabulary._counting import spells_bytes
from tokenloom.vocabulary._rebuilding import BYTE_TOKENS, encoder_like, renumbered, reserved_tokens
from tokenloom.vocabulary._splitting import TokenSplitter
from tokenloom.vocabulary._units import affixes_of, forms_of


def prune(
    enc: TextEncoder,
    texts: Any = None,
    *,
    vocab_size: int | None = None,
    **options: Unpack[CorpusOptions],
) -> TextEncoder:
    """An encoder with fewer tokens than `enc`. They keep their order, and so get new ids.

    Added tokens, bytes and the texts' characters always stay. Then come the tokens that the texts
    use the most, each with those that BPE makes it from, and then the model's commonest.

    - `texts`: a list, a column or an iterator of strings.
    - `vocab_size`: the number of ids. By default, just what it takes to split the texts as before.
    - `files`, `skip_bad_rows`, `input_format`, `column`, `encoding`, `delimiter`, `quotes`,
      `progress`: as in `train`.

    >>> from tokenloom.vocabulary import prune
    >>> small = prune(enc, ["red fox"])
    >>> len(small.vocab), small.decode_tokens(small.tokenize("red fox"))
    (19, [['red', ' fox']])
    """
    refuse_unknown(prune, options, CorpusOptions)
    spec = runtime_of(enc).compiled.spec
    size = None if vocab_size is None else count("vocab_size", vocab_size)
    splitter, tokens = TokenSplitter(spec.model), spec.pieces()
    uses = _count_tokens(enc, texts, options)

    @cache
    def with_ancestors(token_id: int) -> frozenset[int]:
        token = tokens[token_id]
        is_merged = isinstance(spec.model, BPE) and token in splitter.ids
        ancestors = splitter.ancestors(token) if token and is_merged else ()
        return frozenset([token_id, *(splitter.ids[each] for each in ancestors)])

    used = np.flatnonzero(uses).tolist()
    kept = _required(spec, splitter, [tokens[each] or "" for each in used])
    if size is None:
        kept = kept.union(*map(with_ancestors, used))
    else:
        ranked = [i for i in _ranked(spec, uses, with_ancestors) if tokens[i] is not None]
        _fill(kept, size, map(with_ancestors, ranked))
    new_ids = {old: new for new, old in enumerate(sorted(kept))}
    model = _with_only(spec.model, new_ids, splitter)
    return encoder_like(enc, Compiled.of_spec(renumbered(spec, model, new_ids)))


def _count_tokens(enc: TextEncoder, texts: Any, options: CorpusOptions) -> NDArray[np.int64]:
    uses = np.zeros(len(enc.vocab), np.int64)

    def add(batch: Batch) -> None:
        ids = enc.tokenize(batch.texts_for(enc.stages.annotate)).ids
        np.add(uses, np.bincount(ids, minlength=len(uses)), out=uses)

    with progress_bar(options.get("progress")) as progress:
        open_corpus(texts, options).each_batch(add, 1, progress)
    if not uses.any():
        raise InputError(NO_WORDS)
    return uses


def _required(spec: Spec, splitter: TokenSplitter, used: list[str]) -> set[int]:
    """With these, the texts hold nothing unknown that they did not hold before."""
    falls_back = getattr(spec.model, "byte_fallback", False)
    chars = set(ALPHABET if spells_bytes(spec) else "")
    if not (falls_back and isinstance(spec.model, BPE)):
        chars.update(*used)
    units = [form for char in chars for form in forms_of(char, *affixes_of(spec.model))]
    units = [] if isinstance(spec.model, WordLevel) else units
    pieces = [*units, *(BYTE_TOKENS if falls_back else ())]
    return {*reserved_tokens(spec), *(splitter.ids[p] for p in pieces if p in splitter.ids)}


def _ranked(
    spec: Spec, uses: NDArray[np.int64], with_ancestors: Callable[[int], frozenset[int]]
) -> list[int]:
    """By how often a token forms, even if only on the way to another; then by score or id."""
    formed = [0] * len(uses)
    for token_id in np.flatnonzero(uses).tolist():
        for each in with_ancestors(token_id):
            formed[each] += uses.item(token_id)
    scores = np.zeros(len(uses))
    if isinstance(spec.model, Unigram):
        scores[: len(spec.model.scores)] = spec.model.scores
    return list(np.lexsort((-scores, -np.array(formed))).tolist())


def _fill(kept: set[int], size: int, groups: Iterable[frozenset[int]]) -> None:
    """Adds each group that fits whole."""
    if len(kept) > size:
        raise InputError(
            Option("vocab_size", size),
            f" is too small: the added tokens, bytes and characters take {len(kept):,} ids",
        )
    for group in groups:
        if len(kept) + len(group - kept) <= size:
            kept |= group
        if len(kept) == size:
            return


def _with_only(model: Model, new_ids: dict[int, int], splitter: TokenSplitter) -> Model:
    old = model.pieces
    ids = np.array([new_ids.get(each, -1) for each in old.ids.tolist()], np.int32)
    pieces = Pieces(old.texts.ranges.at(ids >= 0).packed(), ids[ids >= 0])
    if isinstance(model, Unigram):
        unk_id = None if model.unk_id is None else new_ids[model.unk_id]
        return replace(model, pieces=pieces, scores=model.scores[ids >= 0], unk_id=unk_id)
    if isinstance(model, BPE):
        kept = set(pieces.texts.tolist())
        pairs = [p for p in splitter.merges if kept.issuperset((*p, splitter.joined(*p)))]
        parts = Strings.of(part for pair in pairs for part in pair)
        return replace(model, pieces=pieces, merges=pieces.places_of(parts.ranges).reshape(-1, 2))
    return replace(model, pieces=pieces)  # type: ignore[arg-type]
