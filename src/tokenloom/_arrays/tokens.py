"""Ragged tokens."""

import operator
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tokenloom import _core
from tokenloom._arrays.batch import aligned
from tokenloom._arrays.ragged import gather
from tokenloom._arrays.template import NO_RULES, RowRules
from tokenloom._pickling import stable

Ids: TypeAlias = NDArray[np.int32]
Splits: TypeAlias = NDArray[np.int64]
# Offsets, word ids, and for each token how its span changes if it is the first of a window.
Alignment: TypeAlias = tuple[Ids, Ids, NDArray[np.uint8] | None]


@stable
class Finish(NamedTuple):
    """What only finished rows have: those with the template and truncation applied."""

    type_ids: Ids
    sequence_ids: Ids | None
    source_rows: Splits | None
    labels: Ids | None = None


class Parts(NamedTuple):
    """The content of `Tokens`, for the rest of the package: see `parts_of` and `make_tokens`."""

    ids: Ids
    segment_splits: Splits
    sample_splits: Splits | None  # Groups segments into rows; None if each is a row.
    alignment: Alignment | None
    rules: RowRules
    finish: Finish | None  # None until the template and truncation have been applied.


class Tokens:
    """Rows of different lengths, laid end to end: row i is `ids[row_splits[i]:row_splits[i + 1]]`.

    `Tokens(ids, row_splits)` builds plain rows. Those from an encoder also carry its template.
    In a notebook they draw themselves.

    >>> tokens = enc.tokenize(["red fox", "owl"])
    >>> len(tokens), tokens[0].tolist()
    (2, [2417, 4419])
    >>> tokenloom.Tokens([5, 6, 7], [0, 2, 3]).to_list()
    [[5, 6], [7]]

    ids: the integers of all rows, in one flat sequence.
    row_splits: where each row starts in `ids`, and where the last ends.
    """

    __slots__ = ("_alignment", "_finish", "_ids", "_rules", "_sample_splits", "_segment_splits")

    _ids: Ids
    _segment_splits: Splits | None  # None for one short string, whose callers mostly read `ids`.
    _sample_splits: Splits | None
    _alignment: Alignment | None
    _rules: RowRules
    _finish: Finish | None

    def __init__(self, ids: ArrayLike = (), row_splits: ArrayLike = (0,)) -> None:
        flat = _integers(ids, np.int32, "ids")
        splits = _integers(row_splits, np.int64, "row_splits")
        if splits[:1].tolist() != [0] or splits[-1] != len(flat) or (np.diff(splits) < 0).any():
            raise ValueError(f"row_splits must rise from 0 to {len(flat)}, the number of ids")
        self._ids, self._segment_splits, self._rules = flat, splits, NO_RULES
        self._sample_splits = self._alignment = self._finish = None

    @property
    def ids(self) -> Ids:
        """Every row's ids, end to end, as int32.

        >>> enc.tokenize(["red fox", "owl"]).ids.tolist()
        [2417, 4419, 13547]
        """
        return self._ids

    @property
    def row_splits(self) -> Splits:
        """Where each row starts in `ids`, and where the last one ends.

        >>> enc.tokenize(["red fox", "owl"]).row_splits.tolist()
        [0, 2, 3]
        """
        groups = self._sample_splits
        return self._splits() if groups is None else self._splits()[groups]

    @property
    def lengths(self) -> Splits:
        """The number of tokens in each row.

        >>> enc.tokenize(["red fox", "owl"]).lengths.tolist()
        [2, 1]
        """
        return np.diff(self.row_splits)

    @property
    def offsets(self) -> Ids:
        """For each of `ids`, its start and end in its text, in code points. It needs `align=True`.

        The template's tokens have (0, 0).

        >>> enc.tokenize("red fox", align=True).offsets.tolist()
        [[0, 3], [4, 7]]
        """
        return aligned(self._alignment and self._alignment[0], "offsets")

    @property
    def labels(self) -> Ids:
        """For each of `ids`: the id where the assistant wrote it, and otherwise -100.

        Only `enc.tokenize_chat(..., labels=True)` gives them.

        >>> smol = tokenloom.load("HuggingFaceTB/SmolLM2-135M-Instruct")
        >>> chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
        >>> labels = smol.tokenize_chat(chat, labels=True).labels
        >>> smol.decode_text(labels[labels != -100])
        'Hello<|im_end|>'
        """
        if not self._finish or self._finish.labels is None:
            raise AttributeError("labels come only from enc.tokenize_chat(..., labels=True)")
        return self._finish.labels

    @property
    def word_ids(self) -> Ids:
        """For each of `ids`, the number of its word within its text. It needs `align=True`.

        The template's tokens have -1.

        >>> enc.tokenize("red tokenizers", align=True).word_ids.tolist()
        [0, 1, 1, 1]
        """
        return aligned(self._alignment and self._alignment[1], "word_ids")

    @property
    def sequence_ids(self) -> Ids:
        """For each of `ids`, which text of its sample it is from: 0 or 1 in a pair.

        The template's tokens have -1. Rows that have the template, or are truncated, need
        `align=True` for this.

        >>> enc.tokenize("red fox", "owl").sequence_ids.tolist()
        [0, 0, 1]
        """
        if self._finish:
            return aligned(self._finish.sequence_ids, "sequence_ids")
        groups = self._groups()
        numbers = np.arange(groups[-1]) - groups[:-1].repeat(np.diff(groups))
        return numbers.astype(np.int32).repeat(np.diff(self._splits()))

    @property
    def special_tokens_mask(self) -> NDArray[np.bool_]:
        """True on the template's tokens. It needs `align=True` wherever `sequence_ids` does.

        >>> enc.tokenize("owl", add_special_tokens=True, align=True).special_tokens_mask.tolist()
        [True, False, True]
        """
        return self.sequence_ids < 0

    @property
    def type_ids(self) -> Ids:
        """For each of `ids`, what the model takes as `token_type_ids`.

        >>> enc.tokenize("red fox", "owl", add_special_tokens=True).type_ids.tolist()
        [0, 0, 0, 0, 1, 1]
        """
        if self._finish:
            return self._finish.type_ids
        segments = self.sequence_ids
        counts = np.diff(self._groups()).repeat(self.lengths)
        type_ids = np.zeros_like(segments)
        for count in set(np.diff(self._groups()).tolist()) - {0}:
            for segment, _, type_id in self._rules.template.parts(count, special_tokens=False):
                type_ids[(counts == count) & (segments == segment)] = type_id
        return type_ids

    @property
    def source_rows(self) -> Splits:
        """The input sample that each row came from. With `overlap`, several share one.

        >>> enc.tokenize(["a b c", "d"], max_length=2, overlap=1).source_rows.tolist()
        [0, 0, 1]
        """
        rows = self._finish.source_rows if self._finish else None
        return np.arange(len(self)) if rows is None else rows

    def segment(self, index: int) -> "Tokens":
        """One text of each sample. A row that has no such segment is left empty.

        `index` is 0 for the first text of a pair, and 1 for the second. Rows that have the
        template, or are truncated, have no segments.

        >>> enc.tokenize("red fox", "owl").segment(1).to_list()
        [[13547]]
        """
        if self._finish:
            raise ValueError("finished rows have no segments; use their sequence_ids")
        groups = self._groups()
        if index < 0 or (len(self) and index >= np.diff(groups).max()):
            raise IndexError(f"no sample has a segment {index}; segments count from 0")
        firsts = np.minimum(groups[:-1] + index, groups[1:])
        ends = np.minimum(firsts + 1, groups[1:])
        return self._take(*gather(self._splits()[firsts], self._splits()[ends]), None)

    def to_list(self) -> list[list[int]]:
        """A list of Python integers for each row.

        >>> enc.tokenize(["red fox", "owl"]).to_list()
        [[2417, 4419], [13547]]
        """
        flat = self._ids.tolist()
        if self._segment_splits is None:
            return [flat]
        return [flat[start:end] for start, end in pairwise(self.row_splits.tolist())]

    def __len__(self) -> int:
        """The number of rows, not of tokens.

        >>> len(enc.tokenize("red fox"))
        1
        """
        splits = self._segment_splits if self._sample_splits is None else self._sample_splits
        return 1 if splits is None else len(splits) - 1

    def __iter__(self) -> Iterator[Ids]:
        """Each row's ids, as a view of `ids`.

        >>> [row.tolist() for row in enc.tokenize(["red fox", "owl"])]
        [[2417, 4419], [13547]]
        """
        return (self._ids[start:end] for start, end in pairwise(self.row_splits.tolist()))

    @overload
    def __getitem__(self, rows: int) -> Ids: ...
    @overload
    def __getitem__(self, rows: slice | list[int] | NDArray[Any]) -> "Tokens": ...
    def __getitem__(self, rows: Any) -> "Ids | Tokens":
        """One row's ids; or, for a slice, a list of rows or a mask, those rows as `Tokens`.

        >>> tokens = enc.tokenize(["red fox", "owl"])
        >>> tokens[-1].tolist(), tokens[tokens.lengths > 1].to_list()
        ([13547], [[2417, 4419]])
        """
        if type(rows) is not int and (isinstance(rows, slice | list) or np.ndim(rows)):
            return self._rows(_row_numbers(rows, len(self)))
        if isinstance(rows, str):
            raise TypeError(f"Tokens have attributes such as ids, not keys such as {rows!r:.60}")
        first = range(len(self))[operator.index(rows)]
        end = first + 1
        if self._sample_splits is not None:
            first, end = self._sample_splits[first], self._sample_splits[end]
        return self._ids[self._splits()[first] : self._splits()[end]]

    def __getitems__(self, rows: Iterable[int]) -> "Tokens":
        """What a `DataLoader` hands its `collate_fn`. Bare ids would lose segments and template.

        >>> enc.tokenize(["red fox", "owl"]).__getitems__([1, 0]).to_list()
        [[13547], [2417, 4419]]
        """
        return self[list(rows)]

    def __repr__(self) -> str:
        return f"<Tokens: {len(self._ids)} ids in {len(self)} rows>"

    def _repr_html_(self) -> str:
        from tokenloom._arrays.notebook import tokens_html

        labels = self._finish.labels if self._finish else None
        return tokens_html(self._ids, labels, self.row_splits, self._splits(), self._rules)

    def _splits(self) -> Splits:
        splits = self._segment_splits
        return np.array([0, len(self._ids)], np.int64) if splits is None else splits

    def _groups(self) -> Splits:
        return np.arange(len(self) + 1) if self._sample_splits is None else self._sample_splits

    def _rows(self, rows: Splits) -> "Tokens":
        """The time that it takes depends on the chosen rows, not on how many there are in all."""
        groups = self._sample_splits
        segments, sample_splits = (
            (rows, None) if groups is None else gather(groups[rows], groups[rows + 1])
        )
        cells, splits = gather(self._splits()[segments], self._splits()[segments + 1])
        taken = self._take(cells, splits, sample_splits)
        if self._finish:
            type_ids, sequence_ids, sources, labels = self._finish
            taken._finish = Finish(
                type_ids[cells],
                _at(sequence_ids, cells),
                rows if sources is None else sources[rows],
                _at(labels, cells),
            )
        return taken

    def _take(
        self, cells: Splits, segment_splits: Splits, sample_splits: Splits | None
    ) -> "Tokens":
        alignment = None
        if self._alignment:
            offsets, word_ids, openings = self._alignment
            alignment = offsets[cells], word_ids[cells], _at(openings, cells)
        return make_tokens(self._ids[cells], segment_splits, sample_splits, alignment, self._rules)


