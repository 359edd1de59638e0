"""Compressed files, and files that are not the text that they were taken for."""

import bz2
import gzip
import io
import lzma
import os
import random
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather
from support.reading import json_lines, table, texts

from tokenloom import FormatError
from tokenloom._cli.inputs import read_texts
from tokenloom._reading.compression import zstd
from tokenloom.corpus import shard

COMPRESSORS = {
    "gz": lambda data: gzip.compress(data, mtime=0),
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1}),
}
FIRST, SECOND = b"red fox\n" * 9, b"brown dog\n" * 9
BOTH = (FIRST + SECOND).decode().splitlines()


@pytest.mark.parametrize(
    ("suffix", "between"),
    [("xz", bytes(4)), ("xz", bytes(300_000)), ("gz", bytes(512)), ("zst", b"P*M\x18\1\0\0\0x")],
    ids=["xz", "xz long", "gz", "zst"],
)
def test_padding_between_streams(write, suffix, between):
    first, second = map(COMPRESSORS[suffix], [FIRST, SECOND])
    assert texts(write(f"a.txt.{suffix}", first + between + second + between)) == BOTH


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_damage_anywhere_is_an_error_or_harmless(write, suffix):
    first, second = map(COMPRESSORS[suffix], [FIRST, SECOND])
    content, name = first + second, f"a.txt.{suffix}"
    for at in range(1, len(content)):
        if at != len(first):
            with pytest.raises(FormatError):
                texts(write(name, content[:at]))
    for at in range(len(content)):
        write(name, content[:at] + bytes([content[at] ^ 0x10]) + content[at + 1 :])
        try:
            assert texts(name) == BOTH, at
        except FormatError as error:
            assert str(error).startswith(name)
    with pytest.raises(FormatError, match="damaged"):
        texts(write(name, content + b"a line added with >>\n"))


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compression_is_known_by_content(write, suffix):
    assert texts(write("a.txt", COMPRESSORS[suffix](FIRST + SECOND))) == BOTH
    long = f"{'a' * 999}\n" * 3000
    assert texts(write("b.txt", COMPRESSORS[suffix](long.encode()))) == long.split()
    with pytest.raises(FormatError, match="not what its name says"):
        texts(write(f"c.txt.{suffix}", FIRST))


def test_zstd_with_a_long_window(write):
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    content = compressor.compress(FIRST + SECOND) + compressor.flush()
    with pytest.raises(zstd.ZstdError, match="too much memory"):
        zstd.decompress(content)
    assert texts(write("a.txt.zst", content)) == BOTH


def tar(format):
    out, member = io.BytesIO(), tarfile.TarInfo("a.txt")
    member.size = 9000
    with tarfile.open(fileobj=out, mode="w", format=format) as archive:
        archive.addfile(member, io.BytesIO(FIRST * 200))
    return out.getvalue()


NOT_TEXT = {
    "a.tar.gz": (gzip.compress(tar(tarfile.GNU_FORMAT)), "tar archive"),
    "a.tgz": (gzip.compress(tar(tarfile.PAX_FORMAT)), "tar archive"),
    "a.tar": (tar(tarfile.USTAR_FORMAT), "tar archive"),
    "a.txt.gz": (gzip.compress(gzip.compress(FIRST)), "compressed twice"),
    "a.txt.lz4": (pa.compress(FIRST, "lz4", asbytes=True), "LZ4"),
    "a.pdf": (b"%PDF-1.7\n", "PDF"),
    "a.rtf": (b"{\\rtf1\\ansi red}", "Office"),
    "a.txt": (b"version https://git-lfs.github.com/spec/v1\n", "LFS"),
    "utf-16.txt": ("red\nfox\n".encode("utf-16-le"), "UTF-16"),
    "a.jpg": (random.Random(0).randbytes(3000), "binary data"),
}


@pytest.mark.parametrize("name", NOT_TEXT)
@pytest.mark.parametrize("options", [{}, {"input_format": "whole"}, {"encoding": "latin-1"}])
def test_content_that_is_not_text(enc, write, name, options):
    content, message = NOT_TEXT[name]
    with pytest.raises(FormatError, match=f"^{name} .*{message}"):
        shard(enc, write(name, content), "out", skip_bad_rows=True, **options)


def test_the_wrong_byte_order_is_named(write):
    name = write("a.txt", "\ufeffred".encode("utf-16-be"))
    assert texts(name, encoding="utf-16") == texts(name, encoding="utf-16-be") == ["red"]
    with pytest.raises(FormatError, match="encoding='utf-16'"):
        texts(name, encoding="utf-16-le")


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ('{"text": "red fox"}\n', "jsonl"),
        ('[\n {\n  "text": "red fox"\n }\n]\n', "jsonl"),
        ("id\ttext\n1\tred fox\n", "tsv"),
        ('"id","Text"\r\n1,red fox\r\n', "csv"),
    ],
)
def test_structure_is_never_taken_for_plain_text(write, content, kind):
    name = write("a.txt", content)
    with pytest.raises(FormatError, match=f"input_format='{kind}'"):
        texts(name)
    for options in [{}, {"input_format": "text"}, {"input_format": "whole"}]:
        with pytest.raises(FormatError, match=r"no columns.*input_format="):
            texts(name, column="text", **options)
    assert texts(name, input_format=kind) == ["red fox"]
    assert texts(name, input_format="text") == content.splitlines()


def test_lines_with_equally_many_tabs_are_pointed_out(write):
    with pytest.warns(UserWarning, match="input_format='tsv'"):
        assert texts(write("a.txt", "1\tred\n2\tfox\n")) == ["1\tred", "2\tfox"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "line", ["text", "Some text, more text", "{braces}", "[1] A note", "\tcode"]
)
def test_prose_is_no_structure(write, line):
    assert texts(write("a.txt", f"{line}\n{line}\n")) == [line, line]


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.csv", "a.parquet", "a.feather"])
@pytest.mark.parametrize("change", [-1_000_000, 1000])
def test_a_file_that_changes_while_it_is_read(write, tmp_path, name, change):
    documents = [f"{n:01000}" for n in range(5000)]
    if name == "a.parquet":
        pq.write_table(pa.table({"text": documents}), name, compression="none")
    elif name == "a.feather":
        feather.write_feather(pa.table({"text": documents}), name, compression="uncompressed")
    elif name == "a.csv":
        write(name, table([["text"], *zip(documents)]))
    else:
        write(name, json_lines(documents) if name == "a.jsonl" else "\n".join(documents))
    batches, found = read_texts([name]), []
    found += next(batches).texts.to_pylist()
    os.truncate(name, (tmp_path / name).stat().st_size + change)
    with pytest.raises(OSError, match=f"{name} has changed"):
        for batch in batches:
            found += batch.texts.to_pylist()
    assert found == documents[: len(found)]
