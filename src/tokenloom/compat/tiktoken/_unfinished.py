"""Text that may go on: which of its ids are settled, and how the rest could come out."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import takewhile

from tokenloom.compat.tiktoken._ranks import Ranks


def unsettled_end(ranks: Ranks, text: str) -> tuple[int, bytes]:
    """How many of the last ids more text could change, and their bytes.

    Those are the last word's, and if that starts with a blank token, the blank tokens before it.
    """
    tokens = ranks.tokenize([text], finds_words=True)
    ids: list[int] = tokens.ids.tolist()
    if not ids:
        return 0, b""

    def is_blank(position: int) -> bool:
        return not ranks.token_of(ids[position]).strip(b" \t\n")

    start = int(tokens.word_ids.searchsorted(tokens.word_ids[-1]))
    while start and is_blank(start) and is_blank(start - 1):
        start -= 1
    return len(ids) - start, b"".join(map(ranks.token_of, ids[start:]))


def completions(ranks: Ranks, rest: bytes) -> list[list[int]]:
    """The sequences of ids that can cover `rest` when text follows it."""
    if not rest:
        return []
    found: set[tuple[int, ...]] = {
        (ranks.by_token[token],) for token in _starting_with(ranks, rest)
    }
    # A token may also start at any later byte, and reach past the end.
    first_start = max(1, len(rest) - max(map(len, ranks.sorted_tokens)))
    longer = [
        rest[:start] + token
        for start in range(first_start, len(rest))
        for token in _starting_with(ranks, rest[start:])
    ]
    found.update(_covering(ranks, ids, len(rest)) for ids in _ids_of_each(ranks, longer))
    # A pattern gives the last of several blanks to the word that follows them.
    last = rest.decode()[-1]
    if _is_white_space(last) and (before := rest.removesuffix(last.encode())):
        found.add(tuple(each for ids in ranks.merge([before, last.encode()]) for each in ids))
    return sorted(map(list, found))


def ids_of_bytes(ranks: Ranks, data: bytes) -> list[int]:
    """From the first invalid byte on, and from the word before it, nothing is split."""
    try:
        return ranks.tokenize([data.decode()]).to_list()[0]
    except UnicodeDecodeError as error:
        valid, broken = data[: error.start], data[error.start :]
    ids = ids_of_bytes(ranks, valid)
    unsettled, rest = unsettled_end(ranks, valid.decode())
    return ids[: len(ids) - unsettled] + ids_of_word(ranks, rest + broken)


def ids_of_word(ranks: Ranks, word: bytes) -> list[int]:
    rank = ranks.by_token.get(word)
    return ranks.merge([word])[0] if rank is None else [rank]


def _starting_with(ranks: Ranks, start: bytes) -> Iterator[bytes]:
    tokens = ranks.sorted_tokens
    later = (tokens[place] for place in range(bisect_left(tokens, start), len(tokens)))
    return takewhile(lambda token: token.startswith(start), later)


def _ids_of_each(ranks: Ranks, candidates: list[bytes]) -> list[list[int]]:
    """In any order. The pattern cannot split what is not UTF-8."""
    texts, broken = [], []
    for candidate in candidates:
        try:
            texts.append(candidate.decode())
        except UnicodeDecodeError:
            broken.append(candidate)
    return ranks.tokenize(texts).to_list() + ranks.merge(broken)


def _covering(ranks: Ranks, ids: list[int], size: int) -> tuple[int, ...]:
    """The fewest of the first ids that hold `size` bytes."""
    count = 0
    while size > 0 and count < len(ids):
        size -= len(ranks.token_of(ids[count]))
        count += 1
    return tuple(ids[:count])


def _is_white_space(character: str) -> bool:
    """Unicode's property. Python also counts four control characters."""
    return character.isspace() and character not in "\x1c\x1d\x1e\x1f"
