"""Turns the options of a call into a layout, if the original treats them as we do."""

from typing import Any, NamedTuple

from tokenloom._arrays.ragged import rounded_up
from tokenloom._arrays.template import FIXED, RowRules
from tokenloom._core import Request
from tokenloom._options import count
from tokenloom._rows.layout import Layout
from tokenloom._spec.settings import Settings
from tokenloom.compat.transformers._engine import Frame
from tokenloom.compat.transformers._original import CallState

_MOST_PLANS = 256
# The backend's own names.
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


def plan_for(key: PlanKey, frame: Frame) -> Plan | None:
    try:
        plan: Plan | None = frame.plans[key]
    except KeyError:
        if len(frame.plans) >= _MOST_PLANS:
            frame.plans.clear()
        plan = frame.plans[key] = _plan(key, frame)
    return plan


def _plan(key: PlanKey, frame: Frame) -> Plan | None:
    cut = dict(zip(_TRUNCATION, key.truncation or (), strict=False))
    pad = dict(zip(_PADDING, key.padding or (), strict=False))
    parts = frame.template.parts(key.segments, special_tokens=key.add_special_tokens)
    slots = [(segment, type_id) for segment, _, type_id in parts if segment != FIXED]
    if sorted(segment for segment, _ in slots) != list(range(key.segments)):
        return None
    if cut:
        if cut["max_length"] - (len(parts) - len(slots)) <= cut["stride"]:
            return None  # With no room for text, the original panics or does not cut at all.
        if cut["stride"] and not key.overflows:
            return None  # It may panic over windows that nobody asked for.
        if key.overflows and key.type_ids and any(a != b for a, b in slots):
            return None  # Its later windows miss the template's type ids.
        if key.overflows and frame.post_processor is None:
            return None  # Its later windows lose track of the sequences.

    inputs = {"token_type_ids": key.type_ids, "attention_mask": key.attention_mask}
    settings = Settings(
        pad_type_id=pad.get("pad_type_id", 0),
        model_inputs=tuple(name for name, is_wanted in inputs.items() if is_wanted),
    )
    length = pad.get("length")
    round_to = count("pad_to_multiple_of", pad.get("pad_to_multiple_of") or 1)
    layout = Layout(
        rules=RowRules(frame.template, settings),
        add_special_tokens=key.add_special_tokens,
        truncation=cut.get("strategy"),
        max_length=count("max_length", cut.get("max_length", 0), least=0),
        overlap=cut.get("stride") if key.overflows else None,
        truncate_left=cut.get("direction") == "left",
        padded=bool(pad),
        least_width=count("max_length", length or 0, least=0),
        round_to=round_to,
        pad_left=pad.get("direction") == "left",
        pad_id=pad.get("pad_id", 0),
    )
    state = CallState(
        frame.post_processor,
        cut or None,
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