# The same getter in native code. In Python it would add a fifth to tokenizing a short string.
Tokens.ids = _core.read_only(vars(Tokens)["_ids"])  # type: ignore[method-assign]


def short_text_tokenizer(engine: _core.Engine, rules: RowRules) -> Callable[[str], Tokens | None]:
    """A native function from one short string to its `Tokens`. None asks for an ordinary call."""
    others = dict.fromkeys(set(Tokens.__slots__) - {"_ids"}) | {"_rules": rules}
    slots = vars(Tokens)
    fixed = [(slots[name], value) for name, value in others.items()]
    return engine.short_text_tokenizer(Tokens, slots["_ids"], fixed)


def rules_of(tokens: Tokens) -> RowRules:
    return tokens._rules


def parts_of(tokens: Tokens) -> Parts:
    head = tokens._ids, tokens._splits(), tokens._sample_splits
    return Parts(*head, tokens._alignment, tokens._rules, tokens._finish)


def make_tokens(
    ids: Ids,
    segment_splits: Splits,
    sample_splits: Splits | None,
    alignment: Alignment | None,
    rules: RowRules,
    finish: Finish | None = None,
) -> Tokens:
    """`Tokens` from arrays that the package made itself, and so need not check."""
    tokens = object.__new__(Tokens)
    tokens._ids = ids
    tokens._segment_splits = segment_splits
    tokens._sample_splits = sample_splits
    tokens._alignment = alignment
    tokens._rules = rules
    tokens._finish = finish
    return tokens


