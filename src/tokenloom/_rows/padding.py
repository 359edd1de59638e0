"""Decides what a Pad's options mean for one model, and applies them to tokens."""

from dataclasses import replace
from functools import partial

import numpy as np

from tokenloom._arrays.batch import Batch, Extras
from tokenloom._arrays.ragged import filled_cells, rounded_up
from tokenloom._arrays.template import RowRules, Template
from tokenloom._arrays.tensors import from_numpy
from tokenloom._arrays.tokens import Tokens, make_tokens
from tokenloom._errors import InputError, Option, warn
from tokenloom._rows.layout import Layout
from tokenloom._rows.pad import Pad

_MOST_REMEMBERED = 256


def layout_of(pad: Pad, rules: RowRules, *, padded: bool = True) -> Layout:
    layout = rules.formats.get((pad, padded))
    if not isinstance(layout, Layout):
        if len(rules.formats) >= _MOST_REMEMBERED:
            rules.formats.clear()
        layout = _row_layout(pad, rules)
        layout = rules.formats[pad, padded] = _with_padding(layout, pad) if padded else layout
    return layout


def pad_tokens(pad: Pad, tokens: Tokens) -> Batch:
    layout = layout_of(pad, tokens._rules)
    if to_device := tokens._rules.to_device:
        layout = replace(layout, to_tensor=partial(to_device, kind=pad.return_tensors))
    batch = (
        _pad_finished(tokens, layout) if tokens._finish else layout.batch(layout.lay_out(tokens))
    )
    check_width(batch, tokens._rules)
    return batch


def check_width(batch: Batch, rules: RowRules) -> None:
    limit = rules.settings.model_max_length
    if limit and (width := batch["input_ids"].shape[1]) > limit:
        message = (
            f"this batch is {width} tokens wide, but the model takes at most {limit}; "
            f"pass truncation=True, or a max_length and round_to that keep within {limit}"
        )
        warn_once(rules, "width", message)


def _row_layout(pad: Pad, rules: RowRules) -> Layout:
    truncation = pad.max_length is not None if pad.truncation is None else pad.truncation
    if pad.overlap is not None and not truncation:
        raise ValueError("overlap needs a window size: pass max_length, and leave truncation on")
    return Layout(
        rules=rules,
        add_special_tokens=pad.add_special_tokens,
        truncation="longest_first" if truncation is True else truncation or None,
        max_length=_length(pad, rules, f"truncation={truncation!r}") if truncation else 0,
        overlap=pad.overlap,
        truncate_left=(pad.truncation_side or rules.settings.truncation_side) == "left",
    )


def _with_padding(layout: Layout, pad: Pad) -> Layout:
    rules, settings = layout.rules, layout.rules.settings
    least_width = _length(pad, rules, "padding='max_length'") if pad.padding == "max_length" else 0
    if pad.round_to:
        _check_rounding(layout.max_length or least_width, pad.round_to, rules)
    return replace(
        layout,
        padded=True,
        least_width=least_width,
        round_to=pad.round_to or 1,
        pad_left=(pad.padding_side or settings.padding_side) == "left",
        pad_id=settings.filler_id,
        return_tensors=pad.return_tensors,
        to_tensor=from_numpy(pad.return_tensors or "np"),
    )


def _length(pad: Pad, rules: RowRules, needed_by: str) -> int:
    length = pad.max_length or rules.settings.model_max_length
    if length is None:
        raise ValueError(
            f"{needed_by} needs a length, and this model's limit is unknown; "
            "pass max_length, or model_max_length to load"
        )
    return min(length, 2**31 - 1)


def _check_rounding(max_length: int, round_to: int, rules: RowRules) -> None:
    widest, limit = rounded_up(max_length, round_to), rules.settings.model_max_length
    if limit and max_length <= limit < widest:
        fitting = limit // round_to * round_to
        remedy = f"use max_length={fitting}, or " if fitting else "use "
        raise ValueError(
            f"round_to={round_to} rounds max_length={max_length} up to {widest}, but the model "
            f"takes at most {limit} tokens; {remedy}a round_to that divides {limit}"
        )
    if widest > max_length:
        message = (
            f"round_to={round_to} does not divide max_length={max_length}, so the width can pass "
            f"max_length and reach {widest}; the extra columns are padding"
        )
        warn_once(rules, (max_length, round_to), message)


def warn_once(rules: RowRules, key: object, message: str) -> None:
    if key not in rules.warned:
        warn(message)
        rules.warned.add(key)


def _pad_finished(tokens: Tokens, layout: Layout) -> Batch:
    """Finished rows already have their template, whose closing tokens a cut would lose."""
    assert tokens._finish
    lengths = tokens.lengths
    if layout.truncation and lengths.max(initial=0) > layout.max_length:
        raise InputError(
            f"a finished row of {lengths.max()} tokens cannot be cut to ",
            Option("max_length", layout.max_length),
            "; pass max_length to tokenize instead",
            row=lengths.argmax(),
        )
    bare = replace(layout, rules=RowRules(Template(), layout.rules.settings), truncation=None)
    inputs = bare.lay_out(make_tokens(tokens.ids, tokens.row_splits, None, None, bare.rules))[0]
    filled = filled_cells(lengths, inputs["input_ids"].shape[1], pad_left=layout.pad_left)
    if "token_type_ids" in inputs:
        inputs["token_type_ids"][filled] = tokens.type_ids

    extras = Extras(lengths, tokens.source_rows)
    if tokens._alignment:
        offsets = np.zeros((*filled.shape, 2), np.int32)
        word_ids, sequence_ids = np.full((2, *filled.shape), -1, np.int32)
        offsets[filled], word_ids[filled] = tokens.offsets, tokens.word_ids
        sequence_ids[filled] = tokens.sequence_ids
        extras = Extras(lengths, tokens.source_rows, offsets, word_ids, sequence_ids)
    return layout.batch((inputs, lengths, *extras[1:]))
