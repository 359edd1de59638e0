"""Rank files give tiktoken's ids."""

import base64
import random

import pytest
from support import HARD_TEXTS, data
from tokenizers import Tokenizer

import tokenloom
from tokenloom import FormatError, UnsupportedError
from tokenloom._formats.readers.tokenizer_json import serialize
from tokenloom._formats.sources import read_source

tiktoken = pytest.importorskip("tiktoken")

BYTES = [bytes([byte]) for byte in range(256)]


def random_texts(alphabet, count):
    rng = random.Random(0)
    return ["".join(rng.choices(alphabet, k=rng.randint(1, 12))) for _ in range(count)]


TEXTS = [*HARD_TEXTS, *random_texts([*"aAé1 \n\r\t/.'ſ²", "'ll", "the", "<|endoftext|>"], 2000)]


def rank_file(path, tokens, newline="\n"):
    lines = (f"{base64.b64encode(token).decode()} {rank}" for rank, token in enumerate(tokens))
    path.write_bytes(newline.join(lines).encode())
    return path


def tokens_of(name):
    lines = data(f"tokenizers/tiktoken/{name}.tiktoken").read_bytes().splitlines()
    return [base64.b64decode(line.split()[0]) for line in lines]


def assert_like_tiktoken(spec, tokens, pattern, special_tokens, texts=TEXTS):
    ranks = {token: rank for rank, token in enumerate(tokens)}
    theirs = tiktoken.Encoding(
        "x", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special_tokens
    )
    ours = Tokenizer.from_str(serialize(spec))
    for text in [*texts, "a".join(special_tokens)]:
        assert ours.encode(text).ids == theirs.encode(text, allowed_special="all"), text


def definition(name, monkeypatch):
    from tiktoken_ext import openai_public

    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda *_, **__: {})
    return getattr(openai_public, name)()


@pytest.mark.parametrize("name", ["cl100k_base", "o200k_base", "r50k_base"])
def test_known_encodings_by_name_and_by_pattern(tmp_path, monkeypatch, name):
    # The first ranks are a tokenizer too, and quicker to build than the whole.
    tokens = tokens_of("o200k_base" if name == "o200k_base" else "cl100k_base")[:8000]
    known = definition(name, monkeypatch)
    spec = read_source(rank_file(tmp_path / f"{name}.tiktoken", tokens), {})
    assert_like_tiktoken(spec, tokens, known["pat_str"], known["special_tokens"])
    assert spec.settings.roles["eos"].id == known["special_tokens"]["<|endoftext|>"]

    special = {"<a b>": 9000, "<c>": 8500}
    path = rank_file(tmp_path / "tokenizer.model", tokens, newline="\r\n")
    spec = read_source(path, {"pattern": known["pat_str"], "special_tokens": special})
    assert_like_tiktoken(spec, tokens, known["pat_str"], special)


@pytest.mark.parametrize(
    "pattern",
    [
        r"\d{1,2}+|[ab]+",
        r"a{1,2}+a|.",
        r"^a+|b+$|(?s:.)",
        r"(?i)A+|(?P<x>b{2}?1)|\pN+|[$^]+|\xe9+",
        r"\w+|[\W&&\S]+",
    ],
)
def test_patterns_and_arbitrary_ranks(tmp_path, pattern):
    alphabet = "aab1\n$é²"
    longer = sorted({text.encode()[:4] for text in random_texts(alphabet, 600)} - set(BYTES))
    random.Random(1).shuffle(longer)
    spec = read_source(rank_file(tmp_path / "x.tiktoken", BYTES + longer), {"pattern": pattern})
    assert_like_tiktoken(spec, BYTES + longer, pattern, {}, random_texts(alphabet, 1500))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ValueError, "needs pattern=.*cl100k_base"),
        ({"pattern": "cl100k"}, ValueError, "'cl100k' is unknown"),
        ({"pattern": r"\ba"}, UnsupportedError, r"pattern= uses \\b"),
        ({"pattern": r"(?m)a$"}, UnsupportedError, r"\(\?m\)"),
        ({"pattern": r"[[:alpha:]]"}, UnsupportedError, "alpha"),
        ({"pattern": "gpt2", "special_tokens": {"<a>": 97}}, ValueError, "'a' has that id"),
        ({"pattern": "gpt2", "special_tokens": {"<a>": -1}}, ValueError, "from 0 to"),
    ],
)
def test_wrong_keywords(tmp_path, options, error, message):
    with pytest.raises(error, match=message):
        read_source(rank_file(tmp_path / "x.tiktoken", BYTES), options)


