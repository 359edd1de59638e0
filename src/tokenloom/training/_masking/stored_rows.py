"""Turns rows of stored ids into finished rows: unpadded, within the limit, template intact."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.id_rows import IGNORED_LABEL
from tokenloom._arrays.ragged import gather, splits_of
from tokenloom._arrays.template import FIXED, Part
from tokenloom._arrays.tensors import on_host
from tokenloom._arrays.tokens import Finish, Tokens, make_tokens, parts_of
from tokenloom._errors import PLACE, InputError, Option
from tokenloom._rows.layout import Layout
from tokenloom.training._fields import read_fields
from tokenloom.training._masking.candidates import Flags, Indices, changes
from tokenloom.training._masking.examples import PAIR_LABELS, Row, column
from tokenloom.training._windows import window_counts, window_numbers

# One 2-D array holds these fields, each as one line with all the rows end to end.
_FIELDS = ("input_ids", "token_type_ids", "word_ids", "special_tokens_mask")
_IDS, _TYPES = 0, 1

_Lines = NDArray[np.int64]


class StoredRows:
    """With `adds_template`, a row that lacks the model's template is given it.

    If the layout has an overlap, a long row becomes windows, unless it is a pair.
    """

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
        """Sequence ids are -1 where `special_tokens_mask`, `word_ids` or `labels` bar a token."""
        columns = {key: column(rows, key) for key in (*_FIELDS, "attention_mask") if key in rows[0]}
        fields = read_fields(columns, self._layout.rules.settings)
        flat, splits = fields.per_token, splits_of(fields.lengths)
        ids = flat["input_ids"]
        self._check_ids(ids, splits, has_labels="labels" in rows[0])
        if "labels" in rows[0]:
            unlabelled = list(map(_unlabelled, rows, np.split(ids, splits[1:-1])))
            special = flat.get("special_tokens_mask", 0)
            flat["special_tokens_mask"] = np.concatenate(unlabelled) | special
        real = flat["attention_mask"] != 0 if "attention_mask" in flat else self._real(ids, splits)
        cells = np.flatnonzero(real)
        unpadded = {name: values[cells] for name, values in flat.items()}
        are_pairs = any(name in rows[0] for name in PAIR_LABELS)
        return self._finished(unpadded, cells.searchsorted(splits), are_pairs=are_pairs)

    def of_finished(self, tokens: Tokens) -> Tokens:
        flat: dict[str, NDArray[Any]] = {"input_ids": tokens.ids, "token_type_ids": tokens.type_ids}
        if parts_of(tokens).alignment:
            flat["word_ids"] = tokens.word_ids
        if (labels := getattr(tokens, "labels", None)) is not None:
            flat["special_tokens_mask"] = labels == IGNORED_LABEL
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
        self,
        flat: dict[str, NDArray[Any]],
        splits: Indices,
        source_rows: Indices | None = None,
        *,
        are_pairs: bool = False,
    ) -> Tokens:
        layout = self._layout
        lines = np.zeros((len(_FIELDS), splits[-1]), np.int64)
        for line, name in enumerate(_FIELDS):
            lines[line] = flat.get(name, self._text_type if line == _TYPES else 0)
        is_too_long = layout.truncation and np.diff(splits).max(initial=0) > layout.max_length
        if is_too_long or self._adds_template:
            lines, splits, rows = self._fitted(lines, splits, are_pairs)
            source_rows = rows if source_rows is None else source_rows[rows]
        ids, type_ids, word_ids, special = lines.astype(np.int32)
        sequence_ids = np.where((special != 0) | (word_ids < 0), -1, type_ids)
        alignment = (np.zeros((len(ids), 2), np.int32), word_ids, None)
        finish = Finish(type_ids, sequence_ids, source_rows)
        return make_tokens(ids, splits, None, alignment, layout.rules, finish)

    def _fitted(
        self, lines: _Lines, splits: Indices, are_pairs: bool
    ) -> tuple[_Lines, Indices, Indices]:
        """Adds the template and shortens rows that, unlike the core's, may hold some of it.

        Each row is rebuilt from three ranges: leading special tokens, text, and trailing ones.
        The last result is the old row that each new one came from.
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

        rows = np.arange(len(starts))
        if layout.truncation:
            type_changes = splits_of(changes(pool[_TYPES]))
            has_two_types = type_changes[text_ends] > type_changes.take(
                text_starts + 1, mode="clip"
            )
            ranges, rows = self._shortened(ranges, has_two_types | are_pairs)
        cells, range_splits = gather(ranges[:, 0].T.ravel(), ranges[:, 1].T.ravel())
        return pool.take(cells, axis=1), range_splits[:: len(ranges)].copy(), rows

    def _shortened(self, ranges: Indices, is_pair: Flags) -> tuple[Indices, Indices]:
        """The ranges of each window, and its row. A truncated row is its first window."""
        layout, overlap = self._layout, self._layout.overlap
        opening, text, closing = ranges[:, 1] - ranges[:, 0]
        room = layout.max_length - opening - closing
        is_long = text > room
        if (room < np.minimum(text, overlap is not None)).any():
            raise InputError(
                Option("max_length", layout.max_length),
                f" leaves no room beside the template's {(opening + closing).max()} tokens; "
                "raise it",
            )
        counts = np.ones(len(text), np.int64)
        if overlap is not None:
            if (is_long & (room <= overlap)).any():
                raise InputError(
                    Option("overlap", overlap),
                    f" must be less than the {room.min()} tokens that a window has for text",
                )
            counts = np.where(is_pair, 1, window_counts(text, room, overlap))
            if (is_long & is_pair).any():
                layout.rules.warn_once(
                    "long stored pair",
                    "a stored pair is longer than ",
                    Option("max_length", layout.max_length),
                    ", and is truncated, since its windows would not be pairs",
                )
        rows = np.arange(len(text)).repeat(counts)
        skipped = window_numbers(counts) * (room - (overlap or 0))[rows]
        kept = np.minimum(text[rows] - skipped, room[rows])
        ranges = ranges[:, :, rows]
        ranges[1, 0] += text[rows] - skipped - kept if layout.truncate_left else skipped
        ranges[1, 1] = ranges[1, 0] + kept
        return ranges, rows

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


def _unlabelled(row: Row, ids: Indices) -> Flags:
    """Labels that are the row's own ids, as a chat's are, say which tokens to train on.

    Any others, such as tags or a class, are for another task and say nothing.
    """
    labels = on_host(row.get("labels"))
    if labels.shape != ids.shape or not ((labels == ids) | (labels == IGNORED_LABEL)).all():
        return np.zeros(len(ids), bool)
    unlabelled: Flags = labels != ids
    if "position_ids" in row and len(ids) > 1:  # No packed sequence has a label on its first token.
        unlabelled[0] &= unlabelled[1]
    return unlabelled


def _lines_of(fixed: list[Part]) -> _Lines:
    tokens = [(token_id, type_id, -1, 1) for _, token_id, type_id in fixed]
    return np.array(tokens, np.int64).reshape(-1, len(_FIELDS)).T


def _holds(ids: Indices, edge: Indices, places: Indices, starts: Indices, ends: Indices) -> Flags:
    """Whether each row has the ids of `edge` at its place, within its start and end."""
    found = ids.take(places[:, None] + np.arange(len(edge)), mode="clip")
    holds: Flags = (places >= starts) & (places + len(edge) <= ends) & (found == edge).all(axis=1)
    return holds
