"""Every test that takes `gpu` runs on the host's emulation and, marked `gpu`, on real hardware."""

import os
import string
import unicodedata

import pytest
from support import HARD_TEXTS
from support.gpu_parity import Twins
from support.host_gpu import FULL_SIZE, TINY, host_gpu, watched_gpu

import tokenloom
from tokenloom._runtime import cuda

_GEOMETRIES = {"tiny": TINY, "full": FULL_SIZE}
_CUPY_VERSIONS = {"tiny": "13.0.0", "full": "14.2.0"}
_SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


@pytest.fixture(
    scope="module",
    params=[
        *(f"host-{size}" for size in _GEOMETRIES),
        *(pytest.param(f"real-{size}", marks=pytest.mark.gpu) for size in _GEOMETRIES),
    ],
)
def machine(request):
    kind, size = request.param.split("-")
    if kind == "real":
        _prepare_real_gpu()
        watching = watched_gpu(_GEOMETRIES[size])
    else:
        watching = host_gpu(_GEOMETRIES[size], cupy_version=_CUPY_VERSIONS[size])
    with watching as usage:
        yield usage


def _prepare_real_gpu():
    if not cuda.is_available():
        pytest.skip("needs a GPU")
    if os.environ.get("TOKENLOOM_TEST_NO_POOL"):  # Inside a pool, no sanitizer sees an overrun.
        pytest.importorskip("cupy").cuda.set_allocator(None)


@pytest.fixture
def gpu(machine):
    """What the GPU has been asked to do in this test."""
    machine.__init__()
    return machine


@pytest.fixture(scope="session")
def vocab_txt(tmp_path_factory):
    """Made from the hard texts, so that it needs no download. Some characters stay unknown."""
    text = " ".join(HARD_TEXTS)
    chars = sorted(
        {c for c in text + unicodedata.normalize("NFD", text.lower()) if c.isprintable()}
    )
    chars = [char for i, char in enumerate(chars) if i % 17 and not char.isspace()]
    words = sorted({word for word in text.lower().split() if word.isalpha() and len(word) < 9})
    pieces = [*string.ascii_letters, *chars, *words, "ing", "ed"]
    tokens = dict.fromkeys([*_SPECIAL, *pieces, *(f"##{piece}" for piece in pieces)])
    path = tmp_path_factory.mktemp("vocabulary") / "vocab.txt"
    path.write_text("".join(f"{token}\n" for token in tokens), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def bert(machine, vocab_txt):
    return Twins(tokenloom.load(vocab_txt, lowercase=True))
