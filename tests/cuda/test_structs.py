"""Kernel arguments go by name into the structs that the C++ declares."""

import subprocess

import numpy as np
import pytest
from support import host_cupy
from support.gpu_parity import Twins
from support.gpu_structs import layout_assertions
from support.host_gpu import host_gpu

import tokenloom
from tokenloom._runtime.cuda import device, structs
from tokenloom._runtime.cuda.source import compiler_options, kernel_source

_CACHES = (structs._declarations, structs.struct_of, structs.packer_of, host_cupy.members_of)

_SWAPS = [
    ("int64_t own_begin, own_end;", "int64_t own_end, own_begin;"),
    ("int64_t tokens, words, chars;", "int64_t chars, tokens, words;"),
    ("RowRanks tokens, words, chars;", "RowRanks words, chars, tokens;"),
    (
        "int64_t width, pad_left, pad_id, pad_type_id;",
        "int64_t pad_type_id, pad_id, pad_left, width;",
    ),
    ("int32_t segment, id, type_id;", "int32_t type_id, segment, id;"),
    ("long long longest;\n  int64_t has_misfits;", "int64_t has_misfits;\n  long long longest;"),
    ("Spellings middle, first;", "Spellings first, middle;"),
]


@pytest.fixture
def reordered(monkeypatch):
    """The kernels' source with members in another order."""
    source = kernel_source()
    for old, new in _SWAPS:
        assert old in source
        source = source.replace(old, new)
    for module in (device, structs):
        monkeypatch.setattr(module, "kernel_source", lambda: source)
    for cache in _CACHES:
        cache.cache_clear()
    yield source
    for cache in _CACHES:
        cache.cache_clear()


def check_syntax(source):
    host_cupy.compile_for_the_host(source, *compiler_options(32), "-fsyntax-only")


def test_the_compiler_agrees_with_every_offset(reordered):
    assertions = layout_assertions()
    check_syntax(reordered + assertions)
    with pytest.raises(subprocess.CalledProcessError):
        check_syntax(kernel_source() + assertions)


def test_members_may_change_places(reordered, vocab_txt):
    with host_gpu():
        twins = Twins(tokenloom.load(vocab_txt, lowercase=True))
        texts = ["Unknowing wörds " * 400, "a"]
        batch = twins.pad(texts, texts, max_length=20, padding_side="left", align=True)
        assert twins.gpu.decode_text(batch) == twins.cpu.decode_text(batch)


def test_wrong_arguments_are_refused():
    words, counts = host_cupy.zeros(4, np.uint32), host_cupy.zeros(4, np.int32)
    assert structs.arguments("count_bits", {"counts": counts, "words": words}).size == 1
    for fields, message in [
        ({"words": words}, r"has the members \['words', 'counts'\], not \['words'\]"),
        ({"words": words, "sums": counts}, r"not \['words', 'sums'\]"),
        ({"words": counts, "counts": words}, "count_bits.words takes a contiguous array of uint32"),
        ({"words": words, "counts": counts[::2]}, "counts takes a contiguous array of int32"),
    ]:
        with pytest.raises(AssertionError, match=message):
            structs.arguments("count_bits", fields)
