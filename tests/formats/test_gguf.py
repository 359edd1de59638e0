"""GGUF files give llama.cpp's ids. scripts/compare_gguf.py runs llama.cpp itself."""

import io
import lzma
import random
import struct

import numpy as np
import pytest
from support import HARD_TEXTS, data
from support.gguf_files import byte_level, gguf_bytes, scored, unigram, word_pieces

import tokenloom
from tokenloom import FormatError, UnsupportedError
from tokenloom._formats.readers.gguf.metadata import parse_metadata
from tokenloom._formats.readers.gguf.splits import SPLITTINGS


@pytest.fixture
def load(tmp_path):
    def load(keys, others=(), **options):
        (tmp_path / "model.gguf").write_bytes(gguf_bytes(keys, others))
        return tokenloom.load(tmp_path / "model.gguf", **options)

    return load


def tokens(enc, text):
    return [enc.vocab.id_to_token(each) for each in enc(text)["input_ids"][0].tolist()]


def real_file(name, folder):
    path = folder / f"{name}.gguf"
    path.write_bytes(lzma.decompress(data(f"tokenizers/gguf/{name}.gguf.xz").read_bytes()))
    return path


def vectors(name):
    texts, ids = (data(f"tokenizers/gguf/{name}.{end}").read_bytes() for end in ("inp", "out"))
    expected = [list(map(int, line.split())) for line in ids.splitlines()]
    assert len(expected) == 46
    return texts.decode().split("\n__ggml_vocab_test__\n")[:46], expected


@pytest.mark.parametrize("name", ["bert-bge", "deepseek-coder", "gpt-2", "llama-spm", "starcoder"])
def test_the_vectors_of_llama_cpp(tmp_path, name):
    enc = tokenloom.load(real_file(name, tmp_path))
    texts, expected = vectors(name)
    enc.save(tmp_path / "saved.json")
    for each in enc, tokenloom.load(tmp_path / "saved.json"):
        assert each.tokenize(texts).to_list() == expected
    if name != "bert-bge":
        texts.append("schön")  # DeepSeek has a user's token ö, which is also how it spells a byte.
        assert enc.decode_text(enc.tokenize(texts), skip_special_tokens=True) == texts


def test_llama_2s_sentencepiece_model_gives_either_kind_of_ids(tmp_path):
    sentencepiece = pytest.importorskip("sentencepiece")
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    values = parse_metadata(io.BytesIO(real_file("llama-spm", tmp_path).read_bytes()).read, "")[0]
    proto = ModelProto()
    columns = (
        values[f"tokenizer.ggml.{key}"].tolist() for key in ("tokens", "scores", "token_type")
    )
    for piece, score, kind in zip(*columns, strict=True):
        proto.pieces.add(piece=piece, score=score, type=kind)
    proto.trainer_spec.model_type, proto.trainer_spec.byte_fallback = 2, True
    proto.normalizer_spec.remove_extra_whitespaces = False
    path = tmp_path / "tokenizer.model"
    path.write_bytes(proto.SerializeToString())

    texts, expected = vectors("llama-spm")
    assert sentencepiece.SentencePieceProcessor(str(path)).encode(texts) == expected
    own = tokenloom.load(path, model_type="llama", sentencepiece_ids=True)
    assert own.tokenize(texts).to_list() == expected
    assert tokens(own, " Hello") == ["<s>", "▁", "▁Hello"]
    assert tokens(tokenloom.load(path, model_type="llama"), " Hello") == ["<s>", "▁Hello"]


def merged_by_score(text, scores):
    symbols = list(text)
    while joins := [
        (-scores[left + right], at)
        for at, (left, right) in enumerate(zip(symbols, symbols[1:], strict=False))  # noqa: RUF007
        if left + right in scores
    ]:
        at = min(joins)[1]
        symbols[at : at + 2] = [symbols[at] + symbols[at + 1]]
    return symbols


