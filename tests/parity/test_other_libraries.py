"""llama.cpp's expected ids, and tiktoken's."""

import base64

import pytest
from support import HARD_TEXTS, corpus, data
from support.compare import encoder
from support.random_text import random_texts
from support.split_patterns import PATTERNS

import tokenloom


@pytest.mark.parametrize(
    ("vocabulary", "model"),
    [("bert-bge", "bert"), ("gpt-2", "gpt2"), ("qwen2", "qwen"), ("mpt", "pythia")],
)
def test_cases_of_llama_cpp(vocabulary, model):
    inputs, outputs = (
        data(f"tokenizers/llama.cpp/ggml-vocab-{vocabulary}.gguf.{suffix}").read_bytes().decode()
        for suffix in ("inp", "out")
    )
    texts = inputs.split("\n__ggml_vocab_test__\n")[:-1]
    assert len(texts) == 46
    expected = [list(map(int, line.split())) for line in outputs.splitlines()]
    assert encoder(model).tokenize(texts).to_list() == expected


@pytest.mark.parametrize("name", ["cl100k_base", "o200k_base", "qwen"])
def test_rank_file_gives_tiktokens_ids(name, monkeypatch):
    tiktoken = pytest.importorskip("tiktoken")
    from tiktoken_ext import openai_public

    path = data(f"tokenizers/{'qwen' if name == 'qwen' else 'tiktoken'}/{name}.tiktoken")
    lines = map(bytes.split, path.read_bytes().splitlines())
    ranks = {base64.b64decode(token): int(rank) for token, rank in lines}
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda *_, **__: ranks)
    if name == "qwen":
        special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
        ids = {token: len(ranks) + i for i, token in enumerate(special)}
        pattern = PATTERNS["qwen2"]
        theirs = tiktoken.Encoding(name, pat_str=pattern, mergeable_ranks=ranks, special_tokens=ids)
    else:
        theirs = tiktoken.Encoding(**getattr(openai_public, name)())

    texts = [*HARD_TEXTS, *random_texts(3, 2000, sorted(theirs.special_tokens_set))]
    texts += [*corpus("en", 30), *corpus("zh", 30), *corpus("multi", 60)]
    enc = tokenloom.load(path)
    ours = enc.tokenize(texts).to_list()
    ordinary = enc.tokenize(texts, split_special_tokens=True).to_list()
    for text, ids, plain in zip(texts, ours, ordinary, strict=True):
        assert ids == theirs.encode(text, allowed_special="all"), ascii(text)
        assert plain == theirs.encode_ordinary(text), ascii(text)
