"""Small tokenizers laid out as the published ones are, with vocabularies learnt from made-up text.

They are seeded, and need neither outside data nor the hub.
"""

import collections
import functools
import itertools
import json
import random
import struct

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, processors, trainers
from tokenizers import pre_tokenizers as splitters

from support import HARD_TEXTS
from support.split_patterns import PATTERNS

SPECIAL_TOKENS = ["<unk>", "<s>", "</s>"]
BYTE_PIECES = [f"<0x{byte:02X}>" for byte in range(256)]
BYTE_LEVEL_ALPHABET = sorted(splitters.ByteLevel.alphabet())
LEARNT_PIECES = 2500

# Text

LATIN = [c + v for c in ["", *"bcdfghklmnprstvw", "th", "st"] for v in [*"aeiou", "er", "ing"]]
SYLLABLES = {
    "latin": LATIN,
    "accented": [*LATIN[:40], *"éèüßñåçộữ", "e\u0301"],
    "cyrillic": [c + v for c in "бвдклмнпрст" for v in "аеиоуяё"],
    "devanagari": [c + v for c in "कगतनमरलस" for v in ["", *"\u093e\u093f\u0947\u094d"]],
    "hangul": [chr(0xAC00 + 28 * i) for i in range(0, 399, 7)],
    "han": [*(chr(0x4E00 + 53 * i) for i in range(300)), *"のはをカー"],
    "thai": [c + v for c in "กคงนมรส" for v in ["", *"\u0e32\u0e31\u0e35\u0e33"]],
}
UNSPACED_SCRIPTS = {"han", "thai"}
SEPARATORS = {" ": 150, ", ": 12, ". ": 10, "\n": 4, ".\n\n": 2, "\n    ": 3, ":\n\t": 1, "  ": 2}
SEPARATORS |= dict.fromkeys([*"-_/(=", ") ", "'s ", "'LL ", "\r\n", ' "', "... ", " 😀", "</s>"], 1)


@functools.cache
def _lexicon(script):
    """Words, and cumulative weights that follow Zipf's law."""
    rng = random.Random(script)
    lengths = [rng.choice([1, 2, 2, 3, 3, 4, 5, 9][: 2 + rank // 20]) for rank in range(4000)]
    words = ["".join(rng.choices(SYLLABLES[script], k=length)) for length in lengths]
    return words, list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))


def _document(rng):
    script = rng.choice([*SYLLABLES, *["latin"] * 6])
    words, weights = _lexicon(script)
    parts = []
    for word in rng.choices(words, cum_weights=weights, k=rng.choice([3, 20, 60, 300])):
        number = str(rng.randrange(10 ** rng.randint(1, 8)))
        parts += rng.choices([word, word.title(), word.upper(), number], [85, 9, 2, 4])
        if script in UNSPACED_SCRIPTS:
            parts += rng.choices(["", "，", "。", " ", "\n"], [85, 7, 4, 3, 1])
        else:
            parts += rng.choices(list(SEPARATORS), SEPARATORS.values())
    return "".join(parts)


def made_up_documents(seed, count):
    """Prose-like text in seven scripts, of about 550 characters each on average."""
    rng = random.Random(seed)
    return [_document(rng) for _ in range(count)]


@functools.cache
def _training_text():
    return [*made_up_documents("training", 120), *HARD_TEXTS[::2]]


# Vocabularies


def _words(tokenizer):
    """What the tokenizer's steps hand its model, most common first."""
    texts = _training_text()
    if tokenizer.normalizer:
        texts = map(tokenizer.normalizer.normalize_str, texts)
    split = tokenizer.pre_tokenizer.pre_tokenize_str
    counts = collections.Counter(word for text in texts for word, _ in split(text))
    return [word for word, _ in counts.most_common()]


def _substrings(words):
    """Every character, then the most common longer substrings."""
    counts = collections.Counter(
        word[start : start + size]
        for word in words[:1500]
        for size in (2, 3, 4, 6, 9)
        for start in range(len(word) - size + 1)
    )
    return [*sorted(set("".join(words))), *dict(counts.most_common(LEARNT_PIECES))]


def _numbered(pieces):
    return {piece: i for i, piece in enumerate(dict.fromkeys([*SPECIAL_TOKENS, *pieces]))}


def _train_bpe(tokenizer, first_pieces, **options):
    """The pieces and merges that the reference's trainer finds."""
    # Given as special tokens, the first pieces get fixed ids, by which the trainer breaks ties.
    trainer = trainers.BpeTrainer(
        vocab_size=LEARNT_PIECES, special_tokens=first_pieces, show_progress=False, **options
    )
    learner = Tokenizer.from_str(tokenizer.to_str())
    learner.train_from_iterator(_training_text(), trainer)
    model = json.loads(learner.to_str())["model"]
    return list(model["vocab"]), [tuple(pair) for pair in model["merges"]]


def _every_merge(pieces):
    """Each way to join two pieces into a third, as converters from other formats list them."""
    known = set(pieces)
    halves = ((piece[:at], piece[at:]) for piece in pieces for at in range(1, len(piece)))
    return [pair for pair in halves if known.issuperset(pair)]


def _character_map(rules):
    """SentencePiece's format: a Darts double array, here with 256 units for each node."""
    has_leaf, is_value, offset_shift = 1 << 8, 1 << 31, 10
    units, replacements, children = [0] * 512, b"", {b"": 256}
    units[0] = children[b""] << offset_shift
    for old, new in rules.items():
        key = old.encode()
        for end in range(1, len(key) + 1):
            at = children[key[: end - 1]] ^ key[end - 1]
            if key[:end] not in children:
                children[key[:end]] = len(units)
                units[at] = (at ^ len(units)) << offset_shift | key[end - 1]
                units += [0] * 256
        units[at] |= has_leaf
        units[children[key]] = is_value | len(replacements)
        replacements += new.encode() + b"\0"
    return struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units) + replacements