def test_tied_scores_are_followed_exactly_or_refused(load):
    rng, loaded = random.Random(0), 0
    for _ in range(120):
        joins = ("".join(rng.choices("abc", k=rng.randint(2, 4))) for _ in range(14))
        scores = dict.fromkeys("abc", -99) | {join: -rng.randrange(6) for join in joins}
        try:
            enc = load(scored(scores, add_space_prefix=False, add_bos_token=False))
        except UnsupportedError as error:
            assert "have the same score" in str(error)
            continue
        loaded += 1
        for text in ("".join(rng.choices("abc", k=12)) for _ in range(60)):
            assert tokens(enc, text) == merged_by_score(text, scores), (text, scores)
    assert 15 < loaded < 120


def test_runs_of_any_lengths_may_tie(load):
    rng = random.Random(0)
    for _ in range(30):
        runs = ["a" * length for length in [2, *rng.sample(range(3, 12), 4)]]
        scores = {"a": -9, "b": -9, "ab": -1, "ba": -7, "baa": -3} | dict.fromkeys(runs, -5)
        enc = load(scored(scores, add_space_prefix=False, add_bos_token=False))
        for text in ("".join(rng.choices("ab", [12, 1], k=40)) for _ in range(30)):
            assert tokens(enc, text) == merged_by_score(text, scores), (text, scores)


@pytest.mark.parametrize(
    "name", ["tokenizer.model.v1", "mistral_instruct_tokenizer_240323.model.v3"]
)
def test_mistrals_own_ids(name):
    sentencepiece = pytest.importorskip("sentencepiece")
    path = data(f"tokenizers/mistral/{name}")
    texts = [*HARD_TEXTS, *(f"a{' ' * count}b[REFERENCE_DOC_1] c" for count in range(50))]
    found = tokenloom.load(path, sentencepiece_ids=True).tokenize(texts, split_special_tokens=True)
    assert found.to_list() == sentencepiece.SentencePieceProcessor(str(path)).encode(texts)


def test_sentencepiece_ids_are_refused_where_they_would_not_be_exact():
    pytest.importorskip("sentencepiece")
    with pytest.raises(UnsupportedError, match="sentencepiece_ids=True is exact only"):
        tokenloom.load(data("tokenizers/xlnet/spiece.model"), sentencepiece_ids=True)


def test_a_space_prefix_follows_each_added_token(load):
    keys = scored({"▁": -3, "a": -2, "▁a": -1, "<tool>": 0})
    keys["token_type"][-1] = 4
    enc = load(keys)
    assert tokens(enc, "a<tool>a</s> é") == [
        *["<s>", "▁a", "<tool>", "▁a", "</s>", "▁", "▁", "<0xC3>", "<0xA9>"]
    ]
    as_text = enc.tokenize("<tool></s>", split_special_tokens=True).ids.tolist()
    assert 262 in as_text
    assert 2 not in as_text


def test_gemma(load):
    keys = scored(dict.fromkeys(["▁", "a", "\n", "▁a", "a\n"], 0), model="gemma4", bos_token_id=1)
    enc = load(keys | {"merges": ["a \n", "▁ a"], "add_bos_token": False})
    assert tokens(enc, "a a\n~") == ["<s>", "a", "▁a", "\n", "<0x7E>"]
    assert enc.decode_text(enc.tokenize(" a\n~"), skip_special_tokens=True) == [" a\n~"]


def test_word_piece(load):
    enc = load(word_pieces())
    assert tokens(enc, "Red foxes #É z") == [
        "[CLS]",
        "red",
        "fox",
        "##es",
        "#",
        "e",
        "[UNK]",
        "[SEP]",
    ]
    assert enc("red", "fox")["token_type_ids"].tolist() == [[0, 0, 0, 1, 1]]
    assert tokens(load(word_pieces(**{"normalizer.lowercase": False})), "Red")[1] == "Red"


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, "ab ▁ ▁a <unk> ▁"),
        ({"add_space_prefix": True}, "▁a b ▁ ▁a <unk> ▁"),
        ({"remove_extra_whitespaces": True}, "▁a b ▁a <unk>"),
    ],
)
def test_unigram(load, keys, expected):
    assert tokens(load(unigram(**keys)), "ab  axy ") == [*expected.split(), "</s>"]


