"""Turns rows of stored ids into finished rows: unpadded, within the limit, template intact."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.ragged import gather, splits_of
from tokenloom._arrays.template import FIXED, Part
from tokenloom._arrays.tokens import Finish, Tokens, make_tokens, parts_of
from tokenloom._errors import PLACE, InputError, Option
from tokenloom._rows.layout import Layout
from tokenloom.training._fields import read_fields
from tokenloom.training._masking.candidates import Flags, Indices
from tokenloom.training._masking.examples import Row, column

# One 2-D array holds these fields, each as one line with all the rows end to end.
_FIELDS = ("input_ids", "token_type_ids", "word_ids", "special_tokens_mask")
_IDS, _TYPES = 0, 1

_Lines = NDArray[np.int64]


class StoredRows:
    """With `adds_template`, a row that lacks the model's template is given it."""

    def __init__(self, layout: Layout, is_text: Flags, *, adds_template: bool) -> None:
        self._layout = layout
        self._is_text = is_text
        self._adds_template = adds_template
        parts = list(layout.rules.template.single)
        slot = next((at for at, part in enumerate(parts) if part[0] != FIXED), len(parts))
        self._opening, self._closing = _lines_of(parts[:slot]), _lines_of(parts[slot + 1 :])
        self._text_type = parts[slot][2] if slot < len(parts) else 0
        roles = layout.rules.settings.roles
        self._mask_id = roles["mask"].id if "mask" in roles else -1
        # Padding can be told by its id only if that id means nothing else.
        meanings = [name for name, role in roles.items() if role.id == layout.pad_id]
        self._pads_by_id = meanings == ["pad"] and not is_text[layout.pad_id]

    def of_rows(self, rows: list[Row]) -> Tokens:
        """Sequence ids are -1 where `special_tokens_mask` or `word_ids` rules a token out."""
        if "position_ids" in rows[0]:
            raise ValueError("MaskedLM cannot keep position_ids; mask rows before packing them")
        columns = {key: column(rows, key) for key in (*_FIELDS, "attention_mask") if key in rows[0]}
        fields = read_fields(columns, self._layout.rules.settings)
        flat, splits = fields.per_token, splits_of(fields.lengths)
        ids = flat["input_ids"]
        self._check_ids(ids, splits, has_labels="labels" in rows[0])
        real = flat["attention_mask"] != 0 if "attention_mask" in flat else self._real(ids, splits)
        cells = np.flatnonzero(real)
        unpadded = {name: values[cells] for name, values in flat.items()}
        return self._finished(unpadded, cells.searchsorted(splits), None)

    def of_finished(self, tokens: Tokens) -> Tokens:
        flat = {"input_ids": tokens.ids, "token_type_ids": tokens.type_ids}
        if parts_of(tokens).alignment:
            flat["word_ids"] = tokens.word_ids
        return self._finished(flat, tokens.row_splits, tokens.source_rows)

    def _real(self, ids: Indices, splits: Indices) -> Flags:
        """All but the pad ids at either end of a row."""
        is_other = ids != self._layout.pad_id
        if not self._pads_by_id or is_other.all():
            return np.ones(len(ids), bool)
        others, lengths = splits_of(is_other), np.diff(splits)
        has_begun: Flags = others[1:] > others[splits[:-1]].repeat(lengths)
        return has_begun & (others[:-1] < others[splits[1:]].repeat(lengths))

    def _finished(
        self, flat: dict[str, NDArray[Any]], splits: Indices, source_rows: Indices | None
    ) -> Tokens:
        layout = self._layout
        if layout.overlap is not None:
            raise ValueError("overlap makes windows of texts; cut stored ids into rows yourself")
        lines = np.zeros((len(_FIELDS), splits[-1]), np.int64)
        for line, name in enumerate(_FIELDS):
            lines[line] = flat.get(name, self._text_type if line == _TYPES else 0)
        is_too_long = layout.truncation and np.diff(splits).max(initial=0) > layout.max_length
        if is_too_long or self._adds_template:
            lines, splits = self._fitted(lines, splits)
        ids, type_ids, word_ids, special = lines.astype(np.int32)
        sequence_ids = np.where((special != 0) | (word_ids < 0), -1, type_ids)
        alignment = (np.zeros((len(ids), 2), np.int32), word_ids, None)
        finish = Finish(type_ids, sequence_ids, source_rows)
        return make_tokens(ids, splits, None, alignment, layout.rules, finish)

    def _fitted(self, lines: _Lines, splits: Indices) -> tuple[_Lines, Indices]:
        """Adds the template and truncates rows that, unlike the core's, may hold some of it.

        Each row is rebuilt from three ranges: leading special tokens, text, and trailing ones.
        """
        layout, opening, closing = self._layout, self._opening[_IDS], self._closing[_IDS]
        pool = np.concatenate([lines, self._opening, self._closing], axis=1)
        ids, starts, ends = pool[_IDS], splits[:-1], splits[1:]
        text_starts = starts + len(opening) * _holds(ids, opening, starts, starts, ends)
        closes = _holds(ids, closing, ends - len(closing), text_starts, ends)
        text_ends = ends - len(closing) * closes
        ranges = np.array([(starts, text_starts), (text_starts, text_ends), (text_ends, ends)])
        if self._adds_template:
            middle = splits[-1] + len(opening)
            ranges[0].T[text_starts == starts] = splits[-1], middle
            ranges[2].T[text_ends == ends] = middle, middle + len(closing)

        sizes = ranges[:, 1] - ranges[:, 0]
        if layout.truncation:
            excess = np.maximum(sizes.sum(axis=0) - layout.max_length, 0)
            if (excess > sizes[1]).any():
                raise InputError(
                    Option("max_length", layout.max_length),
                    f" cannot hold the template's {len(opening) + len(closing)} tokens; raise it",
                )
            if layout.truncate_left:
                ranges[1, 0] += excess
            else:
                ranges[1, 1] -= excess
        cells, range_splits = gather(ranges[:, 0].T.ravel(), ranges[:, 1].T.ravel())
        return pool.take(cells, axis=1), range_splits[:: len(ranges)].copy()

    def _check_ids(self, ids: Indices, splits: Indices, *, has_labels: bool) -> None:
        def row_of(cell: Any) -> int:
            return int(splits.searchsorted(cell, "right")) - 1

        if len(outside := np.flatnonzero((ids < 0) | (ids >= len(self._is_text)))):
            raise InputError(
                f"the id {ids[outside[0]]} is outside the vocabulary of "
                f"{len(self._is_text)} tokens; use the encoder that made the ids",
                row=row_of(outside[0]),
            )
        if has_labels and len(masks := np.flatnonzero(ids == self._mask_id)):
            raise InputError(
                PLACE,
                " has labels and mask tokens, so it is masked already; "
                "pad such rows with Collator instead",
                row=row_of(masks[0]),
            )


def _lines_of(fixed: list[Part]) -> _Lines:
    tokens = [(token_id, type_id, -1, 1) for _, token_id, type_id in fixed]
    return np.array(tokens, np.int64).reshape(-1, len(_FIELDS)).T


def _holds(ids: Indices, edge: Indices, places: Indices, starts: Indices, ends: Indices) -> Flags:
    """Whether each row has the ids of `edge` at its place, within its start and end."""
    found = ids.take(places[:, None] + np.arange(len(edge)), mode="clip")
    holds: Flags = (places >= starts) & (places + len(edge) <= ends) & (found == edge).all(axis=1)
    return holds
