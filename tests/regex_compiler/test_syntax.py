"""Each construct means what it means to Oniguruma, or is refused with its place."""

import itertools
import random

import pytest
from regex_compiler import random_patterns
from regex_compiler.runner import assert_same_matches, matches

from tokenloom._compiler import regex
from tokenloom._errors import FormatError, UnsupportedError


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        ("a|ab", "ab", ["a"]),
        ("(?:a|ab)c", "abc", ["abc"]),
        ("a+?", "aa", ["a", "a"]),
        ("a*", "baab", ["", "aa", ""]),
        ("(?:|a)*", "aa", ["", "", ""]),
        (r"\s+(?!\S)", "a   b  ", ["  ", "  "]),
        (r"\d{1,3}+", "12345", ["12345"]),
        (r"\d{3,1}\d", "123 1234", ["1234"]),
        ("a{2}?b", "ab", ["b"]),
        ("a{,2}", "aaa", ["aa", "a"]),
        ("a{x}", "a{x}", ["a{x}"]),
        ("a++a|b", "aab", ["b"]),
        ("(?>a|b)c", "bc", ["bc"]),
        ("^.", "ab\ncd", ["a", "c"]),
        ("^", "a\n", [""]),
        ("^.*", "ab\ncd", ["ab", "cd"]),
        (".$", "ab\ncd", ["b", "d"]),
        (r"\A.|.\z", "ab\ncd", ["a", "d"]),
        (r"\b.", "ab ²c", ["a", " ", "²"]),
        (r"[\w]+|\p{Word}", "a²b", ["a", "²", "b"]),
        (r"[\p{Word}]+", "a²b", ["a", "b"]),
        (r"(?<=^|\s)a(?=\s|$)", "a ba a ab", ["a", "a"]),
        ("(?<!a)b+", "abbb", ["bb"]),
        ("(?m)a.", "a\n", ["a\n"]),
        ("(?x) a + # why\n b [ ]", "aab ", ["aab "]),
        ("a(?i)b|c", "aB aC c", ["aB", "aC"]),
        ("(?i:'s)", "'ſ'S", ["'ſ", "'S"]),
        ("(?i)ss", "ß Sſ", ["ß", "Sſ"]),
        ("(?i)sss", "ßs sß", ["ßs"]),
        ("(?i)[ß]", "SS", ["SS"]),
        ("(?i)[^k]", "K\u212ax", ["x"]),
        (r"(?i)\p{Lu}", "aA", ["A"]),
        (r"\h+", "fg 1", ["f", "1"]),
        (r"\R", "\r\n\r\u2028", ["\r\n", "\r", "\u2028"]),
        (r"\x41\x{1F600}\u00e9\011", "A😀é\t", ["A😀é\t"]),
        (r"[a-z&&[^aeiou]]+", "strong", ["str", "ng"]),
        ("[]a-]+", "a]-b", ["a]-"]),
        (r"[[:^alpha:]]\p{ greek }\P{L}", "1α2", ["1α2"]),
        ("(?<name>a)(b)", "ab", ["ab"]),
    ],
)
def test_constructs(source, text, expected):
    assert matches(source, text) == expected
    assert_same_matches(source, [text])


def test_nested_quantifiers():
    quantifiers = ["?", "*", "+", "??", "*?", "+?"]
    for inner, outer, then in itertools.product(quantifiers, quantifiers, ["", "b"]):
        assert_same_matches(f"(?:a{inner}){outer}{then}", ["aaab", "baa"])


def test_case_folding_of_random_words():
    rng = random.Random(0)
    letters = "sSßẞſtfiﬁﬃﬀﬅİʼnŉιΐᾳαᾼ\u0307\u0308\u0301"
    for template in ["(?i){}", "(?i)[{}]", "(?i)[^{}]", "(?i)s(?:{})", "(?i){}+"] * 40:
        word = "".join(rng.choices(letters, k=rng.randint(1, 3)))
        texts = [word.upper(), word.casefold(), "ß" + word[1:], "".join(rng.choices(letters, k=40))]
        assert_same_matches(template.format(word), texts)