def test_settings(load):
    template = "{{ bos_token }}{% for m in messages %}{{ m.content }}{{ eos_token }}{% endfor %}"
    others = {"llama.context_length": 4096, "tokenizer.chat_template": template}
    enc = load(byte_level(["a b"], pre="llama3", padding_token_id=1), others)
    assert enc.vocab.special_tokens == {"bos": "<s>", "eos": "</s>", "pad": "</s>"}
    assert enc.model_max_length == 4096
    assert enc("ab")["input_ids"].tolist() == [[0, 258]]
    assert enc.chat([{"role": "user", "content": "ab"}])["input_ids"].tolist() == [[0, 258, 1]]
    enc = load(byte_level(["a b"], pre="llama3", add_bos_token=False, add_eos_token=True))
    assert enc("ab")["input_ids"].tolist() == [[258, 1]]


def test_only_some_names_take_whole_words_without_merging(load):
    assert tokens(load(byte_level(unreachable=["ab"], pre="glm4")), "ab") == ["ab"]
    assert tokens(load(byte_level(unreachable=["ab"], pre="dbrx")), "ab") == ["a", "b"]


def test_every_way_to_split_loads_and_loses_nothing(load):
    text = "It's 1234567  中文, naïveCase\r\n\n x"
    for name in {splitting.steps: name for name, splitting in SPLITTINGS.items()}.values():
        enc = load(byte_level(pre=name))
        assert enc.decode_text(enc.tokenize(text), skip_special_tokens=True) == [text]


def test_the_weights_are_neither_read_nor_part_of_the_cache_key(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENLOOM_COMPILED", str(tmp_path / "compiled"))
    path = tmp_path / "weights"
    for merges, size, entries in ((["a b"], 1 << 20, 1), (["a b"], 40 << 30, 1), ([], 1 << 20, 2)):
        with path.open("wb") as file:
            file.write(gguf_bytes(byte_level(merges)))
            file.truncate(size)
        assert len(tokenloom.load(path).tokenize("ab").ids) == 2 - len(merges)
        assert len(list((tmp_path / "compiled").iterdir())) == entries


def test_a_folder_needs_the_name_of_one_file(load, tmp_path):
    load(byte_level(["a b"]))
    with pytest.raises(FormatError, match=r"filename='model\.gguf'"):
        tokenloom.load(tmp_path)
    assert tokens(tokenloom.load(tmp_path, filename="model.gguf"), "ab") == ["ab"]
    with pytest.raises(ValueError, match="filename= does not apply"):
        tokenloom.load(tmp_path / "model.gguf", filename="model.gguf")
    with pytest.raises(ValueError, match="must lie inside"):
        tokenloom.load(tmp_path, filename="../model.gguf")


@pytest.mark.parametrize(
    ("keys", "error", "message"),
    [
        ({"pre": "next-year"}, UnsupportedError, "pre is 'next-year'.*tokenizer.json"),
        ({"model": "rwkv"}, UnsupportedError, "model is 'rwkv'"),
        ({"model": None}, FormatError, "holds no tokenizer"),
        ({"merges": None}, FormatError, "merges is missing"),
        ({"merges": ["a b", "ab"]}, FormatError, r"merges\[1\] is not two tokens"),
        ({"tokens": [b"\xff"]}, FormatError, "tokens must be an array of strings in UTF-8"),
        ({"token_type": np.ones(3, np.int32)}, FormatError, "3 values for 258 tokens"),
        ({"add_bos_token": 1}, FormatError, "add_bos_token must be true or false"),
        ({"add_bos_token": True, "bos_token_id": 999}, FormatError, "bos_token_id is missing"),
    ],
)
def test_what_is_refused(load, keys, error, message):
    with pytest.raises(error, match=f"model.gguf.*{message}"):
        load(byte_level() | keys)


def test_damaged_metadata():
    content = gguf_bytes(word_pieces())
    for size in range(len(content)):
        with pytest.raises(FormatError, match="ends inside its metadata"):
            parse_metadata(io.BytesIO(content[:size]).read, "x")
    with pytest.raises(UnsupportedError, match="big-endian"):
        parse_metadata(io.BytesIO(b"GGUF\0\0\0\3").read, "x")
    endless = struct.pack("<4sIQQQ1sIIQ", b"GGUF", 3, 0, 1, 1, b"k", 9, 8, 2**60)
    with pytest.raises(FormatError, match="past the limit"):
        parse_metadata(io.BytesIO(endless).read, "x")
