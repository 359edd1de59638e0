"""What `truncate` and `chunk` guarantee, checked without any of their shortcuts.

Each function yields the faults that it finds. `count` takes a list of texts to their counts.
"""

from bisect import bisect_left
from itertools import pairwise

import regex

_SPACE = r"[^\S\xa0\u2007\u202f]"
_LINE_END = r"[\n\v\f\r\x85\u2028\u2029]"
_CLOSER = r"""[\p{Pe}\p{Pf}"']"""
_CLOSERS = _CLOSER + "{0,8}"
_COMMA = "[，、；：､\u200b་፡]"
_NO_MORE = rf"(?![\p{{STerm}}…]|{_COMMA}|{_CLOSER}|{_SPACE})"
_NO_ABBREVIATION = r"(?<!(?<![A-Za-z0-9])(?:Mrs?|Ms|Dr|Prof|St|Fig|e\.g|i\.e|cf|vs|[A-HJ-Z])\.)"
_UNSPACED = rf"(?<![.!?\u2024…]){_CLOSERS}\K{_NO_MORE}"
# A gap is what lies between two sections. Those of a kind are its own and those of stronger kinds.
_GAPS = {
    "paragraph": rf"(?:(?>\r\n|{_LINE_END}){_SPACE}*?{_LINE_END}|[\f\u2029]){_SPACE}*",
    "line": rf"{_LINE_END}{_SPACE}*",
    "sentence": rf"[\p{{STerm}}…]{_NO_ABBREVIATION}(?:{_CLOSERS}\K{_SPACE}+|{_UNSPACED})",
    "word": rf"{_SPACE}+|{_COMMA}{_UNSPACED}",
}
_GAPS = {kind: regex.compile(pattern) for kind, pattern in _GAPS.items()}
_SPACES_BEFORE = regex.compile(rf"(?r){_SPACE}*")
_CLUSTER = regex.compile(r"\X")


def reference_counter(reference):
    def count(texts):
        return [len(each) for each in reference.encode_batch_fast(texts, add_special_tokens=False)]

    return count


def cluster_around(text, place):
    """The start and end of the grapheme cluster that `place` is inside, or None."""
    if place in (0, len(text)):
        return None
    start = place - 1
    while start and not (text[start].isascii() or "一" <= text[start] <= "鿿"):
        start -= 1
    while (end := _CLUSTER.match(text, start).end()) < place:
        start = end
    if end == place:
        return None
    while start and _CLUSTER.match(text, start - 1).end() > start:  # A prefix, as in Arabic.
        start -= 1
    return start, end


def truncation_faults(text, kept, count, limit, side, lookahead=None):
    """Tries every longer start or end, or those up to `lookahead` characters longer."""

    def part(length):
        return text[:length] if side == "right" else text[len(text) - length :]

    def splits_character(length):
        return cluster_around(text, length if side == "right" else len(text) - length)

    longer = range(len(kept) + 1, len(text) + 1)[:lookahead]
    own, *others = count([kept, *map(part, longer)])
    if kept != part(len(kept)):
        yield "it is no start or end of the text"
    if splits_character(len(kept)):
        yield "it splits a character"
    if own > limit:
        yield f"it has {own} tokens"
    for length, tokens in zip(longer, others, strict=True):
        if tokens <= limit and not splits_character(length):
            yield f"{length} characters would fit, not only {len(kept)}"


def chunking_faults(text, chunks, count, limit, overlap=0):
    for chunk, tokens in zip(chunks, count([chunk.text for chunk in chunks]), strict=True):
        if not chunk.text or chunk.text != text[chunk.start : chunk.end]:
            yield f"the chunk at {chunk.start} has the wrong text"
        if not chunk.count == tokens <= limit:
            yield f"the chunk at {chunk.start} has {tokens} tokens, and says {chunk.count}"
    if ((chunks[0].start, chunks[-1].end) if chunks else (0, 0)) != (0, len(text)):
        yield "the chunks do not reach from end to end"
    if not overlap and "".join(chunk.text for chunk in chunks) != text:
        yield "the chunks do not join to the text"
    if chunks[1:]:
        ends = [chunk.end for chunk in chunks[:-1]]
        yield from _faults_of_neighbours(text, list(pairwise(chunks)), count, limit, overlap)
        yield from _split_characters(text, ends, count, limit)
        yield from () if overlap else _split_sections(text, ends, count, limit)


def _faults_of_neighbours(text, pairs, count, limit, overlap):
    shared = count([text[b.start : a.end] for a, b in pairs])
    together = count([text[a.start : b.end] for a, b in pairs])
    for (a, b), shared_tokens, tokens in zip(pairs, shared, together, strict=True):
        if not a.start < b.start <= a.end < b.end or shared_tokens > overlap:
            yield f"the chunk at {b.start} does not follow; it repeats {shared_tokens} tokens"
        if tokens <= limit:
            yield f"the chunks at {a.start} and {b.start} would fit together"


def _split_characters(text, ends, count, limit):
    for end in ends:
        if (cluster := cluster_around(text, end)) and count([text[slice(*cluster)]])[0] <= limit:
            yield f"the character at {end} is split although it fits"


def _split_sections(text, ends, count, limit):
    """Each kind of section is looked for only inside the stronger ones that were split."""
    split = [((0, 0), (len(text), len(text)))]
    for kind in _GAPS:
        split = [
            (before, after)
            for outer in split
            for before, after in pairwise(_gaps_within(text, kind, *outer))
            if bisect_left(ends, before[1] + 1) != bisect_left(ends, after[0])
        ]
        counts = count([text[before[0] : after[1]] for before, after in split])
        for (before, after), tokens in zip(split, counts, strict=True):
            if tokens <= limit and _must_stay_whole(text, before, after, ends, count, limit):
                yield f"the {kind} at {before[1]} is split although it fits"


def _gaps_within(text, kind, before, after):
    yield before
    for gap in _GAPS[kind].finditer(text, before[1], after[0]):
        start = _SPACES_BEFORE.match(text, 0, gap.start()).start()
        if before[1] < start and gap.end() < after[0]:
            yield start, gap.end()
    yield after


def _must_stay_whole(text, before, after, ends, count, limit):
    """Whether it fits with any share of the white space around it, and a chunk can start at it."""
    if any(cluster_around(text, place) for place in before + after):  # A mark clings to a space.
        return False
    starts, stops = (range(start, end + 1) for start, end in (before, after))
    # An added token with a space in it can fit where the text up to that space does not.
    up_to_it = text[[0, *ends][bisect_left(ends, before[1] + 1)] : before[0]]
    return max(count([up_to_it, *(text[a:b] for a in starts for b in stops)])) <= limit
