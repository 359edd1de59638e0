"""A folder for TIKTOKEN_CACHE_DIR, filled from the outside data so that nothing is downloaded."""

import base64
import hashlib
import json
import lzma
import sys
import tempfile
from pathlib import Path

import tokenloom
from support import data
from tokenloom.compat.tiktoken._published import ADDRESS, PUBLISHED


def fill(folder):
    """Every published file, each checked against its checksum. Returns the folder."""
    contents = _gpt2_files()
    for name in ("cl100k_base.tiktoken", "o200k_base.tiktoken"):
        contents[name] = data(f"tokenizers/tiktoken/{name}").read_bytes()
    for file in {file for encoding in PUBLISHED.values() for file in encoding.files}:
        content = contents[Path(file.path).name]
        assert hashlib.sha256(content).hexdigest() == file.sha256, file.path
        Path(folder, cache_name(f"{ADDRESS}/{file.path}")).write_bytes(content)
    return folder


def cache_name(address):
    return hashlib.sha1(address.encode()).hexdigest()


def rank_lines(ranks):
    return b"".join(b"%b %d\n" % (base64.b64encode(token), at) for token, at in ranks.items())


def forbid_network():
    """From now on, this process cannot look up a host or connect to one."""

    def refuse(event, arguments):
        if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect"):
            raise RuntimeError(f"this process must not use the network, but tried {event}")

    sys.addaudithook(refuse)


def _gpt2_files():
    """These four follow from GPT-2's vocabulary and merges."""
    with tempfile.TemporaryDirectory() as folder:
        gguf, saved = Path(folder, "gpt-2.gguf"), Path(folder, "tokenizer.json")
        gguf.write_bytes(lzma.decompress(data("tokenizers/gguf/gpt-2.gguf.xz").read_bytes()))
        enc = tokenloom.load(gguf)
        enc.save(saved)
        merges = json.loads(saved.read_bytes())["model"]["merges"]
    ids = dict(sorted(enc.vocab.to_dict().items(), key=lambda item: item[1]))
    ranks = {token: rank for rank, token in enumerate(enc.vocab.token_bytes()[:-1])}
    indents = {b" " * width: 50255 + width for width in range(2, 26)}
    return {
        "encoder.json": json.dumps(ids).encode(),
        "vocab.bpe": "".join(f"{a} {b}\n" for a, b in [("#version:", 0.2), *merges]).encode(),
        "r50k_base.tiktoken": rank_lines(ranks),
        "p50k_base.tiktoken": rank_lines(ranks | indents),
    }
