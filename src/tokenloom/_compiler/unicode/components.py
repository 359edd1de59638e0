"""What the reference's normalizers, pre-tokenizers and added tokens know about characters.

Results are cached and shared: do not change them.
"""

import functools

import numpy as np

from tokenloom._compiler.unicode import storage
from tokenloom._compiler.unicode.sets import CODE_POINTS, CharSet, Partition


@functools.cache
def char_set(name: str) -> CharSet:
    """One of these sets:

    whitespace              for Strip, lstrip, rstrip and every pre-tokenizer that splits on it
    punctuation             for BertPreTokenizer and Punctuation; includes ASCII symbols
    bert_deleted            deleted by BertNormalizer's clean_text
    bert_spaces             turned into a space by clean_text; includes the space
    bert_cjk                given a space on either side by handle_chinese_chars
    bert_accents            dropped by strip_accents, which applies NFD first
    marks                   dropped by StripAccents
    digits                  for Digits
    word                    word characters of the Whitespace pre-tokenizer
    single_word_neighbours  stop a single_word added token beside them from matching
    nmt_deleted             deleted by Nmt
    nmt_spaces              turned into a space by Nmt; includes the space
    """
    return storage.parse_set(storage.read("char_sets")[name])


@functools.cache
def lowercase() -> dict[int, str]:
    """The characters that Lowercase changes."""
    return storage.read_mapping("lowercase")


@functools.cache
def decompositions(compatibility: bool) -> dict[int, str]:
    """NFD or NFKD of each character that it changes, apart from Hangul syllables."""
    if compatibility:
        return decompositions(False) | storage.read_mapping("compatibility_decompositions")
    return storage.read_mapping("canonical_decompositions")


@functools.cache
def combining_classes() -> dict[int, int]:
    """The canonical combining classes that are not zero."""
    return {
        code_point: int(number)
        for number, members in storage.read("combining_classes").items()
        for code_point in storage.parse_set(members).code_points().tolist()
    }


@functools.cache
def compositions() -> dict[tuple[int, int], int]:
    """The pairs that NFC joins, apart from Hangul."""
    pairs = storage.read_mapping("compositions")
    return {(ord(pair[0]), ord(pair[1])): composite for composite, pair in pairs.items()}


@functools.cache
def scripts() -> Partition:
    """The scripts of UnicodeScripts. Class 0 goes with any script: the space and the unknown."""
    classes = np.zeros(CODE_POINTS, dtype=np.uint8)
    for number, members in storage.read("scripts").items():
        for first, last in storage.parse_set(members).to_ranges():
            classes[first : last + 1] = int(number)
    starts = np.append(0, np.flatnonzero(classes[1:] != classes[:-1]) + 1)
    return Partition.merged(starts, classes[starts])


@functools.cache
def grapheme_class(name: str) -> CharSet:
    """A class of Unicode's grapheme cluster rules (UAX #29), as Precompiled sees it."""
    return storage.parse_set(storage.read("graphemes")[name])
