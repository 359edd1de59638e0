"""No guess about a table changes a row in silence."""

import contextlib
import csv
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather
from support.reading import table, texts

from tokenloom import FormatError, _reading
from tokenloom._cli.inputs import read_texts
from tokenloom._reading import delimited_rows
from tokenloom._reading.lines import Block
from tokenloom.corpus import shard

NAMES_QUOTES = r"a.tsv, line \d+: .*quotes=False.*quotes=True"


@pytest.mark.parametrize("header", ["id,text", '"id","text"', "text"])
def test_the_headers_of_joined_files_are_left_out(write, header):
    start = "1," * ("," in header)
    files = [f"\ufeff{header}\r\n{start}{text}\r\n" for text in "ab"]
    assert texts(write("a.csv", "".join(files))) == ["a", "b"]


def test_joined_files_that_are_in_doubt(write):
    with pytest.warns(UserWarning, match="line 3: kept as a document"):
        assert texts(write("a.csv", "text\na\ntext\nb\n")) == ["a", "text", "b"]
    with pytest.raises(FormatError, match=r"line 3: .*another order"):
        texts(write("b.csv", "id,text\n1,a\ntext,id\nb,2\n"))


def test_spaces_after_delimiters_are_left_out_aloud(write):
    with pytest.warns(UserWarning, match="left out the spaces"):
        assert texts(write("a.csv", "id, text\n1, a\n")) == ["a"]
    assert texts(write("b.csv", "id,text\n1, a\n")) == [" a"]


@pytest.mark.parametrize(
    "cells",
    [
        ['"Hello"', 'he said "hi"'],
        ['"Hi," he said', '"ok"'],
        ['"open', "plain", 'a 5" disk'],
        ['5"', '"open', "plain", '7"'],
    ],
)
@pytest.mark.parametrize("number", ["", "1\t"])
def test_tsv_that_shows_its_quotes_to_be_text(write, cells, number):
    assert texts(write("a.tsv", "".join(f"{number}{c}\n" for c in ["text", *cells]))) == cells


@pytest.mark.parametrize("cells", [['a "great" film', "ok"], ["a\tb"], ["a\nb", '"'], ["", '"a"']])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_tsv_that_shows_its_cells_to_be_quoted(write, cells, quoting):
    rows = [("n", "text"), *enumerate(cells)]
    assert texts(write("a.tsv", table(rows, delimiter="\t", quoting=quoting))) == cells


@pytest.mark.parametrize(
    ("content", "as_text", "as_quoted"),
    [
        ('text\tn\n"ok"\t2\n', ['"ok"'], ["ok"]),
        ('text\n"open\nplain\n5"\n', ['"open', "plain", '5"'], ["open\nplain\n5"]),
        ('n\ttext\n1\t"a\n2\tb"\n', ['"a', 'b"'], ["a\n2\tb"]),
        (
            'text\n"a ""b"""\nhe said "hi"\n',
            ['"a ""b"""', 'he said "hi"'],
            ['a "b"', 'he said "hi"'],
        ),
    ],
)
def test_tsv_whose_quotes_are_in_doubt(enc, write, content, as_text, as_quoted):
    with pytest.raises(FormatError, match=NAMES_QUOTES):
        shard(enc, write("a.tsv", content), "out", skip_bad_rows=True)
    assert (texts("a.tsv", quotes=False), texts("a.tsv", quotes=True)) == (as_text, as_quoted)


def test_quotes_far_from_the_start_of_a_tsv_file(write):
    start = "n\ttext\n" + f"1\t{'a' * 999}\n" * 300
    assert texts(write("a.tsv", start + '2\t"Hi," he said\n'))[-1] == '"Hi," he said'
    assert texts(write("a.tsv", start + '2\t"a ""b"""\n'))[-1] == 'a "b"'
    with pytest.raises(FormatError, match=NAMES_QUOTES):
        texts(write("a.tsv", start + '2\t"Hello"\n'))


def test_a_quoting_writers_tsv_is_read_as_written_or_refused(write):
    rng, read = random.Random(0), 0
    for _ in range(300):
        cells = ["".join(rng.choices('a"\t\n ,', k=rng.randrange(5))) + "." for _ in range(3)]
        try:
            found = texts(write("a.tsv", table([("n", "text"), *enumerate(cells)], delimiter="\t")))
        except FormatError as error:
            assert error.option == "quotes"
        else:
            assert found == cells
            read += 1
    assert read > 280


def test_an_unclosed_quote_costs_only_its_own_row(write):
    [source] = _reading.find_sources([write("a.csv", 'n,text\n1,"a\n2,b\n3,"c"\n4,"d\n5,e\n')])
    [batch] = _reading.open_reader(source, _reading.ReadOptions()).read()
    assert (batch.texts.to_pylist(), batch.positions.tolist()) == (["b", "c", "e"], [3, 4, 6])
    assert [(bad.position, bad.content) for bad in batch.bad_rows] == [(2, b'1,"a'), (5, b'4,"d')]


def test_rows_that_all_leave_a_quote_open_take_linear_time(monkeypatch):
    lines_read, read = [], delimited_rows._Lines.__next__
    monkeypatch.setattr(
        delimited_rows._Lines, "__next__", lambda s: lines_read.append(1) or read(s)
    )
    content = b'1,a","b\n' * 500 + b'2,"c"\n3,"d\ne"\n'
    rows = delimited_rows.Rows([Block([content], 1.0)], delimited_rows.Syntax(",", True, False))
    assert list(rows) == [*[None] * 500, ["2", "c"], ["3", "d\ne"]]
    assert len(lines_read) < 2000


