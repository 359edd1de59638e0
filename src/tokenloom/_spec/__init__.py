"""The frozen description of a tokenizer, whichever file it came from.

Components and their fields are named as in tokenizer.json. Its `Sequence` wrappers are flattened
into tuples, and its legacy spellings are resolved by the reader.
"""

from dataclasses import dataclass, field

from tokenloom._spec.added_tokens import AddedToken
from tokenloom._spec.decoders import Decoder
from tokenloom._spec.models import Model
from tokenloom._spec.normalizers import Normalizer
from tokenloom._spec.post_processors import PostProcessor
from tokenloom._spec.pre_tokenizers import PreTokenizer
from tokenloom._spec.settings import Settings


@dataclass(frozen=True, kw_only=True, eq=False)
class Spec:
    model: Model
    added_tokens: tuple[AddedToken, ...] = ()
    normalizers: tuple[Normalizer, ...] = ()
    pre_tokenizers: tuple[PreTokenizer, ...] = ()
    post_processors: tuple[PostProcessor, ...] = ()
    decoders: tuple[Decoder, ...] | None = None  # None joins with spaces; () joins with nothing.
    settings: Settings = field(default_factory=Settings)

    def pieces(self) -> list[str | None]:
        """The token of each id, added tokens included; None where an id is unused."""
        ids = [*self.model.pieces.ids.tolist(), *(token.id for token in self.added_tokens)]
        texts = [*self.model.pieces.texts, *(token.content for token in self.added_tokens)]
        pieces: list[str | None] = [None] * (max(ids, default=-1) + 1)
        for token_id, text in zip(ids, texts, strict=True):
            pieces[token_id] = text
        return pieces

    def token_id(self, token: str) -> int | None:
        """The id of one token, by a linear search."""
        added = (each.id for each in self.added_tokens if each.content == token)
        found = next(added, None)
        return self.model.pieces.id_of(token) if found is None else found