# Tokenizers


def _with_steps(normalizer, pre_tokenizer, decoder, post_processor=None):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    tokenizer.decoder, tokenizer.post_processor = decoder, post_processor
    return tokenizer


def _template(single):
    return processors.TemplateProcessing(single, special_tokens=[("<s>", 1), ("</s>", 2)])


def _wordpiece(lowercase):
    tokenizer = _with_steps(
        normalizers.BertNormalizer(lowercase=lowercase),
        splitters.BertPreTokenizer(),
        decoders.WordPiece(),
        _template("<s> $A </s>"),
    )
    words = _words(tokenizer)
    parts = _substrings(words)
    pieces = [*parts, *words[:800], *(f"##{part}" for i, part in enumerate(parts) if i % 20)]
    tokenizer.model = models.WordPiece(_numbered(pieces), unk_token="<unk>")
    return tokenizer


def _word_level():
    tokenizer = _with_steps(normalizers.Lowercase(), splitters.Whitespace(), None)
    tokenizer.model = models.WordLevel(_numbered(_words(tokenizer)[:3000]), "<unk>")
    return tokenizer


def _unigram(byte_fallback):
    rules = {"\n": " ", "\t": " ", "\r": " ", "\xa0": " ", "\u3000": " ", "，": ",", "…": "..."}
    rules |= {"ﬁ": "fi", "ａ": "a", "½": "1⁄2", "e\u0301": "é", "\u0e33": "\u0e4d\u0e32"}
    steps = [normalizers.Precompiled(_character_map(rules))]
    if byte_fallback:  # Otherwise laid out as XLM-R, and with it as T5.
        splitter = splitters.Sequence([splitters.WhitespaceSplit(), splitters.Metaspace()])
        decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback()])
    else:
        steps.append(normalizers.Replace(Regex(" {2,}"), " "))
        splitter, decoder = splitters.Metaspace(), decoders.Metaspace()
    tokenizer = _with_steps(normalizers.Sequence(steps), splitter, decoder, _template("$A </s>"))
    words, rng = _words(tokenizer), random.Random(0)
    pieces = _numbered([*BYTE_PIECES * byte_fallback, *_substrings(words), *words[:500]])
    # Scores in quarters add up exactly, so that paths often tie.
    scored = [(piece, -rng.randint(16, 48) / 4) for piece in pieces]
    tokenizer.model = models.Unigram(scored, unk_id=0, byte_fallback=byte_fallback)
    return tokenizer


def _byte_level(*patterns, ignore_merges, normalizer=None, converted=False, unused_pieces=0):
    """Without patterns it splits as GPT-2 does. `unused_pieces` push half of the ids up."""
    steps = [splitters.Split(Regex(PATTERNS[name]), "isolated") for name in patterns]
    spell = splitters.ByteLevel(add_prefix_space=False, use_regex=not patterns)
    tokenizer = _with_steps(
        normalizer,
        splitters.Sequence([*steps, spell]) if patterns else spell,
        decoders.ByteLevel(),
        processors.ByteLevel(trim_offsets=False),
    )
    pieces, merges = _train_bpe(tokenizer, BYTE_LEVEL_ALPHABET)
    if converted:
        merges = _every_merge(pieces)
    unused = [f"unused{i}" for i in range(unused_pieces)]
    whole_words = _words(tokenizer)[:2000]  # No merge leads to many, so ignore_merges matters.
    vocab = _numbered([*pieces[::2], *unused, *pieces[1::2], *whole_words])
    tokenizer.model = models.BPE(vocab, merges, ignore_merges=ignore_merges)
    return tokenizer


