"""The obvious version of each algorithm that trains a vocabulary or samples from one."""

import math
from collections import Counter
from itertools import pairwise


def count_words(reference, texts):
    """By the reference's normalizer and pre-tokenizer. The texts hold no added tokens."""
    counts = Counter()
    for text in texts:
        text = reference.normalizer.normalize_str(text) if reference.normalizer else text
        splitter = reference.pre_tokenizer
        counts.update([word for word, _ in splitter.pre_tokenize_str(text)] if splitter else [text])
    del counts[""]
    return counts


def units(word, prefix="", suffix=""):
    spelled = [word[0], *(prefix + char for char in word[1:])]
    return [*spelled[:-1], spelled[-1] + suffix]


def learn_merges(counts, first_tokens, size, *, prefix="", suffix="", least=1, longest=math.inf):
    """The tokens and the merges. A unit that is not among the first tokens joins nothing."""
    ids = {token: at for at, token in enumerate(first_tokens)}
    words = [(units(word, prefix, suffix), count) for word, count in counts.items()]
    merges = []
    while len(ids) < size:
        pairs = Counter()
        for symbols, count in words:
            for left, right in pairwise(symbols):
                token = left + right[len(prefix) :]
                is_short = len(token.removeprefix(prefix).removesuffix(suffix)) <= longest
                if left in ids and right in ids and token not in ids and is_short:
                    pairs[left, right] += count
        best = min(pairs, key=lambda p: (-pairs[p], ids[p[0]], ids[p[1]]), default=None)
        if best is None or pairs[best] < least:
            break
        merges.append(best)
        ids[token := best[0] + best[1][len(prefix) :]] = len(ids)
        for symbols, _ in words:
            at = 0
            while at < len(symbols) - 1:
                if (symbols[at], symbols[at + 1]) == best:
                    symbols[at : at + 2] = [token]
                at += 1
    return list(ids), merges


def seed_pieces(counts, longest):
    """Substrings with two different successors, where every end differs; and repeated words."""
    successors, totals = {}, Counter()
    for word, count in counts.items():
        for start in range(len(word)):
            for end in range(start + 2, min(start + longest, len(word)) + 1):
                goes_on = end < len(word) and end - start < longest
                successors.setdefault(word[start:end], set()).add(
                    word[end] if goes_on else (word, start)
                )
                totals[word[start:end]] += count
    repeated = {word[:longest] for word, count in counts.items() if count > 1}
    return {s: n for s, n in totals.items() if len(successors[s]) > 1 or s in repeated}


def splits(word, pieces):
    """Every way to spell the word with the pieces."""
    if not word:
        yield ()
    for end in range(1, len(word) + 1):
        if word[:end] in pieces:
            yield from ((word[:end], *rest) for rest in splits(word[end:], pieces))


def split_probabilities(word, scores, alpha=1.0):
    weights = {s: math.exp(alpha * sum(map(scores.get, s))) for s in splits(word, scores)}
    return {split: weight / sum(weights.values()) for split, weight in weights.items()}


def expected_counts(counts, scores):
    expected = Counter()
    for word, count in counts.items():
        for split, probability in split_probabilities(word, scores).items():
            for piece in split:
                expected[piece] += count * probability
    return expected


def best_split(word, scores, without=None):
    ways = (split for split in splits(word, scores) if split != (without,))
    return max(ways, key=lambda split: sum(map(scores.get, split)), default=())


def dropout_probabilities(word, merges, dropout):
    """Follows every branch of the reference's queue, in which a stale candidate draws too."""
    ranks = {pair: rank for rank, pair in enumerate(merges)}
    found = Counter()

    def candidates(symbols, pairs):
        keyed = (((symbols[left], symbols[right]), left) for left, right in pairs)
        return [(ranks[pair], left) for pair, left in keyed if pair in ranks]

    def follow(symbols, queue, probability):
        for taken, (rank, at) in enumerate(queue):
            after, rest = dict(symbols), queue[:taken] + queue[taken + 1 :]
            right = min((place for place in symbols if place > at), default=None)
            pair = symbols.get(at), symbols.get(right)
            if pair in ranks and "".join(pair) == "".join(merges[rank]):
                after[at] += after.pop(right)
                rest += candidates(after, (p for p in pairwise(sorted(after)) if at in p))
            follow(after, sorted(rest), probability * dropout**taken * (1 - dropout))
        found[tuple(symbols.values())] += probability * dropout ** len(queue)

    start = dict(enumerate(word))
    follow(start, sorted(candidates(start, pairwise(start))), 1.0)
    return found
