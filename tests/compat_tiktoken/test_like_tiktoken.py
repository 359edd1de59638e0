"""Each call gives tiktoken's result, or its type of error."""

import copy
import functools
import inspect
import pickle
import random

import numpy as np
import pytest
from support import HARD_TEXTS, tiktoken_cache

import tokenloom.compat.tiktoken as ours
from tokenloom import UnsupportedError
from tokenloom.compat.tiktoken._published import ADDRESS, PUBLISHED

theirs = pytest.importorskip("tiktoken")

BYTES = {bytes([byte]): byte for byte in range(256)}
SPECIAL = {"<|a|>": 2000, "<|b|>": 2002, "<|é😀|>": 2003}
PARTS = [*"aab1  \n\té中😀'", "'s", "<|", "\ud83d", "\ude00", *SPECIAL]


def random_texts(count, parts=PARTS, seed=0):
    rng = random.Random(seed)
    return ["".join(rng.choices(parts, k=rng.randrange(9))) for _ in range(count)]


def random_ranks(seed, shuffled=True):
    """Unless they are ranked by size, merging cannot arrive at many of these."""
    rng = random.Random(seed)
    text = "".join(random_texts(3000, PARTS[:13], seed)).encode()
    starts = rng.choices(range(len(text)), k=900)
    tokens = sorted({text[at : at + rng.randint(2, 6)] for at in starts} - BYTES.keys())
    tokens.sort(key=(lambda _: rng.random()) if shuffled else len)
    return BYTES | {token: rank for rank, token in enumerate(tokens, 256)}


@functools.cache
def both(name="cl100k_base", seed=0):
    arguments = {"pat_str": PUBLISHED[name].pattern, "special_tokens": SPECIAL}
    arguments["mergeable_ranks"] = random_ranks(seed, shuffled=seed % 2) | {b"": 1999}
    return ours.Encoding("x", **arguments), theirs.Encoding("x", **arguments)


def outcome(enc, method, arguments, options):
    try:
        result = getattr(enc, method)(*arguments, **options)
    except (KeyError, OverflowError, TypeError, ValueError) as error:
        return next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
    if method == "encode_with_unstable":
        return result[0], sorted(result[1])
    return (result.dtype, result.tolist()) if isinstance(result, np.ndarray) else result


def assert_alike(pair, method, *arguments, **options):
    mine, expected = (outcome(enc, method, arguments, options) for enc in pair)
    assert mine == expected, (method, arguments, options)


@pytest.mark.parametrize(("name", "seed"), [("gpt2", 1), ("cl100k_base", 0), ("o200k_base", 3)])
def test_encoding(name, seed):
    pair, rng, texts = both(name, seed), random.Random(0), random_texts(500)
    allowed = [set(), "all", {"<|a|>"}, frozenset({"<|b|>", "<|é😀|>", "b"})]
    disallowed = ["all", (), (), set(), ["<|b|>"], {"1"}]
    for text in [*texts, " a" * 3000, "<|a|>b" * 3000, "é\ud83d" * 3000]:
        options = {"allowed_special": rng.choice(allowed)}
        options["disallowed_special"] = rng.choice(disallowed)
        assert_alike(pair, "encode", text)
        assert_alike(pair, "encode_ordinary", text)
        for method in ("encode", "encode_to_numpy", "encode_with_unstable"):
            assert_alike(pair, method, text, **options)
        assert_alike(pair, "encode_batch", rng.sample(texts, rng.randrange(4)), **options)
        data = text.encode(errors="surrogatepass")[: rng.randrange(20)]
        assert_alike(pair, "_encode_bytes", data)
        assert_alike(pair, "_encode_single_piece", data)
        assert_alike(pair, "encode_single_token", data)
    assert_alike(pair, "encode_ordinary_batch", texts, num_threads=1)
    assert_alike(pair, "encode_batch", texts, allowed_special="all")


