"""Any sequence of decoders equals the reference or is refused."""

import random

import pytest
from support.decoding import decoding_of, streamed, toy

from tokenloom._compiler.decoding import check_decoders
from tokenloom._errors import UnsupportedError
from tokenloom._formats.readers.tokenizer_json import parse

tokenizers = pytest.importorskip("tokenizers")
D, Regex = tokenizers.decoders, tokenizers.Regex

WORDS = [
    *[
        "",
        " ",
        "  ",
        "a",
        "aa",
        "b",
        "ab",
        " a ",
        "\n",
        "é",
        "Ã",
        "©",
        "Ġa",
        "中",
        "|",
        "a|",
        "<pad>",
    ],
    *["▁", "▁a", "▁▁b▁", "##", "##a", "####b", "a</w>", "</w>", "a</w>b", "</", "w>", "é</w>"],
    *[".", " .", "'", "n", "n't", "'t", "'s", "s", "'ve", "do not", ",", "a" * 15, "▁" + "é" * 20],
]
BYTES = [f"<0x{byte:02X}>" for byte in b"a \n\xc3\xa9\xe2\x96\x81\xff"]
TOKENS = [*WORDS, *BYTES, "<0x+A>", "<0xZZ>", "▁<0x61>"]
SPELLED = [[TOKENS.index(f"<0x{byte:02X}>") for byte in text.encode()] for text in "é▁"]
REGEXES = ["▁", r"\.", "a+", "a*", "^", r"\s+$", r"\A ", r"(?<!\n)^ ", "a|ab", r"b(?!a)", "(?i)A"]


def random_decoder(rng):
    pick = rng.choice
    return pick(
        [
            D.BPEDecoder(pick(["</w>", "a", ""])),
            D.ByteFallback(),
            D.ByteLevel(),
            D.CTC(pick(["<pad>", "a", ""]), pick(["|", "▁", ""]), pick([True, False])),
            D.Fuse(),
            D.Metaspace(pick("▁a "), pick(["always", "first", "never"])),
            D.Replace(
                pick(["▁", "a", "aa", "aab", " ", "</w>", "", "\ufffd"]), pick(["", " ", "aé"])
            ),
            D.Replace(Regex(pick(REGEXES)), pick(["", "x"])),
            D.Strip(pick(" a▁"), rng.randrange(3), rng.randrange(3)),
            D.WordPiece(pick(["##", "a", ""]), pick([True, False])),
        ]
    )


def random_row(rng):
    ids = range(len(TOKENS) + 1)
    units = [[each] for each in rng.sample(ids, 6)] + rng.sample(SPELLED, rng.randrange(2))
    return [each for unit in rng.choices(units, k=rng.randrange(8)) for each in unit]


def cleaned_up(text):
    for spaced in [" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"]:
        text = text.replace(spaced, spaced.strip())
    return text


def reference_text(tokenizer, row, skip):
    """None where the reference panics."""
    try:
        return tokenizer.decode(row, skip_special_tokens=skip)
    except BaseException as error:
        if type(error).__name__ != "PanicException":
            raise
        return None


def check(decoder, rng, row_count):
    tokenizer = toy(TOKENS, decoder, special=["<s>"])
    clean_up, skip = rng.random() < 0.5, rng.random() < 0.5
    decoding = decoding_of(tokenizer, clean_up=clean_up)
    rows = [random_row(rng) for _ in range(row_count)]
    texts = decoding.text(rows, skip_special_tokens=skip)
    assert decoding.textprocess(decoding.decode(rows, skip_special_tokens=skip)) == texts
    flagged = decoding.rows_unlike_reference(rows, texts, skip_special_tokens=skip)
    for number, (row, text) in enumerate(zip(rows, texts, strict=True)):
        context = (decoder, [tokenizer.id_to_token(each) for each in row], clean_up, skip)
        assert "".join(streamed(decoding, row, skip_special_tokens=skip)) == text, context
        expected = reference_text(tokenizer, row, skip)
        if expected is not None and number not in flagged:
            assert text == (cleaned_up(expected) if clean_up else expected), context


def test_random_sequences_equal_the_reference_or_are_refused():
    rng = random.Random(0)
    refused = 0
    for _ in range(400):
        decoder = D.Sequence([random_decoder(rng) for _ in range(rng.randrange(5))])
        try:
            check_decoders(parse(toy(["a"], decoder).to_str(), origin="test"))
        except UnsupportedError:
            refused += 1
        else:
            check(decoder, rng, 40)
    assert refused < 100


IN_USE = {
    "none": None,
    "bpe": D.BPEDecoder(),
    "ctc": D.CTC(),
    "wordpiece": D.WordPiece(),
    "metaspace": D.Metaspace(),
    "byte-level": D.ByteLevel(),
    "llama": [D.Replace("▁", " "), D.ByteFallback(), D.Fuse(), D.Strip(" ", 1, 0)],
    "gemma": [D.Replace("▁", " "), D.ByteFallback(), D.Fuse()],
    "metaspace-bytes": [D.Metaspace(), D.ByteFallback(), D.Fuse()],
    "bytes-metaspace": [D.ByteFallback(), D.Metaspace()],
    "byte-level-suffix": [D.ByteLevel(), D.Replace("</w>", " "), D.Strip(" ", 0, 1)],
    "regex": [
        D.ByteFallback(),
        D.Replace(Regex("▁"), " "),
        D.Fuse(),
        D.Replace(Regex(r"(?<!\n)^ "), ""),
    ],
}


@pytest.mark.parametrize("name", IN_USE)
def test_the_sequences_in_use_are_run(name):
    decoder = D.Sequence(IN_USE[name]) if isinstance(IN_USE[name], list) else IN_USE[name]
    for seed in range(4):
        check(decoder, random.Random(seed), 500)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([D.Fuse(), D.ByteLevel()], "Fuse, ByteLevel .* before the tokens are joined"),
        ([D.ByteLevel(), D.Replace(Regex("a+"), "")], r"a\+.* must be a literal"),
        ([D.ByteFallback(), D.WordPiece()], "ByteFallback, WordPiece .* put Fuse before it"),
        ([D.WordPiece(), D.CTC()], "CTC must come before"),
        ([D.Replace(Regex(r"(a)\1"), "")], "decoder sequence Replace"),
    ],
)
def test_a_refusal_names_the_decoder(steps, message):
    spec = parse(toy(["a"], D.Sequence(steps)).to_str(), origin="test")
    with pytest.raises(UnsupportedError, match=message):
        check_decoders(spec)
