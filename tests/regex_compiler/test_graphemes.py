"""The grapheme pattern finds the clusters that the reference's Precompiled normalizer finds."""

import random

from regex_compiler.runner import find_all
from support import HARD_TEXTS, ROOT

from tokenloom._compiler import regex
from tokenloom._compiler.unicode import grapheme_class, storage


def clusters(text):
    spans = find_all(regex.build_dfa(regex.grapheme_pattern()), text)
    return [text[start:end] for start, end in spans]


def test_known_clusters():
    expected = ["e\u0301", "\r\n", "\n", "\u0301", "🇫🇷", "🇩🇪", "🇫", "👩🏽\u200d🚀"]
    expected += ["क्षि", "\u0600a", "\u1100\u1161\u11a8", "\r", "\u1161", "a\u200d", "🚀"]
    assert clusters("".join(expected)) == expected


def test_against_precompiled(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from unicode_probes.clusters import reveal

    rng = random.Random(0)
    members = [grapheme_class(name).code_points().tolist() for name in storage.read("graphemes")]
    common = "a©\u0301\u0301\u200d\u200d\r\n\u0915\u094d"
    texts = list(HARD_TEXTS)
    for _ in range(10_000):
        pool = [chr(rng.choice(points)) for points in rng.sample(members, 3)]
        texts.append("".join(rng.choices(pool + rng.sample(common, 3), k=8)) + "\u0301")
    for text in (text.replace("\0", "") for text in texts):
        found = clusters(text)
        assert "".join(found) == text
        mapped = "".join(cluster[0] if len(cluster.encode()) < 6 else cluster for cluster in found)
        assert reveal(text) == "".join(map(reveal, mapped)), ascii(text)
