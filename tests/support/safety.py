"""Small tokenizers of each family, and a way to run code that might take its process down."""

import json
import os
import string
import subprocess
import sys
import textwrap

import pytest

import tokenloom

_TOKENS = ["[UNK]", "[MASK]", *string.ascii_lowercase, " ", ".", "aa", "ab", "##a", "##b"]
_VOCAB = {token: number for number, token in enumerate(_TOKENS)}
FAMILIES = {
    "BPE": {"vocab": _VOCAB, "merges": [["a", "a"], ["a", "b"]], "unk_token": "[UNK]"},
    "Unigram": {"vocab": [[token, -1.0] for token in _TOKENS], "unk_id": 0},
    "WordPiece": {
        "vocab": _VOCAB,
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 10**9,
    },
}

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

_PRELUDE = """
import os, resource, signal, sys, threading, time
import numpy as np
import pytest
import tokenloom

def cap_memory(most_bytes):
    resource.setrlimit(resource.RLIMIT_AS, (most_bytes, resource.RLIM_INFINITY))

def leave_memory(spare_bytes):
    with open("/proc/self/statm") as sizes:
        cap_memory(int(sizes.read().split()[0]) * resource.getpagesize() + spare_bytes)

def lift_cap():
    cap_memory(resource.RLIM_INFINITY)

def status_in_child(work):
    if (child := os.fork()) == 0:
        signal.alarm(60)  # A deadlock ends as a failure.
        try:
            os._exit(work())
        finally:
            os._exit(99)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
"""


def write_tokenizer(folder, family="BPE", **sections):
    document = {
        "model": {"type": family, **FAMILIES[family]},
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        **sections,
    }
    path = folder / "tokenizer.json"
    path.write_text(json.dumps(document))
    return path


def small_encoder(folder, family="BPE", threads=1, **sections):
    return tokenloom.load(write_tokenizer(folder, family, **sections), threads=threads)


def run_apart(code, *arguments):
    """Runs code in a new process, after the functions of _PRELUDE, and returns what it prints."""
    command = [sys.executable, "-c", _PRELUDE + textwrap.dedent(code), *map(str, arguments)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # Each of its threads maps memory.
    result = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=600)
    assert result.returncode == 0, f"exit status {result.returncode}\n{result.stderr}"
    return result.stdout
