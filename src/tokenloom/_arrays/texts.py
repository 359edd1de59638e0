"""A batch of text in the form that the core reads, from whatever holds it."""

from collections.abc import Iterable, Mapping
from itertools import chain, pairwise
from typing import Any, Never, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.arrow import ArrowColumn, read_arrow
from tokenloom._arrays.device_columns import is_on_device, row_count, to_arrow
from tokenloom._arrays.ragged import splits_of
from tokenloom._old_paths import set_state
from tokenloom._pickling import stable

Column: TypeAlias = list[Any] | tuple[Any, ...] | ArrowColumn
Splits: TypeAlias = NDArray[np.int64] | None

_NESTED = (list, tuple, np.ndarray)


class Texts:
    """Samples of one or more segments: what the `annotate` stage gives. `len` counts the samples.

    >>> texts = enc.stages.annotate([["When?", "At dawn."], ["Where?"]])
    >>> len(texts), texts.to_list()
    (2, [['When?', 'At dawn.'], ['Where?']])
    """

    __slots__ = ()

    def __init__(self, *_: Never) -> None:
        raise TypeError("make Texts with enc.stages.annotate; an encoder also takes plain lists")

    def __len__(self) -> int:
        texts = annotate(self)
        splits = texts.word_splits if texts.sample_splits is None else texts.sample_splits
        return row_count(texts.given_columns[0]) if splits is None else len(splits) - 1

    def __repr__(self) -> str:
        return f"<Texts: {len(self)} samples>"

    def to_list(self) -> list[Any]:
        """The samples as Python objects, in a form that `annotate` reads back."""
        texts = annotate(self)
        columns = [strings_of(column) for column in texts.columns]
        items = columns[0] if len(columns) == 1 else _zipped(*columns)
        for splits in (texts.word_splits, texts.sample_splits):
            if splits is not None:
                items = [items[start:end] for start, end in pairwise(splits.tolist())]
        return items


@stable
class TextColumns(Texts):
    """Every `Texts` is one of these, whose fields are for the package alone.

    Without splits, a sample takes one string from each column. With them there is one column:
    `word_splits` groups its strings into segments, and `sample_splits` segments into samples.
    """

    __slots__ = ("columns", "sample_splits", "word_splits")
    __setstate__ = set_state

    def __init__(
        self, columns: tuple[Column, ...], sample_splits: Splits = None, word_splits: Splits = None
    ) -> None:
        self.columns = columns
        self.sample_splits = sample_splits
        self.word_splits = word_splits

    @property
    def given_columns(self) -> tuple[Any, ...]:
        """The columns, with those on a GPU left there."""
        return self.columns


HostTexts = TextColumns  # Its name in the pickles of release 0.1.


class _DeviceColumns(TextColumns):
    """Some of its columns are on a GPU. They are copied to the host only if `columns` is read."""

    __slots__ = ("given_columns",)
    given_columns: tuple[Any, ...]

    def __init__(self, *given: Any) -> None:
        self.given_columns = given
        self.sample_splits = self.word_splits = None

    def __getattr__(self, name: str) -> Any:
        if name != "columns":
            raise AttributeError(name)
        self.columns = tuple(map(as_column, self.given_columns))
        return self.columns


@stable
def annotate(source: Any) -> TextColumns:
    """A string is one sentence, a list a batch, a list of lists a batch of segmented samples."""
    if type(source) is list and source and type(source[0]) is str:
        return TextColumns((source,))
    if isinstance(source, TextColumns):
        return source
    if is_on_device(source):
        return _DeviceColumns(source)
    column = as_column(source)
    if not _is_nested(column):
        return TextColumns((column,))
    segments, sample_splits = _flatten(column)
    if not _is_nested(segments):
        return TextColumns((segments,), sample_splits)
    words, word_splits = _flatten(segments)
    return TextColumns((words,), sample_splits, word_splits)


def annotate_pairs(firsts: Any, seconds: Any) -> TextColumns:
    """The same as `annotate` of the list of pairs, without making that list."""
    if is_on_device(firsts) or is_on_device(seconds):
        return _DeviceColumns(*(c if is_on_device(c) else as_column(c) for c in (firsts, seconds)))
    columns = as_column(firsts), as_column(seconds)
    if any(map(_is_nested, columns)):
        return annotate(list_of_pairs(*columns))
    return TextColumns(columns)


def list_of_pairs(firsts: Any, seconds: Any) -> list[tuple[Any, Any]]:
    return _zipped(strings_of(as_column(firsts)), strings_of(as_column(seconds)))


def _zipped(left: list[Any], right: list[Any]) -> list[tuple[Any, Any]]:
    if len(left) != len(right):
        raise ValueError(
            f"there are {len(left)} texts but {len(right)} pairs; pass one pair for each text"
        )
    return list(zip(left, right, strict=True))


def as_words(texts: TextColumns) -> TextColumns:
    """Read the innermost lists as the words of one segment."""
    if texts.word_splits is not None:
        return texts
    if texts.sample_splits is not None:
        return TextColumns(texts.columns, None, texts.sample_splits)
    columns = [strings_of(column) for column in texts.columns]
    if not any(columns):
        return texts
    words, word_splits = _flatten(columns)
    return TextColumns((words,), np.array([0, len(columns)]), word_splits)


def as_column(source: Any) -> Column:
    if is_on_device(source):
        return read_arrow(to_arrow(source))
    if isinstance(source, list | tuple | ArrowColumn):
        return source
    if isinstance(source, str):
        return [source]
    if isinstance(source, np.ndarray):
        return list(np.atleast_1d(source).tolist())
    if type(source).__module__.startswith("datasets."):
        source = _from_datasets(source)
    holds_objects = str(getattr(source, "dtype", "")) == "object"  # Arrow would have to copy them.
    is_arrow = hasattr(source, "__arrow_c_stream__") or hasattr(source, "__arrow_c_array__")
    if is_arrow and not holds_objects:
        return read_arrow(source)
    if isinstance(source, Mapping | bytes | bytearray) or not _is_iterable(source):
        found = "None" if source is None else type(source).__name__
        raise TypeError(f"expected a string, or a sequence or column of strings, not {found}")
    return list(source)


def strings_of(column: Column) -> list[Any]:
    return list(column.column.to_pylist() if isinstance(column, ArrowColumn) else column)


def _is_iterable(source: Any) -> bool:
    return isinstance(source, Iterable) or hasattr(source, "__getitem__")


def _is_nested(column: Column) -> bool:
    if isinstance(column, ArrowColumn) or not column:
        return False
    return isinstance(column[0], _NESTED)


def _flatten(groups: Any) -> tuple[list[Any], NDArray[np.int64]]:
    """Anything that is not a list counts as a list of one, to be checked as a string later."""
    lists = [group if isinstance(group, _NESTED) else (group,) for group in groups]
    return list(chain.from_iterable(lists)), splits_of(map(len, lists))


def _from_datasets(column: Any) -> Any:
    """The Arrow data behind a column of a `datasets.Dataset`, unless a transform changes it."""
    dataset: Any = getattr(column, "source", None)
    if type(dataset).__name__ != "Dataset" or dataset.format["type"] == "custom":
        return column
    return dataset.with_format("arrow")[column.column_name]
