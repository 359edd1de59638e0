import string

import pytest
from support.host_gpu import FULL_SIZE, host_gpu, watched_gpu

from tokenloom._runtime import cuda
from tokenloom.compat.cudf import _vocabulary, hash_vocab

TOKENS = [
    *["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[BOS]", "[EOS]"],
    *["this", "is", "a", "test", "tést", ".", "the", "best", "book", "##s", "This"],
    *string.digits,
]


@pytest.fixture(params=["cpu", "emulated", pytest.param("real", marks=pytest.mark.gpu)])
def gpu(request, monkeypatch):
    """Runs the test on each kind of machine. It is what the GPU was asked to do, or None."""
    _vocabulary._read.cache_clear()
    if request.param == "cpu":
        monkeypatch.setattr(cuda, "is_available", lambda: False)
        yield None
    elif request.param == "real" and not cuda.is_available():
        pytest.skip("needs a GPU")
    else:
        with host_gpu() if request.param == "emulated" else watched_gpu(FULL_SIZE) as usage:
            yield usage
    _vocabulary._read.cache_clear()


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
