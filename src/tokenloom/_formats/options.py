"""The keywords of `load` that concern the source."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict


class SourceOptions(TypedDict, total=False):
    """A keyword that is None counts as not given."""

    revision: str | None
    filename: str | None
    lowercase: bool | None
    sentencepiece_ids: bool | None
    add_prefix_space: bool | None
    source_language: str | None
    target_language: str | None
    pattern: str | None
    special_tokens: Mapping[str, int] | None
    model_type: str | None
    bos_token: str | None
    eos_token: str | None
    unk_token: str | None
    sep_token: str | None
    pad_token: str | None
    cls_token: str | None
    mask_token: str | None
    padding_side: Literal["left", "right"] | None
    truncation_side: Literal["left", "right"] | None
    model_inputs: Sequence[str] | None
    model_max_length: int | None
    chat_template: str | None
