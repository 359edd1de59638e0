import json
from pathlib import Path

import pytest

NOTES = "It rained.\n\nThe ferry left.\n"


@pytest.fixture(autouse=True)
def files(run):
    Path("notes.md").write_bytes(NOTES.encode())
    Path("rows.jsonl").write_text('{"text": "red fox"}\n{"text": "a b c d e f"}\n')


def records(result):
    assert (result.status, result.err) == (0, "")
    return [json.loads(line) for line in result.out.splitlines()]


def test_count_prints_each_file_and_the_total(run, bert):
    assert run("count", bert, "notes.md").out == "7 notes.md\n"
    assert (
        run("count", bert, "notes.md", "rows.jsonl").out == " 7 notes.md\n 8 rows.jsonl\n15 total\n"
    )
    assert run("count", bert, given=NOTES).out == "7\n"
    assert run("count", bert, given="").out == "0\n"


def test_plain_text_is_one_document_unless_lines_are_asked_for(run, bert):
    command = ["count", bert, "notes.md", "--per-document", "--add-special-tokens"]
    assert records(run(*command)) == [{"file": "notes.md", "line": 1, "count": 9}]
    lines = records(run(*command, "--input-format", "text"))
    assert [(each["line"], each["count"]) for each in lines] == [(1, 5), (2, 2), (3, 6)]


def test_json_without_a_name_is_not_counted_as_text_unasked(run, bert):
    given = Path("rows.jsonl").read_text()
    assert "--input-format jsonl, or --input-format whole" in run("count", bert, given=given).err
    assert run("count", bert, "--input-format", "jsonl", given=given).out == "8\n"


def test_chunk_says_where_each_chunk_came_from(run, bert):
    found = records(run("chunk", bert, "notes.md", "rows.jsonl", "--max-tokens", 4, "--overlap", 0))
    assert list(found[0]) == ["file", "line", "text", "start", "end", "count"]
    assert [tuple(each.values()) for each in found] == [
        ("notes.md", 1, "It rained.\n\n", 0, 12, 3),
        ("notes.md", 1, "The ferry left.\n", 12, 28, 4),
        ("rows.jsonl", 1, "red fox", 0, 7, 2),
        ("rows.jsonl", 2, "a b c d ", 0, 8, 4),
        ("rows.jsonl", 2, "e f", 8, 11, 2),
    ]
    found = records(run("chunk", bert, "--max-tokens", 2, "--overlap", 1, given="a b c"))
    assert [each["text"] for each in found] == ["a b ", "b c"]


def test_faults_name_the_line_and_the_flag(run, bert):
    Path("rows.jsonl").write_text('{"text": "a"}\n{"text": "\\ud55c"}\n')
    status, _, err = run("chunk", bert, "rows.jsonl", "--max-tokens", 2)
    assert status == 1
    assert "rows.jsonl, line 2: the character U+D55C" in err
    assert err.endswith("raise --max-tokens")
    assert "--overlap 2 must be" in run("chunk", bert, "--max-tokens", 2, "--overlap", 2).err
