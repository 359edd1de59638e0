"""The five replaceable functions of an encoder, and the checks on what they return."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from tokenloom._arrays.id_rows import IdRows
from tokenloom._arrays.texts import Texts, annotate, given_columns
from tokenloom._errors import InputTypeError, explained
from tokenloom._rows.pad import Pad

if TYPE_CHECKING:
    from tokenloom._runtime.runtime import Runtime


class Stages(NamedTuple):
    """`enc(x)` is `onehot(process(tokenize(annotate(x))))`; text is `textprocess(decode(ids))`."""

    annotate: Callable[[Any], Any]
    process: Callable[[Any], Any]
    onehot: Callable[[Any], Any]
    decode: Callable[[Any], Any]
    textprocess: Callable[[Any], Any]


def identity(batch: Any) -> Any:
    return batch


@dataclass(frozen=True)
class Decode:
    """The built-in `decode` stage: ids to rows of pieces."""

    _runtime: "Runtime"

    def __call__(self, ids: Any) -> list[list[str]]:
        return self._runtime.decoding.decode(ids)

    def __repr__(self) -> str:
        return "decode"


@dataclass(frozen=True)
class JoinText:
    """The built-in `textprocess` stage: rows of pieces to strings."""

    _runtime: "Runtime"

    def __call__(self, rows: Any) -> list[str]:
        return self._runtime.decoding.textprocess(rows)

    def __repr__(self) -> str:
        return "join"


def built_in_stages(runtime: "Runtime") -> Stages:
    return Stages(annotate, Pad(), identity, Decode(runtime), JoinText(runtime))


def moved_to(stages: Stages, old: "Runtime", new: "Runtime") -> Stages:
    """The same stages, with the built-in ones of one runtime exchanged for another's."""
    pairs = zip(stages, built_in_stages(old), built_in_stages(new), strict=True)
    return Stages(*(b if type(stage) is type(a) and stage == a else stage for stage, a, b in pairs))


def id_lists(rows: IdRows, skipped: Container[int]) -> list[list[int]]:
    """What a replaced `decode` stage is given, whatever form the ids came in."""
    flat, spans = rows.ids.tolist(), pairwise(rows.row_splits.tolist())
    return [[i for i in flat[start:end] if i not in skipped] for start, end in spans]


def checked_texts(result: Any) -> Texts:
    """The first item tells what kind the stage returns. A later bad one is a bad row."""
    try:
        texts = annotate(result)
        first = given_columns(texts)[0]
        if isinstance(first, list | tuple) and first and not isinstance(first[0], str):
            raise InputTypeError(f"expected a string, not {first[0]!r:.80}", row=0)
    except TypeError as error:
        raise explained(error).between(
            "the annotate stage must return Texts or strings: "
        ) from None
    return texts


def checked_pieces(result: Any, rows: int) -> list[list[str]]:
    if not _has_rows(result, rows) or not all(map(_is_strings, result)):
        raise _wrong_kind("decode", f"a list of strings for each of the {rows} rows", result)
    return [list(pieces) for pieces in result]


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
