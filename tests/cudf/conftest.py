import string

import pytest

from tokenloom.compat.cudf import hash_vocab

TOKENS = [
    *["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[BOS]", "[EOS]"],
    *["this", "is", "a", "test", "tést", ".", "the", "best", "book", "##s", "This"],
    *string.digits,
]


@pytest.fixture
def vocab_txt(tmp_path):
    path = tmp_path / "vocab.txt"
    path.write_text("".join(f"{token}\n" for token in TOKENS), encoding="utf-8")
    return path


@pytest.fixture
def hash_file(vocab_txt):
    path = vocab_txt.with_name("voc_hash.txt")
    hash_vocab(vocab_txt, path)
    return path


@pytest.fixture(params=["vocab_txt", "hash_file"])
def either_file(request):
    return request.getfixturevalue(request.param)
