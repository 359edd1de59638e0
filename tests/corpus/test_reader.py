import bz2
import gzip
import json
import lzma
import os
import random
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather
from support import HARD_TEXTS
from support.reading import json_lines, places, table, texts
from support.safety import needs_linux, run_apart

from tokenloom import FormatError, _reading
from tokenloom._cli.inputs import read_texts
from tokenloom._reading import lines

TEXTS = ["Café", "007", "NA", "null", "1e5", "", "2024-01-02", 'a, "b"; c\td', "two\nlines"]


def test_every_format_gives_the_cells_as_written(write):
    rows = [("id", "text"), *enumerate(TEXTS)]
    arrow = pa.table({"id": range(len(TEXTS)), "text": TEXTS})
    pq.write_table(arrow, "a.parquet", row_group_size=4)
    for name, writer in [("file.arrow", pa.ipc.new_file), ("stream.arrow", pa.ipc.new_stream)]:
        with writer(name, arrow.schema) as out:
            out.write_table(arrow, max_chunksize=4)
    jsonl = json_lines(TEXTS).encode()
    for name in [
        write("a.csv", table(rows)),
        write("a.TSV", table(rows, delimiter="\t")),
        write("a.jsonl", jsonl),
        write("a.jsonl.gz", gzip.compress(jsonl[:50]) + gzip.compress(jsonl[50:])),
        write("a.jsonl.bz2", bz2.compress(jsonl)),
        write("a.jsonl.xz", lzma.compress(jsonl)),
        write("a.csv.zst", pa.compress(table(rows).encode(), "zstd", asbytes=True)),
        *["a.parquet", "file.arrow", "stream.arrow"],
    ]:
        assert texts(name) == TEXTS, name


@pytest.mark.parametrize(
    "content",
    [
        "id;text\n1;a, b\n2;c\n",
        "id|Text\r\n1|a, b\r\n2|c",
        "id\t TEXT \r1\ta, b\r2\tc\r",
        '\ufefftext,id\n"a, b",1\n\n,\nc,2\n\n',
        '"id","text",\r\r\n"1","a, b",\r\r\n"2","c",\r\r\n',
        'id,text\n1,"a, b"\nid,text\n2,c\n',
        '"id", "text"\n1, "a, b"\n2, c\n',
        'n,text\r"1\n2","a, b"\r3,c\r',
        'text\n"a, b"\nc\n\n\n',
    ],
)
@pytest.mark.filterwarnings("ignore:.*left out the spaces")
def test_tables_as_people_save_them(write, content):
    assert texts(write("a.csv", content)) == ["a, b", "c"]


@pytest.mark.parametrize("title", ["sep=;\n", "Survey, 2024;\n;\n", "# made by a; b\n"])
def test_a_title_above_the_header_is_left_out_aloud(write, title):
    with pytest.warns(UserWarning, match="above the header"):
        assert texts(write("a.csv", title + "id;text\n1;a\n")) == ["a"]


def test_a_cell_that_says_text_is_no_header(write):
    with pytest.raises(FormatError, match=r"no column 'text'.*'kind', 'body'"):
        texts(write("a.csv", "kind,body\nimage,x\ntext,hello\n"))


def test_a_blank_line_in_a_single_column_is_an_empty_cell(write):
    assert texts(write("a.csv", 'text\nNA\n\nnull\n""\n')) == ["NA", "", "null", ""]


