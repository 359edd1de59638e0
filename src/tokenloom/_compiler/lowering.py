"""Expresses each normalizer and pre-tokenizer of a spec as steps that the core has."""

from typing import assert_never

from tokenloom._compiler import regex, unicode
from tokenloom._compiler.regex import Alternation, Chars, Dfa, Repeat
from tokenloom._compiler.steps.char_maps import CharMap, SpellBytes
from tokenloom._compiler.steps.precompiled import Precompiled
from tokenloom._compiler.steps.rewriters import MarkSpaces, Prepend, Replace, Strip
from tokenloom._compiler.steps.splitters import FixedLength, Scripts, Split
from tokenloom._compiler.steps.step import Step
from tokenloom._compiler.steps.unicode_form import UnicodeForm
from tokenloom._compiler.unicode import CharSet, char_set
from tokenloom._errors import FormatError, UnsupportedError
from tokenloom._spec import normalizers, pre_tokenizers
from tokenloom._spec.byte_level import SPLIT_PATTERN
from tokenloom._spec.patterns import Pattern, Regex


def lower_normalizer(normalizer: normalizers.Normalizer) -> list[Step]:
    match normalizer:
        case normalizers.BertNormalizer():
            return _bert_normalizer(normalizer)
        case normalizers.Plain(name):
            return [_plain_normalizer(name)]
        case normalizers.Precompiled(charsmap):
            return [Precompiled(charsmap)]
        case normalizers.Prepend(prefix):
            return [Prepend(prefix)] if prefix else []
        case normalizers.Replace(pattern, content):
            return [Replace(_compile(pattern, "the Replace normalizer"), content)]
        case normalizers.Strip(left, right):
            return [Strip(left, right)]
    assert_never(normalizer)


def lower_pre_tokenizer(pre_tokenizer: pre_tokenizers.PreTokenizer) -> list[Step]:
    match pre_tokenizer:
        case pre_tokenizers.ByteLevel(add_prefix_space, _, use_regex):
            steps: list[Step] = [MarkSpaces(" ", "always")] if add_prefix_space else []
            if use_regex:
                steps.append(Split(_compile(Regex(SPLIT_PATTERN), "ByteLevel"), "Isolated"))
            return [*steps, SpellBytes()]
        case pre_tokenizers.CharDelimiterSplit(delimiter):
            return [Split(_one_of(CharSet.of(delimiter)), "Removed")]
        case pre_tokenizers.Digits(individual):
            return [Split(_one_of(char_set("digits")), "Isolated" if individual else "Contiguous")]
        case pre_tokenizers.FixedLength(length):
            return [FixedLength(length)]
        case pre_tokenizers.Metaspace(marker, scheme, split):
            splitter = [Split(_one_of(CharSet.of(marker)), "MergedWithNext")] if split else []
            return [MarkSpaces(marker, scheme), *splitter]
        case pre_tokenizers.Plain(name):
            return [Scripts() if name == "UnicodeScripts" else _word_splitter(name)]
        case pre_tokenizers.Punctuation(behavior):
            return [Split(_one_of(char_set("punctuation")), behavior)]
        case pre_tokenizers.Split():
            return _split(pre_tokenizer)
    assert_never(pre_tokenizer)


def _split(split: pre_tokenizers.Split) -> list[Step]:
    if isinstance(split.pattern, Regex):
        if grouping := regex.parse_grouping(split.pattern.source):
            runs, groups = grouping
            return [Split(regex.build_dfa(runs), split.behavior, split.invert, groups)]
        starts = regex.parse_group_starts(split.pattern.source)
        if starts and split.behavior == "Isolated":
            return [Split(regex.build_dfa(node), "MergedWithNext") for node in starts]
    return [Split(_compile(split.pattern, "the Split pre-tokenizer"), split.behavior, split.invert)]


def _bert_normalizer(bert: normalizers.BertNormalizer) -> list[Step]:
    strip_accents = bert.lowercase if bert.strip_accents is None else bert.strip_accents
    cleaning = CharMap(
        deleted=char_set("bert_deleted") if bert.clean_text else CharSet(),
        replaced=_to_spaces(char_set("bert_spaces")) if bert.clean_text else {},
        spaced_out=char_set("bert_cjk") if bert.handle_chinese_chars else CharSet(),
    )
    folding = CharMap(
        deleted=char_set("bert_accents") if strip_accents else CharSet(),
        replaced=unicode.lowercase() if bert.lowercase else {},
    )
    steps: list[Step] = [cleaning]
    if strip_accents:
        steps.append(UnicodeForm(compatibility=False, compose=False))
    return [*steps, folding] if strip_accents or bert.lowercase else steps


def _plain_normalizer(name: str) -> Step:
    match name:
        case "ByteLevel":
            return SpellBytes()
        case "Lowercase":
            return CharMap(replaced=unicode.lowercase())
        case "Nmt":
            return CharMap(char_set("nmt_deleted"), _to_spaces(char_set("nmt_spaces")))
        case "StripAccents":
            return CharMap(deleted=char_set("marks"))
    return UnicodeForm(compatibility="K" in name, compose=name.endswith("C"))


def _to_spaces(chars: CharSet) -> dict[int, str]:
    return dict.fromkeys((chars - CharSet.of(" ")).code_points().tolist(), " ")


def _word_splitter(name: str) -> Split:
    visible = ~char_set("whitespace")
    words: regex.Node
    if name == "BertPreTokenizer":
        marks = char_set("punctuation")
        words = Alternation((Chars(marks), _run_of(visible - marks)))
    elif name == "Whitespace":
        words = Alternation((_run_of(char_set("word")), _run_of(visible - char_set("word"))))
    else:
        words = _run_of(visible)
    return Split(regex.build_dfa(words), "Removed", invert=True)


def _run_of(chars: CharSet) -> regex.Node:
    return Repeat(Chars(chars), 1, None)


def _one_of(chars: CharSet) -> Dfa:
    return regex.build_dfa(Chars(chars))


def _compile(pattern: Pattern, component: str) -> Dfa:
    try:
        node = regex.parse(pattern.source) if isinstance(pattern, Regex) else regex.literal(pattern)
        return regex.build_dfa(node)
    except (FormatError, UnsupportedError) as error:
        raise type(error)(f"{component}: {error}") from None