def test_decoding():
    pair, rng = both(), random.Random(0)
    ids = [*range(100, 600), *SPECIAL.values()]
    rows = [rng.choices(ids, k=rng.randrange(7)) for _ in range(500)]
    rows += pair[1].encode_batch(random_texts(100), allowed_special="all")
    for row in [*rows, rng.choices(ids, k=30_000)]:
        for errors in ("replace", "strict", "ignore", "backslashreplace"):
            assert_alike(pair, "decode", row, errors)
        for method in ("decode_bytes", "decode_tokens_bytes", "decode_with_offsets"):
            assert_alike(pair, method, row)
    assert_alike(pair, "decode_bytes_batch", rows)
    assert_alike(pair, "decode_batch", rows)
    assert_alike(pair, "decode_batch", rows, errors="ignore")


@pytest.mark.parametrize(
    "row",
    [
        *([97, token] for token in (1999, 1998, 2001, 2004, 2**31, 2**32, 2**70, -1, -100)),
        *([97, token] for token in (1.0, "a", None, True, [1], np.int64(98))),
        *((97, 98), np.array([97, 98], np.uint32), np.array([[97, 98]]), np.ones(1), range(97, 99)),
        *(b"abcd", "ab", "", 97, None, []),
    ],
    ids=repr,
)
def test_unusual_ids(row):
    for method in ("decode", "decode_bytes"):
        assert_alike(both(), method, row)
    assert_alike(both(), "decode_batch", [[97], row])
    if isinstance(row, list) and row:
        assert_alike(both(), "decode_single_token_bytes", row[-1])


def test_wrong_arguments():
    for wrong in (None, b"a", 1, ["a"]):
        for method in ("encode", "encode_ordinary", "encode_to_numpy", "encode_with_unstable"):
            assert_alike(both(), method, wrong)
        assert_alike(both(), "encode_batch", ["a", wrong])
    for wrong in ("<|a|>", ["<|a|>"], None):
        assert_alike(both(), "encode", "a", allowed_special=wrong)
    for threads in (0, None, 1000):
        assert_alike(both(), "encode_batch", ["a"], num_threads=threads)
        assert_alike(both(), "decode_batch", [[97]], num_threads=threads)
    for token in ("<|a|>", "<|é😀|>".encode(), "", "<|c|>", "\ud83d", 1):
        assert_alike(both(), "encode_single_token", token)
    with pytest.raises(ValueError, match=r"row 1: .*disallowed special token '<\|b\|>'"):
        both()[0].encode_batch(["a", "a<|b|>"])


def test_attributes_and_signatures():
    mine, expected = both()
    names = ["name", "n_vocab", "max_token_value", "special_tokens_set"]
    for name in [*names, "_pat_str", "_mergeable_ranks", "_special_tokens"]:
        assert getattr(mine, name) == getattr(expected, name)
    assert (repr(mine), mine.token_byte_values()) == (repr(expected), expected.token_byte_values())
    assert [i for i in range(3000) if mine.is_special_token(i)] == list(SPECIAL.values())
    with pytest.raises(TypeError, match="takes an id"):
        mine.is_special_token(next(iter(SPECIAL)))
    for name, member in vars(theirs.Encoding).items():
        if inspect.isfunction(member) and (name == "__init__" or not name.startswith("_")):
            signatures = [inspect.signature(getattr(each, name)) for each in (mine, expected)]
            found, wanted = (
                [(p.name, p.kind, p.default) for p in s.parameters.values()] for s in signatures
            )
            assert found == wanted
    for again in pickle.loads(pickle.dumps(mine)), copy.deepcopy(mine):
        assert_alike((again, expected), "encode", "aab<|a|>", allowed_special="all")


