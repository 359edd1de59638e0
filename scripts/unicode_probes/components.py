"""Probes of the normalizers, pre-tokenizers and added tokens, one character at a time."""

from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers

from tokenloom._compiler.unicode import CharSet
from unicode_probes import (
    CHARACTERS,
    Entries,
    agreed,
    changes,
    mapping_entries,
    set_entries,
    text_of,
    where,
)


def char_sets() -> Entries:
    whitespace = _whitespace()
    cleaned = changes(_bert(clean_text=True).normalize_str)
    nmt = changes(normalizers.Nmt().normalize_str)
    assert {*cleaned.values(), *nmt.values()} == {"", " "}
    space_out = _bert(handle_chinese_chars=True).normalize_str
    return set_entries(
        {
            "whitespace": whitespace,
            "punctuation": agreed(
                "punctuation",
                _splits(pre_tokenizers.Punctuation()),
                _splits(pre_tokenizers.BertPreTokenizer()) - whitespace,
            ),
            "bert_deleted": _mapped_to("", cleaned),
            "bert_spaces": _mapped_to(" ", cleaned) | CharSet.of(" "),
            "bert_cjk": where(lambda char: space_out(char) == f" {char} "),
            "bert_accents": _deleted_by(_bert(strip_accents=True)),
            "marks": _deleted_by(normalizers.StripAccents()),
            "digits": _splits(pre_tokenizers.Digits()),
            "word": CharSet.of(CHARACTERS) - _splits(pre_tokenizers.Whitespace()),
            "single_word_neighbours": _single_word_neighbours(),
            "nmt_deleted": _mapped_to("", nmt),
            "nmt_spaces": _mapped_to(" ", nmt) | CharSet.of(" "),
        }
    )


def lowercase() -> Entries:
    mapping = changes(normalizers.Lowercase().normalize_str)
    assert mapping == changes(_bert(lowercase=True).normalize_str)
    return mapping_entries(mapping)


def scripts() -> Entries:
    """Scripts have no visible names, so they are numbered from 1 by their first character."""
    split = pre_tokenizers.UnicodeScripts().pre_tokenize_str
    runs_by_script: list[str] = []
    for run, _ in split(text_of(where(split))):
        for index, members in enumerate(runs_by_script):
            if len(split(members[0] + run[0])) == 1:
                runs_by_script[index] += run
                break
        else:
            runs_by_script.append(run)
    return set_entries({str(n): CharSet.of(runs) for n, runs in enumerate(runs_by_script, 1)})


def _bert(**step: bool) -> normalizers.Normalizer:
    steps = ["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"]
    return normalizers.BertNormalizer(**(dict.fromkeys(steps, False) | step))


def _mapped_to(result: str, mapping: dict[str, str]) -> CharSet:
    return CharSet.of("".join(char for char in mapping if mapping[char] == result))


def _deleted_by(normalizer: normalizers.Normalizer) -> CharSet:
    return where(lambda char: not normalizer.normalize_str(char))


def _dropped_by(pre_tokenizer: pre_tokenizers.PreTokenizer) -> CharSet:
    return where(lambda char: not pre_tokenizer.pre_tokenize_str(char))


def _splits(pre_tokenizer: pre_tokenizers.PreTokenizer) -> CharSet:
    return where(lambda char: len(pre_tokenizer.pre_tokenize_str(f"a{char}a")) > 1)


def _whitespace() -> CharSet:
    return agreed(
        "whitespace",
        _dropped_by(pre_tokenizers.WhitespaceSplit()),
        _dropped_by(pre_tokenizers.Whitespace()),
        _dropped_by(pre_tokenizers.BertPreTokenizer()),
        _deleted_by(normalizers.Strip(left=True, right=False)),
        _deleted_by(normalizers.Strip(left=False, right=True)),
        _makes_one_token("{}<t>", lstrip=True),
        _makes_one_token("<t>{}", rstrip=True),
    )


def _single_word_neighbours() -> CharSet:
    return agreed(
        "the neighbours of a single word",
        _makes_one_token("{}<t>", single_word=True),
        _makes_one_token("<t>{}", single_word=True),
    )


def _makes_one_token(template: str, **flag: bool) -> CharSet:
    """The characters that the added token <t> absorbs, or that keep it from matching."""
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    tokenizer.add_tokens([AddedToken("<t>", **flag)])
    found = []
    for start in range(0, len(CHARACTERS), 10_000):
        chars = CHARACTERS[start : start + 10_000]
        rows = tokenizer.encode_batch_fast([template.format(char) for char in chars])
        found += [ord(char) for char, row in zip(chars, rows, strict=True) if len(row) == 1]
    return CharSet.of(found)
