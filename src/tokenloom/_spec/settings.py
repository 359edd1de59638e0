"""What a model expects of its batches, beyond the ids. Every field is plain JSON."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from tokenloom._pickling import stable

Side: TypeAlias = Literal["left", "right"]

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

    @property
    def filler_id(self) -> int:
        """What pads: the pad token, or else the end token, or else 0."""
        filler = self.roles.get("pad") or self.roles.get("eos")
        return filler.id if filler else 0