@pytest.mark.parametrize("line", ["YWI=", "!!!! 300", "YWI= x", "YWI= -1", "YWI= 5", "YQ== 300"])
def test_a_damaged_line_is_named(tmp_path, line):
    path = rank_file(tmp_path / "gpt2.tiktoken", BYTES)
    path.write_text(f"{path.read_text()}\n{line}\n")
    with pytest.raises(FormatError, match=r"gpt2.tiktoken, line 257"):
        read_source(path, {})


def test_every_byte_needs_a_rank(tmp_path):
    with pytest.raises(FormatError, match="byte 0xFF"):
        read_source(rank_file(tmp_path / "gpt2.tiktoken", BYTES[:-1]), {})


def test_a_special_token_outside_ascii_decodes_to_its_text(tmp_path):
    path = rank_file(tmp_path / "gpt2.tiktoken", BYTES)
    enc = tokenloom.load(path, special_tokens={"<|café|>": 256})
    assert enc.decode_text([256, 0xC3, 0xA9]) == "<|café|>é"


def filled_to(count):
    return [*BYTES, *(b"\xff" + number.to_bytes(3) for number in range(count - 256))]


def test_harmony(monkeypatch):
    known = definition("o200k_harmony", monkeypatch)
    theirs = tiktoken.Encoding(
        **known | {"mergeable_ranks": {t: i for i, t in enumerate(tokens_of("o200k_base"))}}
    )
    path = data("tokenizers/tiktoken/o200k_base.tiktoken")
    enc = tokenloom.load(path, pattern="o200k_harmony")
    texts = [*TEXTS, "a".join(known["special_tokens"])]
    assert enc.tokenize(texts).to_list() == theirs.encode_batch(texts, allowed_special="all")
    assert (len(enc.vocab), enc.decode_text([200018])) == (theirs.n_vocab, "<|endofprompt|>")


@pytest.mark.parametrize(
    ("name", "ranks", "size", "text", "ids"),
    [
        ("llama3", 128_000, 128_256, "<|eot_id|>a", [128_000, 128_009, 97]),
        ("llama4", 200_000, 202_048, "<|eot|><|patch|>", [200_000, 200_008, 200_092]),
        ("kimi", 163_584, 163_840, "<|im_middle|>[PAD]", [163_601, 163_839]),
    ],
)
def test_a_name_brings_special_tokens_and_the_start_token(tmp_path, name, ranks, size, text, ids):
    enc = tokenloom.load(rank_file(tmp_path / "tokenizer.model", filled_to(ranks)), pattern=name)
    assert (len(enc.vocab), enc(text)["input_ids"][0].tolist()) == (size, ids)
    other = tokenloom.load(rank_file(tmp_path / "other.model", BYTES), pattern=name)
    assert other(text)["input_ids"][0].tolist() == list(text.encode())


def test_a_kimi_folder_names_its_own_special_tokens(tmp_path):
    rank_file(tmp_path / "tiktoken.model", [*BYTES, b"a\xe4", b"aB", b"bc"])
    (tmp_path / "config.json").write_text('{"model_type": "kimi_k2"}')
    listed = '{"added_tokens_decoder": {"260": {"content": "<|open|>", "special": true}}}'
    (tmp_path / "tokenizer_config.json").write_text(listed)
    enc = tokenloom.load(tmp_path)
    assert enc.tokenize("bc<|open|><|reserved_token_259|>").ids.tolist() == [258, 260, 259]
    assert enc.tokenize("aBa中").ids.tolist() == list("aBa中".encode())
    assert len(enc.vocab) == 259 + 256