def _roberta():
    tokenizer = _byte_level(ignore_merges=False)
    tokenizer.pre_tokenizer = splitters.ByteLevel(add_prefix_space=True)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 1))
    return tokenizer


def _clip():
    spaces = normalizers.Replace(Regex(r"\s+"), " ")
    split = splitters.Split(Regex(PATTERNS["clip"]), "removed", invert=True)
    tokenizer = _with_steps(
        normalizers.Sequence([normalizers.NFC(), spaces, normalizers.Lowercase()]),
        splitters.Sequence([split, splitters.ByteLevel(add_prefix_space=False)]),
        decoders.ByteLevel(),
        _template("<s> $A </s>"),
    )
    suffix = {"end_of_word_suffix": "</w>"}
    alphabet = [char + end for end in ("", "</w>") for char in BYTE_LEVEL_ALPHABET]
    pieces, merges = _train_bpe(tokenizer, alphabet, **suffix)
    tokenizer.model = models.BPE(_numbered(pieces), merges, unk_token="<unk>", **suffix)
    return tokenizer


@functools.cache
def _sentencepiece_pieces():
    """As in SentencePiece, a space only starts a piece, and rare characters have none."""
    words = splitters.Sequence([splitters.Metaspace(), splitters.Split("\n", "isolated")])
    pieces, _ = _train_bpe(_with_steps(None, words, None), [])
    pieces = [piece for piece in pieces if not set(piece) & set("\n\t\r😀ñ一")]
    return [*pieces, *("▁" * count for count in range(2, 9))]


def _byte_fallback(normalizer, pre_tokenizer, *, more_pieces=(), unused_pieces=0):
    """BPE that takes a whole text as one word."""
    undo = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    decoder = decoders.Sequence([*undo, decoders.Strip(" ", left=1)])
    tokenizer = _with_steps(normalizer, pre_tokenizer, decoder, _template("<s> $A"))
    pieces = list(dict.fromkeys([*_sentencepiece_pieces(), *more_pieces]))
    unused = [f"unused{i}" for i in range(unused_pieces)]
    vocab = _numbered([*BYTE_PIECES, *pieces[::2], *unused, *pieces[1::2]])
    options = {"unk_token": "<unk>", "fuse_unk": True, "byte_fallback": True}
    tokenizer.model = models.BPE(vocab, _every_merge(pieces), **options)
    return tokenizer


def _mistral():
    return _byte_fallback(None, splitters.Metaspace(prepend_scheme="first", split=False))


def _mistral_legacy():
    steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    return _byte_fallback(normalizers.Sequence(steps), None)


def _gemma():
    """It has runs of line breaks, a piece with a space inside, and ids of more than 17 bits."""
    return _byte_fallback(
        normalizers.Replace(" ", "▁"),
        splitters.Split(" ", "merged_with_previous"),
        more_pieces=["\n", "\n\n", "\n\n\n", "\t", "\t\t", ">", "<", "/", "▁<", "▁</", ">▁</"],
        unused_pieces=2**17,
    )


_BYTE_LEVEL = {
    "gpt2": _byte_level,
    "llama3": functools.partial(_byte_level, "cl100k", converted=True),
    "qwen": functools.partial(_byte_level, "qwen2", normalizer=normalizers.NFC()),
    "o200k": functools.partial(_byte_level, "o200k", converted=True, unused_pieces=2**16),
    "deepseek": functools.partial(
        _byte_level, "deepseek_v3_digits", "deepseek_v3_cjk", "deepseek_v3_words"
    ),
}
_BUILDERS = {
    "wordpiece": functools.partial(_wordpiece, lowercase=True),
    "wordpiece-cased": functools.partial(_wordpiece, lowercase=False),
    **{
        name + "-ignore-merges" * ignore: functools.partial(build, ignore_merges=ignore)
        for name, build in _BYTE_LEVEL.items()
        for ignore in (False, True)
    },
    "roberta": _roberta,
    "clip": _clip,
    "mistral": _mistral,
    "mistral-legacy": _mistral_legacy,
    "gemma": _gemma,
    "unigram": functools.partial(_unigram, byte_fallback=False),
    "unigram-byte-fallback": functools.partial(_unigram, byte_fallback=True),
    "word-level": _word_level,
}
SMALL_MODELS = list(_BUILDERS)


@functools.cache
def small_reference(model):
    """A tokenizer of the reference library. Shared: do not change it."""
    tokenizer = _BUILDERS[model]()
    tokenizer.add_special_tokens(SPECIAL_TOKENS)
    return tokenizer