@pytest.mark.parametrize("make_pattern", [random_patterns.well_formed, random_patterns.jumbled])
def test_random_patterns(make_pattern):
    assert sum(random_patterns.check(make_pattern, seed) for seed in range(1000)) > 300


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("ab(c", "parenthesis that is never closed at character 3"),
        ("a)", "never opened at character 2"),
        ("a[bc", "bracket that is never closed at character 2"),
        ("[z-a]", "range"),
        ("*a", "nothing to repeat"),
        ("^*", "repeated anchor"),
        ("a\\", "backslash"),
        ("a{100001}", "count above"),
        ("a{100001b", "count above"),
        ("a{1,100001", "count above"),
        pytest.param("a{" + "9" * 5000 + "}", "count above", id="a count of 5000 digits"),
        ("(?z)", "unknown kind of group"),
    ],
)
def test_malformed_patterns(source, message):
    assert not random_patterns.reference_accepts(source)
    with pytest.raises(FormatError, match=message):
        regex.parse(source)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (r"(a)\1", "backreference at character 4"),
        ("(?'s|'t)", "group name that is not a word"),
        ("(?<a-b>c)", "group name that is not a word"),
        ("a(?=bc)", r"lookahead .* at character 2 \(`\(\?=bc\)`\)"),
        ("(?<=ab)c", "lookbehind"),
        ("(?:ab)++", "possessive"),
        (r"a\Z", "two characters ahead"),
        (r"\X", "grapheme"),
        (r"\xe4\xb8\xad", "raw byte"),
        ("(?~a)", "special group"),
        ("(?:a?){2}", "can be empty"),
        ("(?i)s{1}s", "count of one"),
        (r"\b.*x", "before an opening"),
        (r"(?m)$.*+", "before an opening"),
    ],
)
def test_unsupported_patterns(source, message):
    assert random_patterns.reference_accepts(source)
    with pytest.raises(UnsupportedError, match=message):
        regex.parse(source)


@pytest.mark.parametrize("source", ["(?<!(?!))b", "(?<=(?:(?!)))b", "(?<=a|(?!))b"])
def test_a_lookahead_in_a_lookbehind_is_refused(source):
    assert not random_patterns.reference_accepts(source)
    with pytest.raises(UnsupportedError, match="a lookahead in a lookbehind"):
        regex.parse(source)


@pytest.mark.parametrize("source", ["(?<!(a))b", "(?<!(?i:(?<n>a)))b"])
def test_a_capture_in_a_negative_lookbehind(source):
    assert not random_patterns.reference_accepts(source)
    with pytest.raises(UnsupportedError, match="capturing group in a negative lookbehind"):
        regex.parse(source)


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        ("a" * 10_001, "10,000 characters"),
        ("(" * 2000 + ")" * 2000, "50 levels"),
        ("[" * 2000 + "a" + "]" * 2000, "50 levels"),
        ("a" + "{1,2}" * 1000, "50 levels"),
        ("(?:(?:a{1000}){1000}){1000}", "20,000 elements"),
        ("[ab]*a[ab]{30}", "10,000 states"),
        ("a?" * 2000, "steps"),
        ("".join(map(chr, range(0x4E00, 0x4F00))), "254 classes"),
        ("".join(map(chr, range(0x4E00, 0x7000))), "1,000 kinds"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_limits(source, limit):
    with pytest.raises(UnsupportedError, match=limit):
        regex.build_dfa(regex.parse(source))


def test_the_deepest_nesting_allowed_compiles():
    assert matches("(?:b|a" * 49 + "c" + ")?" * 49, "aab") == ["aab"]


def test_errors_print_no_control_characters():
    with pytest.raises(FormatError) as caught:
        regex.parse("\x1b[2J")
    assert str(caught.value).isprintable()