def with_labels(rows: Tokens, labels: Ids) -> Tokens:
    """Finished rows, with a label for each id."""
    parts = parts_of(rows)
    assert parts.finish
    return make_tokens(*parts._replace(finish=parts.finish._replace(labels=labels)))


def _row_numbers(rows: Any, count: int) -> Splits:
    if isinstance(rows, slice):
        return np.arange(*rows.indices(count), dtype=np.int64)
    given = np.asarray(rows)
    if given.dtype == bool and given.shape == (count,):
        return np.flatnonzero(given)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
        raise IndexError(f"choose rows by a flat list of numbers, or by a mask of {count} values")
    numbers = given.astype(np.int64)
    if (outside := numbers[(numbers < -count) | (numbers >= count)]).size:
        raise IndexError(f"there is no row {outside[0]} among {count:,} rows")
    return numbers % max(count, 1)


def _at(array: NDArray[Any] | None, cells: Splits) -> NDArray[Any] | None:
    return None if array is None else array[cells]


def _integers(values: ArrayLike, dtype: type[np.integer[Any]], name: str) -> NDArray[Any]:
    given = np.asarray(values)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
        raise TypeError(f"{name} must be a flat sequence of integers")
    converted = np.ascontiguousarray(given, dtype)
    if given.dtype != dtype and (converted != given).any():
        raise ValueError(f"{name} must fit in {np.dtype(dtype)}")
    return converted
