"""What a model expects of its batches, beyond the ids. Every field is plain JSON."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from tokenloom._pickling import stable

Side: TypeAlias = Literal["left", "right"]
# What a model's class does to decoded text: CLIP's turns each "</w>" into a space and trims the
# ends, and Whisper's drops timestamps.
DecodingRule: TypeAlias = Literal["word_ends", "timestamps"]

ROLES = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")


@stable
@dataclass(frozen=True)
class Role:
    token: str
    id: int
    # What named the token, to follow the word "from": "the configuration files". None if unknown.
    source: str | None = field(default=None, compare=False)


@stable
@dataclass(frozen=True, kw_only=True)
class Settings:
    roles: dict[str, Role] = field(default_factory=dict)  # By the names in ROLES; known ones only.
    padding_side: Side = "right"
    truncation_side: Side = "right"
    pad_type_id: int = 0
    model_inputs: tuple[str, ...] = ("input_ids", "attention_mask")
    model_max_length: int | None = None
    model_type: str | None = None
    clean_up_spaces: bool = False  # Whether transformers would run its clean-up after decoding.
    chat_template: str | None = None
    named_chat_templates: tuple[tuple[str, str], ...] = ()  # Name and text; not the default one.
    named_tokens: tuple[tuple[str, str], ...] = ()  # A model's own roles, such as "image_token".
    split_special_tokens: bool = False  # What a call does unless it is told.
    tokenizer_class: str | None = None  # transformers', without "Tokenizer".
    decoding_rule: DecodingRule | None = None
    source_language: str | None = None  # A translation model's token for it.
    target_language: str | None = None  # None follows the source language.
    target_template: str | None = None  # Such as "language A eos". None: the same as for texts.
    dropout: float | None = None  # What the file sets for BPE. No call applies it unasked.

    @property
    def filler_id(self) -> int:
        """What pads: the pad token, or else the end token, or else 0."""
        filler = self.roles.get("pad") or self.roles.get("eos")
        return filler.id if filler else 0