def test_a_long_cell(write):
    cell = "a, b\n" * 100_000
    assert texts(write("a.csv", table([("text", "n"), (cell, 1)]))) == [cell]


@pytest.mark.parametrize("name", ["a.arrow", "a.parquet"])
def test_what_polars_writes(enc, write, name):
    polars = pytest.importorskip("polars")
    long = "longer than twelve bytes"
    frame = polars.DataFrame(
        {
            "text": polars.Series([long, None, "b", long], dtype=polars.Categorical),
            "doc": [{"text": text} for text in ["a", long, "c", "d"]],
            "tags": [[long], [], ["x"], None],
        }
    )
    (frame.write_ipc if name == "a.arrow" else frame.write_parquet)(name)
    assert texts(name, column="doc.text") == ["a", long, "c", "d"]
    shard(enc, name, "out", format="parquet", keep=frame.columns, skip_bad_rows=True)
    kept = pq.read_table("out/shard-00000-00000.parquet", columns=frame.columns)
    assert kept.to_pylist() == frame.drop_nulls("text").to_dicts()


@pytest.mark.parametrize("name", ["a.parquet.gz", "a.parquet.gzip", "a.gz.parquet"])
def test_parquet_that_is_compressed_inside(write, name):
    pq.write_table(pa.table({"text": ["a"]}), name, compression="gzip")
    assert texts(name) == ["a"]


@pytest.mark.parametrize("save", [pq.write_table, feather.write_feather])
def test_a_null_above_a_nested_text_is_a_bad_row(write, save):
    name = "a.parquet" if save is pq.write_table else "a.feather"
    save(pa.table({"n": [1, 2], "doc": [{"text": "a"}, None]}), name)
    with pytest.raises(FormatError, match=r"row 1: 'doc\.text' is null"):
        texts(name, column="doc.text")


def test_a_damaged_parquet_page_with_a_checksum(write, tmp_path):
    pq.write_table(
        pa.table({"text": ["red fox"]}), "a.parquet", compression="none", write_page_checksum=True
    )
    content = (tmp_path / "a.parquet").read_bytes().replace(b"red fox", b"red box", 1)
    with pytest.raises(FormatError, match="damaged"):
        texts(write("a.parquet", content))


def test_joined_arrow_streams_are_refused(write):
    sink, rows = pa.BufferOutputStream(), pa.table({"text": ["a"]})
    with pa.ipc.new_stream(sink, rows.schema) as out:
        out.write_table(rows)
    with pytest.raises(FormatError, match="joined"):
        texts(write("a.arrows", sink.getvalue().to_pybytes() * 2))


@pytest.mark.parametrize("compression", ["uncompressed", "lz4", "zstd"])
@pytest.mark.parametrize("kind", [pa.string(), pa.large_binary(), pa.string_view()])
def test_feather_in_several_large_record_batches(write, compression, kind):
    documents = [f"{n} " + "é" * (n % 7 * 300) for n in range(3000)]
    columns = {
        "tags": [[str(n)] for n in range(3000)],
        "other": pa.array(documents[::-1], kind),
        "none": pa.nulls(3000),
        "kind": pa.array(["a", "b"] * 1500).dictionary_encode(),
        "text": pa.array(documents, kind),
    }
    feather.write_feather(pa.table(columns), "a.feather", compression=compression, chunksize=2000)
    assert texts("a.feather") == documents
    batches = list(read_texts(["a.feather"], keep=("tags",)))
    assert len(batches) > 3
    assert [tag for batch in batches for [tag] in batch.kept[0].to_pylist()] == [
        str(n) for batch in batches for n in batch.positions
    ]


@pytest.mark.parametrize("compression", ["uncompressed", "lz4", "zstd"])
def test_nulls_and_damage_in_feather(write, tmp_path, compression):
    rows = pa.table({"n": [1, 2, 3], "text": ["red fox " * 9, None, "blue"]})
    feather.write_feather(rows, "a.feather", compression=compression)
    with pytest.raises(FormatError, match="row 1: 'text' is null"):
        texts("a.feather")
    feather.write_feather(rows.drop_null(), "a.feather", compression=compression)
    content = (tmp_path / "a.feather").read_bytes()
    for at in range(len(content)):
        # Arrow has no checksums, so a changed letter passes. Nothing else may be raised.
        with contextlib.suppress(FormatError):
            texts(
                write("b.feather", content[:at] + bytes([content[at] ^ 0x88]) + content[at + 1 :])
            )


def test_a_damaged_size_in_an_arrow_file_is_named(write):
    text, out = "ab" * 617, pa.BufferOutputStream()
    rows, options = pa.table({"text": [text]}), pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(out, rows.schema, options=options) as writer:
        writer.write_table(rows)
    size, huge = (number.to_bytes(8, "little") for number in (len(text), 2**60))
    with pytest.raises(MemoryError, match=r"a\.arrows is damaged, or"):
        texts(write("a.arrows", out.getvalue().to_pybytes().replace(size, huge)))


def test_string_views_that_lack_their_bytes_are_named(write):
    out, rows = pa.BufferOutputStream(), pa.table({"text": pa.array(["a"] * 77, pa.string_view())})
    with pa.ipc.new_stream(out, rows.schema) as writer:
        writer.write_table(rows)
    content = out.getvalue().to_pybytes()
    size, short = (number.to_bytes(8, "little") for number in (77 * 16, 16))
    head, middle, rest = content.split(size, 2)  # The body's size comes first, then the views'.
    with pytest.raises(FormatError, match=r"a\.arrows is damaged"):
        texts(write("a.arrows", head + size + middle + short + rest))
