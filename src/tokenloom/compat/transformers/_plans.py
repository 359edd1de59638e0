"""Turns the options of a call into a layout, if the original treats them as we do."""

from functools import lru_cache
from typing import Any, NamedTuple

from tokenloom._arrays.ragged import rounded_up
from tokenloom._arrays.template import FIXED, RowRules
from tokenloom._core import Request
from tokenloom._options import count
from tokenloom._rows.layout import Layout
from tokenloom._spec.settings import Settings
from tokenloom.compat.transformers._engine import PostProcessing
from tokenloom.compat.transformers._original import CallState

# The keywords of the original's `enable_truncation` and `enable_padding`.
_TRUNCATION = ("max_length", "stride", "strategy", "direction")
_PADDING = ("length", "pad_to_multiple_of", "direction", "pad_token", "pad_id", "pad_type_id")


class PlanKey(NamedTuple):
    truncation: tuple[Any, ...] | None  # The values of _TRUNCATION.
    padding: tuple[Any, ...] | None  # The values of _PADDING.
    segments: int
    add_special_tokens: bool
    is_split_into_words: bool
    split_special_tokens: bool
    overflows: bool
    type_ids: bool
    attention_mask: bool


class Plan(NamedTuple):
    layout: Layout
    request: Request
    fixed_width: int | None  # The original does not widen the other rows for one that is longer.
    overflows: bool
    state: CallState


@lru_cache(maxsize=1024)
def plan_for(key: PlanKey, processing: PostProcessing) -> Plan | None:
    """None leaves the call to the original."""
    truncation = dict(zip(_TRUNCATION, key.truncation or (), strict=False))
    pad = dict(zip(_PADDING, key.padding or (), strict=False))
    parts = processing.template.parts(key.segments, special_tokens=key.add_special_tokens)
    slots = [(segment, type_id) for segment, _, type_id in parts if segment != FIXED]
    if sorted(segment for segment, _ in slots) != list(range(key.segments)):
        return None
    if truncation:
        if truncation["max_length"] - (len(parts) - len(slots)) <= truncation["stride"]:
            return None  # With no room for text, the original panics or does not truncate.
        if truncation["stride"] and not key.overflows:
            return None  # It may panic over windows that nobody asked for.
        if key.overflows and key.type_ids and any(a != b for a, b in slots):
            return None  # Its later windows miss the template's type ids.
        if key.overflows and processing.post_processor is None:
            return None  # Its later windows lose track of the sequences.

    inputs = {"token_type_ids": key.type_ids, "attention_mask": key.attention_mask}
    settings = Settings(
        pad_type_id=pad.get("pad_type_id", 0),
        model_inputs=tuple(name for name, is_wanted in inputs.items() if is_wanted),
    )
    length = pad.get("length")
    round_to = count("pad_to_multiple_of", pad.get("pad_to_multiple_of") or 1)
    layout = Layout(
        rules=RowRules(processing.template, settings),
        add_special_tokens=key.add_special_tokens,
        truncation=truncation.get("strategy"),
        max_length=count("max_length", truncation.get("max_length", 0), least=0),
        overlap=truncation.get("stride") if key.overflows else None,
        truncate_left=truncation.get("direction") == "left",
        padded=bool(pad),
        least_width=count("max_length", length or 0, least=0),
        round_to=round_to,
        pad_left=pad.get("direction") == "left",
        pad_id=pad.get("pad_id", 0),
    )
    state = CallState(
        processing.post_processor,
        truncation or None,
        pad or None,
        key.split_special_tokens,
        key.add_special_tokens,
        key.is_split_into_words,
    )
    return Plan(
        layout=layout,
        request=Request(split_special_tokens=bool(key.split_special_tokens)),
        fixed_width=None if length is None else rounded_up(length, round_to),
        overflows=key.overflows,
        state=state,
    )