def test_text_has_one_document_a_line(write):
    name = write("a.txt", "\ufeffone\r\n\nthree\rstill\u2028three\n  \nlast")
    assert texts(name) == ["one", "", "three\rstill\u2028three", "  ", "last"]
    assert texts(write("b.txt", "a\nb\n"), input_format="whole") == ["a\nb\n"]


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.csv"])
def test_an_empty_file_has_no_documents(write, name):
    with pytest.warns(UserWarning, match=f"{name} is an empty file"):
        assert texts(write(name, "")) == []


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_another_encoding_is_named_and_then_read(write, encoding):
    name = write("a.csv", "id,text\n1,Café\n".encode(encoding))
    with pytest.raises(FormatError, match="encoding="):
        texts(name)
    assert texts(name, encoding=encoding) == ["Café"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"text": "a"}\n\n{"text": "b\n', "line 3: is not valid JSON"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b"}{"text": "c"}\n', "line 2: is not valid JSON"),
        ("a.jsonl", '{"text": "a"}\n{"text": null}\n', "line 2: 'text' is null"),
        ("a.jsonl", '{"text": "a"}\n{"text": 7}\n', "line 2: 'text' is a number"),
        ("a.jsonl", '{"text": "a"}\n{"Text": "b"}\n', "line 2: has no key 'text'"),
        ("a.jsonl", '{"text": "a"}\n{"text": "\\ud800"}\n', "line 2: .*surrogate"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b", "text": "c"}\n', "line 2: .*twice"),
        ("a.jsonl", '{"text": "a"}\n```\n', "line 2: is not valid JSON.*near '```'"),
        ("a.jsonl", '{"text": "a"}\nnull\n', "line 2: is null"),
        ("a.jsonl", '{"text": "a"}\n{"text": "\\udc00"}\n', "line 2: .*surrogate"),
        ("a.jsonl", '{"text": "a"}\n7\n', "line 2: is a number"),
        ("a.jsonl", b'{"text": "a"}\n{"text": "\xe9"}\n', "line 2: is not valid utf-8"),
        ("a.txt", b"a\ncaf\xe9\n", "line 2: is not valid utf-8"),
        ("a.csv", 'n,text\n"1\n",a\n2,b,c\n', "line 4: has 3 cells, but the header has 2"),
        ("a.csv", 'n,text\n1,a\n2,"b\n3,c\n', "line 3: has a quoted cell that is not closed"),
        ("a.csv", 'n,text\n1,a\n2,"b" c\n', "line 3: .*quotes=False"),
    ],
)
def test_a_bad_row_is_named_after_the_good_ones_before_it(write, name, content, message):
    batches = read_texts([write(name, content)])
    assert next(batches).texts.to_pylist() == ["a"]
    with pytest.raises(FormatError, match=f"^{name}, {message}"):
        next(batches)


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.jsonl", '{"Text": "a", "TEXT": "b"}', {}, "2 columns match.*'Text', 'TEXT'"),
        ("a.csv", "text,text\na,b\n", {}, "2 columns match"),
        ("a.csv", "hello\nworld\n", {}, "no column 'text'.*'hello'"),
        ("a.txt", "a\tb\n", {"column": "b"}, "plain text"),
        ("a.txt", "\ufeffCafé", {"encoding": "cp1252"}, "marked as UTF-8"),
        pytest.param(
            "a.csv", (" " * 999 + "\n") * 300 + "text\na", {}, "empty rows", id="blank start"
        ),
        ("part-0", '{"text": "a"}', {}, "starts like JSON"),
        ("a.csv", b"PK\x03\x04abc", {}, "zip archive"),
        ("a.txt.gz", gzip.compress(b"a\n" * 99, mtime=0)[:-9], {}, "cut short"),
        ("a.txt.zst", pa.compress(bytes(range(32, 127)), "zstd", asbytes=True)[:-9], {}, "cut sh"),
        ("a.parquet", b"PAR1 and no more", {}, "damaged"),
        ("a.arrow", b"", {}, "damaged"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(write, name, content, options, message):
    with pytest.raises(FormatError, match=f"(?s)^{name}.*{message}"):
        texts(write(name, content), **options)


def test_parquet_columns_and_rows(write):
    columns = {"n": [1, 2], "Body": pa.array(["a", None]).dictionary_encode()}
    pq.write_table(pa.table(columns), "a.parquet")
    with pytest.raises(FormatError, match=r"a.parquet, row 1: 'Body' is null"):
        texts("a.parquet", column="body")
    with pytest.raises(FormatError, match=r"holds int64, not text.*'Body'"):
        texts("a.parquet", column="n")


def test_kept_json_values_are_not_retyped(write):
    rows = [
        {"text": "a", "day": "2024-01-02", "n": 1, "x": 1, "tags": [1], "meta": {"k": 1}},
        {"text": "b", "day": "2024-01-03", "x": 0.5, "tags": [], "meta": {"j": "é"}},
    ]
    name = write("a.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    [batch] = read_texts([name], keep=("day", "n", "x", "tags", "meta"))
    assert [column.to_pylist() for column in batch.kept] == [
        ["2024-01-02", "2024-01-03"],
        [1, None],
        [1.0, 0.5],
        [[1], []],
        ['{"k": 1}', '{"j": "é"}'],
    ]


def test_folders_globs_and_uris(write, tmp_path):
    for name in ["d/b.txt", "d/a.txt", "d/sub/c.txt", "d/.hidden.txt", "d/README.md", "e[1].txt"]:
        write(name, name)
    with pytest.warns(UserWarning, match="left out 1 .*README.md"):
        assert places("d") == [f"d/{name}.txt, line 1" for name in ["a", "b", "sub/c"]]
    assert texts("d/*.txt", "e[1].txt") == ["d/a.txt", "d/b.txt", "e[1].txt"]
    assert texts("**/c.*") == texts(f"{tmp_path.as_uri()}/d/s*/*.txt") == ["d/sub/c.txt"]
    assert texts((tmp_path / "d/a.txt").as_uri()) == ["d/a.txt"]
    for missing in ["d/*.csv", "nowhere.txt"]:
        with pytest.raises(FileNotFoundError, match=missing.replace("*", ".")):
            texts(missing)


def test_links_neither_repeat_nor_hide_files(write, tmp_path):
    write("d/sub/a.txt", "a")
    (tmp_path / "d/sub/up").symlink_to("..")
    assert texts("d") == texts("d/**/*.txt") == ["a"]
    (tmp_path / "d/gone.txt").symlink_to("nowhere")
    with pytest.raises(FileNotFoundError, match=r"gone\.txt is a link"):
        texts("d")


@pytest.mark.parametrize("kind", [pa.string_view(), pa.large_string(), pa.binary()])
def test_every_arrow_type_of_text(write, kind):
    arrow = pa.table({"text": pa.array(TEXTS, kind)})
    with pa.ipc.new_file("a.arrow", arrow.schema) as out:
        out.write_table(arrow)
    assert texts("a.arrow") == TEXTS


def test_a_pipe_gives_lines_as_they_arrive(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    has_first = threading.Event()

    def feed():
        with (tmp_path / "pipe").open("wb", buffering=0) as pipe:
            pipe.write(b"\n")
            pipe.write(b"b\n\nc" if has_first.wait(10) else b"too late")

    threading.Thread(target=feed, daemon=True).start()
    batches = read_texts([tmp_path / "pipe"])
    assert next(batches).texts.to_pylist() == [""]
    has_first.set()
    assert [text for batch in batches for text in batch.texts.to_pylist()] == ["b", "", "c"]


@pytest.mark.parametrize("block_bytes", [7, 300, 1 << 20])
def test_texts_and_lines_do_not_depend_on_block_edges(write, monkeypatch, block_bytes):
    monkeypatch.setattr(lines, "BATCH_BYTES", block_bytes)
    monkeypatch.setattr(lines, "HEAD_BYTES", block_bytes + 9)
    documents = [*HARD_TEXTS, "\ufeffmark", '"\n"\n\n', "\r"]
    assert texts(write("a.jsonl", json_lines(documents))) == documents
    records = [{"n": -1.5e-7, "text": text} for text in documents]
    listed = write("a.json", json.dumps(records, indent=1, ensure_ascii=False))
    assert texts(listed) == texts(write("b.json", json.dumps(records))) == documents
    assert places(listed) == [f"a.json, line {2 + 4 * n}" for n in range(len(documents))]
    name = write("a.csv", table([("text", "n"), *((text, 1) for text in documents)]))
    assert texts(name) == documents
    line = 2
    for place, text in zip(places(name), documents, strict=True):
        assert place == f"a.csv, line {line}"
        line += 1 + text.count("\n")


def test_ranges_of_any_size_hold_each_line_once(write, monkeypatch):
    monkeypatch.setattr(lines, "BATCH_BYTES", 5)
    rng = random.Random(0)
    documents = ["é" * rng.choice([0, 0, 1, 3, 20]) for _ in range(40)] + ["end"]
    [source] = _reading.find_sources([write("a.txt", "\ufeff" + "\r\n".join(documents))])
    for size in [1, 2, 3, 4, 11, 64, 10_000]:
        reader = _reading.open_reader(source, _reading.ReadOptions())
        found = []
        for part in reader.ranges(size):
            for batch in reader.read(part):
                before = lines.count_lines(source, before=part.start)
                found += zip(before + batch.positions, batch.texts.to_pylist(), strict=True)
        assert found == list(enumerate(documents, 1)), size


@needs_linux
@pytest.mark.parametrize("name", ["a.parquet", "a.feather"])
def test_a_process_can_exit_just_after_reading(write, name):
    """On one processor, pyarrow's threads often finish with their input only as Python exits."""
    code = """
        import pyarrow.compute, pyarrow.parquet
        from tokenloom._cli.inputs import read_texts

        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        for _ in range(12):
            if not (child := os.fork()):
                sys.exit(len(list(read_texts([sys.argv[1]]))) - 1)
            assert os.waitpid(child, 0)[1] == 0
    """
    (pq.write_table if name == "a.parquet" else feather.write_feather)(
        pa.table({"text": ["a"]}), name
    )
    run_apart(code, name)


def test_blank_texts_are_those_that_python_strips_away():
    chars = [chr(code) for code in range(0x3100)]
    documents = ["", *chars, *(f" {char}\u3000" for char in chars)]
    batch = _reading.TextBatch("", "row", pa.array(["a", *documents], pa.large_string())[1:], None)
    assert batch.blank_rows().tolist() == [
        n for n, text in enumerate(documents) if not text.strip()
    ]
