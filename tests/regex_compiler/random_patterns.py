"""Seeded patterns, well formed or not, checked against the reference."""

import random

from regex_compiler.runner import assert_same_matches
from tokenizers import Regex

from tokenloom._compiler import regex
from tokenloom._errors import FormatError, UnsupportedError

words = str.split

ATOMS = [
    *"aaabbbcsSßtfi1 .",
    *words(r"\s \S \w \W \d \h \n \R \N \O \x61 \u0073 \p{L} \P{Ll} \p{^Lu}"),
    *words(r"[ab] [^a] [a-cß] [^\sb] [\w&&[^b]] [[:upper:]1] [^[^S]a] [ﬁs] [\W]"),
]
ANCHORS = words(r"^ $ \A \z \b \B")
GROUPS = words("(?: (?: (?: (?: ( (?i: (?i: (?m: (?-i: (?= (?! (?<= (?<! (?> (?:(?i)")
QUANTIFIERS = words("? * + ? * + ?? *? +? ?+ *+ ++ {2} {1} {0} {1,2} {,2} {2,} {1,3}? {1,2}+ {2}?")
SYNTAX = [
    *"ab1,-^$.|?*+(){}[][]\\:#& \n",
    *words(r"(?: (?i) (?x) (?x: (?-m) (?# (?<n> (?< (? && [^ [:alpha:] [:^digit:] [: :] {1,2}"),
    *words(r"{2,1} {,} \w \d \b \x \x2d \x{61} \0 \8 \141 \u \p \p{L} \e \Q \- \]"),
]


def well_formed(rng, depth=3):
    branches = rng.choice([1, 1, 1, 2, 3])
    return "|".join(
        "".join(_item(rng, depth) for _ in range(rng.choice([0, 1, 1, 1, 1, 2, 2, 3])))
        for _ in range(branches)
    )


def _item(rng, depth):
    if rng.random() < 0.1:
        return rng.choice(ANCHORS)
    if depth and rng.random() < 0.35:
        item = f"{rng.choice(GROUPS)}{well_formed(rng, depth - 1)})"
    else:
        item = rng.choice(ATOMS)
    return item + rng.choice(QUANTIFIERS) if rng.random() < 0.45 else item


def jumbled(rng):
    source = "".join(rng.choices(SYNTAX, k=rng.randint(1, 6)))
    return f"[{source}]" if rng.random() < 0.3 else source


def check(make_pattern, seed):
    """Whether the pattern was run. We may refuse it, but never misjudge or mismatch it."""
    rng = random.Random(seed)
    source = make_pattern(rng)
    try:
        regex.build_dfa(regex.parse(source))
    except UnsupportedError:
        return False
    except FormatError:
        assert not reference_accepts(source), (source, "is valid")
        return False
    assert reference_accepts(source), (source, "is malformed")
    alphabets = ["ab", "aabbc \n1", "sSßſẞtﬆfiﬁA²\r\n", source + "ab"]
    texts = ["".join(rng.choices(chars, k=rng.randint(1, 9))) for chars in alphabets * 5]
    assert_same_matches(source, texts)
    return True


def reference_accepts(source):
    try:
        Regex(source)
    except Exception:  # The reference raises nothing narrower.
        return False
    return True
