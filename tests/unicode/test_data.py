"""The stored data against the reference, at the edges of every range and in random strings.

`python scripts/generate_unicode.py --check` compares every code point.
"""

import random

import pytest
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

from tokenloom._compiler import regex, unicode
from tokenloom._compiler.unicode import storage


def near(bounds):
    """The characters on both sides of each boundary, and all of Latin-1."""
    points = {bound - step for bound in bounds.tolist() for step in (0, 1)} | set(range(256))
    return [chr(p) for p in sorted(points) if 0 <= p < 0xD800 or 0xE000 <= p <= 0x10FFFF]


def bert(**step):
    off = {"clean_text": False, "handle_chinese_chars": False, "strip_accents": False}
    return normalizers.BertNormalizer(lowercase=False, **(off | step))


def becomes(normalizer, template):
    return lambda char: normalizer.normalize_str(char) == template.format(char)


def pieces_between_letters(pre_tokenizer, count):
    return lambda char: len(pre_tokenizer.pre_tokenize_str(f"a{char}a")) == count


def stops_a_single_word(char):
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    tokenizer.add_tokens([AddedToken("<t>", single_word=True)])
    return tokenizer.encode(f"<t>{char}").ids == [0]


MEMBERSHIP = {
    "whitespace": becomes(normalizers.Strip(), ""),
    "punctuation": pieces_between_letters(pre_tokenizers.BertPreTokenizer(), 3),
    "bert_deleted": becomes(bert(clean_text=True), ""),
    "bert_spaces": becomes(bert(clean_text=True), " "),
    "bert_cjk": becomes(bert(handle_chinese_chars=True), " {} "),
    "bert_accents": becomes(bert(strip_accents=True), ""),
    "marks": becomes(normalizers.StripAccents(), ""),
    "digits": pieces_between_letters(pre_tokenizers.Digits(), 3),
    "word": pieces_between_letters(pre_tokenizers.Whitespace(), 1),
    "single_word_neighbours": stops_a_single_word,
    "nmt_deleted": becomes(normalizers.Nmt(), ""),
    "nmt_spaces": becomes(normalizers.Nmt(), " "),
}


@pytest.mark.parametrize("name", storage.read("char_sets"))
def test_char_sets(name):
    chars = unicode.char_set(name)
    assert chars
    assert [c for c in near(chars.bounds) if (ord(c) in chars) != MEMBERSHIP[name](c)] == []


def test_lowercase():
    text = "".join(map(chr, [*range(0xD800), *range(0xE000, 0x20000)]))
    assert text.translate(unicode.lowercase()) == normalizers.Lowercase().normalize_str(text)


def decompose(text, compatibility):
    chars = list(text.translate(unicode.decompositions(compatibility)))
    classes = unicode.combining_classes()
    for end in range(len(chars)):
        for i in range(end, 0, -1):
            if classes.get(ord(chars[i - 1]), 0) > classes.get(ord(chars[i]), 0) > 0:
                chars[i - 1], chars[i] = chars[i], chars[i - 1]
    return "".join(chars)


def compose(text):
    result, starter, last_class = [], None, -1
    for point in map(ord, text):
        this_class = unicode.combining_classes().get(point, 0)
        is_free = starter is not None and last_class < this_class
        if is_free and (result[starter], point) in unicode.compositions():
            result[starter] = unicode.compositions()[result[starter], point]
            continue
        if this_class == 0:
            starter = len(result)
        last_class = this_class or -1
        result.append(point)
    return "".join(map(chr, result))


@pytest.mark.parametrize(
    ("compatibility", "decomposer", "composer"),
    [(False, normalizers.NFD(), normalizers.NFC()), (True, normalizers.NFKD(), normalizers.NFKC())],
)
def test_normal_forms(compatibility, decomposer, composer):
    rng = random.Random(0)
    marks = [*unicode.combining_classes(), *(second for _, second in unicode.compositions())]
    for point in unicode.decompositions(True):
        for text in (chr(point), "".join(map(chr, [point, *rng.choices(marks, k=2)]))):
            parts = decompose(text, compatibility)
            assert parts == decomposer.normalize_str(text)
            if not any("\u1100" <= char <= "\u11ff" for char in parts):  # Hangul is arithmetic.
                assert compose(parts) == composer.normalize_str(text)


def test_scripts():
    scripts = unicode.scripts()
    split = pre_tokenizers.UnicodeScripts().pre_tokenize_str
    classes = {char: int(scripts.lookup(ord(char))) for char in near(scripts.starts)}
    examples = {number: char for char, number in classes.items() if number}
    for char, number in classes.items():
        assert bool(split(char)) == bool(number)
        assert not number or len(split(examples[number] + char)) == 1
    for first in examples.values():
        assert all(len(split(first + other)) == 2 for other in examples.values() if other != first)
    assert len(set(scripts.lookup([ord(char) for char in "漢あアー"]).tolist())) == 1


def regex_classes():
    yield from storage.read("regex_classes")
    for aliases in [*storage.read("regex_categories"), *storage.read("regex_properties")]:
        for name in aliases.split():
            yield from (rf"\p{{{name}}}", rf"[\p{{{name}}}]")


def test_regex_classes():
    for source in regex_classes():
        chars = regex.parse(source).chars
        text = near(chars.bounds)
        inside = chars.contains([ord(char) for char in text])
        outside = "".join(char for char, found in zip(text, inside, strict=True) if not found)
        assert decoders.Replace(Regex(source), "").decode(["".join(text)]) == outside, source
