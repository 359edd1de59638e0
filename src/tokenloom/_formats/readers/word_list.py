"""A plain list of words as a tokenizer."""

from collections.abc import Iterable, Mapping

from tokenloom._errors import InputError, InputTypeError, Option
from tokenloom._spec import ID_LIMIT
from tokenloom._spec.added_tokens import AddedToken
from tokenloom._spec.models import WordLevel
from tokenloom._spec.pieces import Pieces
from tokenloom._spec.post_processors import Segment, SpecialToken, TemplateProcessing
from tokenloom._spec.pre_tokenizers import Plain
from tokenloom._spec.settings import Role, Settings
from tokenloom._spec.spec import Spec


def read_word_list(
    words: Iterable[str], symbols: Mapping[str, str | None], *, splits_at_spaces: bool
) -> Spec:
    """A repeated word keeps its first id. `symbols` are by role; pad and unk are required."""
    if isinstance(words, str):
        raise TypeError("words must be a list of words, not one string; split it first")
    named = {role: s for role, s in symbols.items() if s is not None or role in ("pad", "unk")}
    listed = check_tokens(words)
    tokens = {
        role: _check_token(symbol, Option(f"{role}_token", text=f"{role}_token"), ": ")
        for role, symbol in named.items()
    }
    ids = {word: i for i, word in enumerate(dict.fromkeys([*listed, *tokens.values()]))}
    if len(ids) > ID_LIMIT:
        raise ValueError(f"{len(ids):,} words are past the limit of {ID_LIMIT:,}")

    roles = {role: Role(token, ids[token]) for role, token in tokens.items()}
    start, end = (
        (SpecialToken(found.token, (found.id,), (found.token,)),) if found else ()
        for found in (roles.get("bos"), roles.get("eos"))
    )
    single: tuple[Segment | SpecialToken, ...] = (*start, Segment(0), *end)
    return Spec(
        model=WordLevel(pieces=Pieces.in_order(list(ids)), unk_token=tokens["unk"]),
        added_tokens=tuple(
            AddedToken(
                id=role.id, content=role.token, special=True, normalized=False, single_word=True
            )
            for role in dict.fromkeys(roles.values())
        ),
        pre_tokenizers=(Plain("WhitespaceSplit"),) if splits_at_spaces else (),
        post_processors=(TemplateProcessing(single, (*single, Segment(1), *end)),),
        settings=Settings(roles=roles),
    )


def check_tokens(tokens: Iterable[object]) -> list[str]:
    """Tokens that are to be numbered in their order."""
    if isinstance(tokens, set | frozenset):
        raise TypeError("a set gives other ids in each run; pass sorted() of it")
    return [_check_token(token, row=row) for row, token in enumerate(tokens)]


def _check_token(token: object, *where: object, row: int | None = None) -> str:
    if not isinstance(token, str):
        raise InputTypeError(*where, f"a token must be a string, not {token!r:.80}", row=row)
    if not token:
        raise InputError(*where, "a token cannot be empty; remove it", row=row)
    try:
        token.encode()
    except UnicodeEncodeError:
        raise InputError(
            *where, f"{token!a:.80} holds a lone surrogate; remove it", row=row
        ) from None
    return str(token)
