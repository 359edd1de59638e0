"""The five replaceable functions of an encoder, and the checks on what they return."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from tokenloom._arrays.batch import Batch
from tokenloom._arrays.id_rows import IdRows
from tokenloom._arrays.texts import (
    TextColumns,
    Texts,
    annotate,
    annotate_pairs,
    as_words,
    list_of_pairs,
)
from tokenloom._arrays.tokens import Tokens
from tokenloom._errors import InputTypeError, surrounded
from tokenloom._old_paths import set_state
from tokenloom._pickling import stable
from tokenloom._rows.pad import Pad
from tokenloom._runtime.calls import Call
from tokenloom._runtime.runtime import Runtime
from tokenloom._runtime.vocabulary import Vocabulary


@stable
class Stages(NamedTuple):
    """An encoder's five replaceable functions, as `enc.stages`. Each runs once for a batch.

    `enc(x)` is `onehot(process(tokenize(annotate(x))))`, and text is `textprocess(decode(ids))`.

    - `annotate`: from the call's input to `Texts`, or to any input that the encoder takes.
    - `process`: from `Tokens` to a `Batch`, or to any mapping. The built-in one is `Pad()`.
    - `onehot`: from that mapping to the call's result. The built-in one changes nothing.
    - `decode`: from rows of ids to the text of each token.
    - `textprocess`: from those texts to a string for each row.

    >>> enc.stages.textprocess(enc.stages.decode([[2417, 4419]]))
    ['red fox']
    """

    # The types are those of the built-in stages, which a replacement usually wraps.
    annotate: Callable[[Any], Texts]
    process: Callable[[Tokens], Batch]
    onehot: Callable[[Any], Batch]
    decode: Callable[[Any], list[list[str]]]
    textprocess: Callable[[Any], list[str]]


@stable
def identity(batch: Any) -> Any:
    return batch


@dataclass(frozen=True, repr=False)
class _DecodingStage:
    _runtime: Runtime
    __setstate__ = set_state


@stable
class Decode(_DecodingStage):
    """The built-in `decode` stage: rows of ids to the text of each token."""

    def __call__(self, ids: Any) -> list[list[str]]:
        return self._runtime.decoding.decode(ids)

    def __repr__(self) -> str:
        return "decode"


@stable
class JoinText(_DecodingStage):
    """The built-in `textprocess` stage: the texts of each row's tokens to one string."""

    def __call__(self, rows: Any) -> list[str]:
        return self._runtime.decoding.textprocess(rows)

    def __repr__(self) -> str:
        return "join"


def built_in_stages(runtime: Runtime) -> Stages:
    return Stages(annotate, Pad(), identity, Decode(runtime), JoinText(runtime))


def moved_to(stages: Stages, old: Runtime, new: Runtime) -> Stages:
    """The same stages, with the built-in ones of one runtime exchanged for another's."""
    pairs = zip(stages, built_in_stages(old), built_in_stages(new), strict=True)
    return Stages._make(b if type(own) is type(a) and own == a else own for own, a, b in pairs)


def decode_as_built(stages: Stages, runtime: Runtime) -> bool:
    """Whether both decoding stages are this runtime's own, which the core runs as one."""
    decode, join = stages.decode, stages.textprocess
    return (
        type(decode) is Decode
        and type(join) is JoinText
        and decode._runtime is join._runtime is runtime
    )


def token_texts(
    stage: Callable[[Any], Any], rows: IdRows, vocab: Vocabulary, skip: bool
) -> list[list[str]]:
    """The checked result of a `decode` stage. A replaced one is given lists of ints."""
    if type(stage) is Decode:
        return stage._runtime.decoding.decode(rows, skip_special_tokens=skip)
    flat, bounds = rows.ids.tolist(), list(pairwise(rows.row_splits.tolist()))
    skipped = vocab.special_ids if skip else ()
    result = stage([[i for i in flat[start:end] if i not in skipped] for start, end in bounds])
    if not _has_rows(result, len(bounds)) or not all(map(_is_strings, result)):
        raise _wrong_kind("decode", f"a list of strings for each of the {len(bounds)} rows", result)
    return [list(texts) for texts in result]


def annotated(stage: Callable[[Any], Any], texts: Any, pairs: Any, call: Call) -> TextColumns:
    """The arguments of a call, after the `annotate` stage."""
    if stage is annotate:
        result = annotate(texts) if pairs is None else annotate_pairs(texts, pairs)
    else:
        result = _checked_texts(stage(texts if pairs is None else list_of_pairs(texts, pairs)))
    if call.is_split_into_words:
        return as_words(result)
    if result.word_splits is not None:
        raise InputTypeError(
            "expected a string for each segment, not a list; "
            "if those lists are words, pass is_split_into_words=True",
            row=0,
        )
    return result


def _checked_texts(result: Any) -> TextColumns:
    """A wrong first item is blamed on the stage. The core reports a later one as a bad row."""
    try:
        texts = annotate(result)
        first = texts.given_columns[0]
        if isinstance(first, list | tuple) and first and not isinstance(first[0], str):
            raise InputTypeError(f"expected a string, not {first[0]!r:.80}", row=0)
    except TypeError as error:
        raise surrounded(error, "the annotate stage must return Texts or strings: ") from None
    return texts


def checked_strings(result: Any, rows: int) -> list[str]:
    if not _has_rows(result, rows) or not _is_strings(result):
        raise _wrong_kind("textprocess", f"one string for each of the {rows} rows", result)
    return list(result)


def _is_list(value: Any) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str)


def _has_rows(value: Any, rows: int) -> bool:
    return _is_list(value) and len(value) == rows


def _is_strings(value: Any) -> bool:
    return _is_list(value) and all(isinstance(item, str) for item in value)


def _wrong_kind(stage: str, expected: str, result: Any) -> TypeError:
    return TypeError(f"the {stage} stage must return {expected}, not {result!r:.80}")
