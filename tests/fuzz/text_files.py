"""JSON, JSON Lines, CSV, TSV and plain text, in each compression and several encodings.

A sound file gives back its texts. A damaged one is read or raises FormatError, and one that is
damaged after it was compressed never gives other texts.
"""

import bz2
import csv
import gzip
import json
import lzma
import warnings
from unittest import mock

from fuzz.mutation import damage_bytes
from support.random_text import random_text
from support.reading import json_lines, table, texts

import tokenloom
from tokenloom._reading import lines
from tokenloom._reading.compression import zstd

_CHECKSUM = {zstd.CompressionParameter.checksum_flag: 1}
_COMPRESSORS = {
    ".gz": lambda data: gzip.compress(data, mtime=0),
    ".bz2": lambda data: bz2.compress(data, 1),
    ".xz": lambda data: lzma.compress(data, preset=0),
    ".zst": lambda data: zstd.compress(data, options=_CHECKSUM),
}


def prepare(folder):
    warnings.simplefilter("ignore")
    return folder


def _written(rng, suffix, documents):
    if suffix == ".jsonl":
        return json_lines(documents)
    if suffix == ".json":
        records = [{"n": [-1.5e30, None], "text": text} for text in documents]
        return json.dumps(records, indent=rng.choice([None, 1]), ensure_ascii=rng.random() < 0.5)
    if suffix == ".txt":
        return "".join(text + rng.choice(["\n", "\r\n"]) for text in documents)
    delimiter = "\t" if suffix == ".tsv" else rng.choice(",;|")
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    return table([("id", "text"), *enumerate(documents)], delimiter=delimiter, quoting=quoting)


def run(rng, folder):
    suffix = rng.choice([".jsonl", ".json", ".csv", ".tsv", ".txt"])
    # Control characters near the start of a file mark it as binary data.
    kept = " " if suffix == ".txt" else "\t\n\r"
    documents = [
        "".join(char for char in random_text(rng) if char >= " " or char in kept)
        for _ in range(rng.choice([2, 5, 40]))
    ]
    documents[0] = "first"
    encoding = rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "gb18030"])
    content = _written(rng, suffix, documents).encode(encoding)
    damage, compression = rng.choice([None, "inside", "outside"]), rng.choice(["", *_COMPRESSORS])
    if damage == "inside" or (damage and not compression):
        damage, content = "inside", damage_bytes(rng, content)
    if compression:
        edge = rng.randrange(len(content) + 1)
        parts = [content] if damage == "outside" else [content[:edge], content[edge:]]
        content = b"".join(map(_COMPRESSORS[compression], parts))
    if damage == "outside":
        content = damage_bytes(rng, content) or b"?"
    (path := folder / f"texts{suffix}{compression}").write_bytes(content)
    options = {"quotes": True} if suffix == ".tsv" and not damage else {}
    sizes = rng.choice([(lines.HEAD_BYTES, lines.BATCH_BYTES), (64, rng.randint(1, 64))])
    try:
        with mock.patch.multiple(lines, HEAD_BYTES=sizes[0], BATCH_BYTES=sizes[1]):
            found = texts(str(path), encoding=encoding, **options)
    except tokenloom.FormatError:
        if not damage:
            raise
        return "refused"
    assert damage == "inside" or found == documents, (path.name, encoding)
    return "read although damaged" if damage else "read"