def test_special_tokens_are_not_words_and_the_longest_wins():
    special = {"<a>": 300, "<a>>": 301, "ab": 302}
    enc = ours.Encoding("x", pat_str=r"\S+", mergeable_ranks=BYTES, special_tokens=special)
    assert enc.encode_ordinary("ab <a>") == list(b"ab<a>")
    assert enc.encode("<a>>ab", allowed_special="all") == [301, 302]
    assert enc.encode("<a>>", allowed_special={"<a>"}, disallowed_special=()) == [300, ord(">")]


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"mergeable_ranks": {b"a": 0}}, UnsupportedError, "no token for the byte 0x00"),
        ({"mergeable_ranks": BYTES | {b"ab": 5}}, ValueError, "rank 5 to more than one"),
        ({"mergeable_ranks": BYTES | {b"ab": 2**25}}, UnsupportedError, "the limit is"),
        ({"mergeable_ranks": BYTES | {b"ab": -1}}, OverflowError, None),
        ({"mergeable_ranks": BYTES | {"ab": 256}}, TypeError, "must map bytes to integers"),
        ({"special_tokens": {"": 300}}, ValueError, "empty string"),
        ({"special_tokens": ["<a>"]}, TypeError, "must map strings to integers"),
        ({"pat_str": r"\ba"}, UnsupportedError, r"pat_str= uses \\b"),
        ({"pat_str": "(a"}, ValueError, None),
        ({"explicit_n_vocab": 257}, AssertionError, "there are 256 tokens"),
    ],
)
def test_what_is_refused(change, error, message):
    arguments = {"pat_str": ".", "mergeable_ranks": BYTES, "special_tokens": {}}
    with pytest.raises(error, match=message):
        ours.Encoding("x", **arguments | change)


def test_bytes_that_utf8_lacks_need_no_rank():
    ranks = {token: rank for token, rank in BYTES.items() if rank not in (0xC0, 0xFF)}
    enc = ours.Encoding("x", pat_str=".", mergeable_ranks=ranks, special_tokens={})
    assert enc.encode("é\0") == [0xC3, 0xA9, 0]
    with pytest.raises(ValueError, match="no token for the byte 0xFF"):
        enc._encode_bytes(b"a\xff")


def test_models():
    assert ours.model.MODEL_TO_ENCODING == theirs.model.MODEL_TO_ENCODING
    assert ours.model.MODEL_PREFIX_TO_ENCODING == theirs.model.MODEL_PREFIX_TO_ENCODING
    for start in [*theirs.model.MODEL_TO_ENCODING, *theirs.model.MODEL_PREFIX_TO_ENCODING]:
        for name in (start, f"{start}-mini", f"x{start}"):
            assert_alike((ours, theirs), "encoding_name_for_model", name)


def test_the_published_definitions(monkeypatch):
    from tiktoken_ext import openai_public

    def files(vocab_bpe_file, encoder_json_file, vocab_bpe_hash, encoder_json_hash):
        return [(encoder_json_file, encoder_json_hash), (vocab_bpe_file, vocab_bpe_hash)]

    monkeypatch.setattr(openai_public, "data_gym_to_mergeable_bpe_ranks", files)
    monkeypatch.setattr(
        openai_public, "load_tiktoken_bpe", lambda a, expected_hash: [(a, expected_hash)]
    )
    assert ours.list_encoding_names() == list(openai_public.ENCODING_CONSTRUCTORS)
    for name, mine in PUBLISHED.items():
        known = openai_public.ENCODING_CONSTRUCTORS[name]()
        assert [(f"{ADDRESS}/{path}", sha) for path, sha in mine.files] == known["mergeable_ranks"]
        assert (mine.pattern, mine.special_tokens) == (known["pat_str"], known["special_tokens"])


def test_the_published_encodings(tmp_path, monkeypatch):
    monkeypatch.setattr("tiktoken.load.read_file", lambda address: pytest.fail(address))
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tiktoken_cache.fill(tmp_path)))
    for name in ("gpt2", "p50k_edit", "cl100k_base", "o200k_harmony"):
        pair = mine, expected = ours.get_encoding(name), theirs.get_encoding(name)
        assert (mine.n_vocab, mine.eot_token) == (expected.n_vocab, expected.eot_token)
        assert mine._mergeable_ranks == expected._mergeable_ranks
        texts = [*HARD_TEXTS, " a".join(expected.special_tokens_set)]
        assert_alike(pair, "encode_batch", texts, allowed_special="all")
        assert_alike(pair, "decode_tokens_bytes", sorted(expected._special_tokens.values()))
        assert_alike(pair, "encode_with_unstable", "A ferry left at da")
    assert ours.encoding_for_model("gpt-4").encode("red fox") == [1171, 39935]
