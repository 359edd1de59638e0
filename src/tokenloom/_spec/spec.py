"""A whole tokenizer."""

from collections.abc import Iterable
from dataclasses import field, replace

from tokenloom._errors import UnsupportedError
from tokenloom._records import Record
from tokenloom._spec import ID_LIMIT
from tokenloom._spec.added_tokens import AddedToken
from tokenloom._spec.decoders import Decoder
from tokenloom._spec.models import Model, Unigram
from tokenloom._spec.normalizers import Normalizer
from tokenloom._spec.post_processors import PostProcessor
from tokenloom._spec.pre_tokenizers import PreTokenizer
from tokenloom._spec.settings import Settings


class Spec(Record, kw_only=True):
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
        texts = [*self.model.pieces.texts.tolist(), *(token.content for token in self.added_tokens)]
        pieces: list[str | None] = [None] * (max(ids, default=-1) + 1)
        for token_id, text in zip(ids, texts, strict=True):
            pieces[token_id] = text
        return pieces

    def token_id(self, token: str) -> int | None:
        added = (each.id for each in self.added_tokens if each.content == token)
        found = next(added, None)
        return self.model.pieces.id_of(token) if found is None else found


def with_added_tokens(spec: Spec, tokens: Iterable[AddedToken]) -> Spec:
    """Add tokens as the reference does, whatever ids they come with.

    A known token keeps its id and takes the new flags, though a special one stays special.
    Any other gets the next id after the vocabulary's size and the tokens added before.
    """
    wanted = [token for token in tokens if token.content]
    if not wanted:
        return spec
    added = {token.content: token for token in spec.added_tokens}
    next_id = max([len(spec.model.pieces.ids), *(token.id + 1 for token in added.values())])
    for token in wanted:
        if earlier := added.get(token.content):
            token = replace(token, id=earlier.id, special=token.special or earlier.special)
        elif (piece_id := spec.model.pieces.id_of(token.content)) is not None:
            token = replace(token, id=piece_id)
        elif next_id < ID_LIMIT:
            token = replace(token, id=next_id)
            next_id += 1
        else:
            raise UnsupportedError(f"cannot add {token.content!r}: ids end at {ID_LIMIT - 1}")
        added[token.content] = token
    return replace(spec, added_tokens=tuple(added.values()))


def unknown_id(spec: Spec) -> int | None:
    """What the model gives for text that it lacks. The role of that name may be another token."""
    if isinstance(spec.model, Unigram) or not hasattr(spec.model, "unk_token"):
        return spec.model.unk_id
    return None if spec.model.unk_token is None else spec.token_id(spec.model.unk_token)
