"""JSON Lines, and JSON in its other shapes."""

import json

import pytest
from support.random_json import check_random_block
from support.reading import places, texts

from tokenloom import FormatError, _reading
from tokenloom._cli.inputs import read_texts
from tokenloom._reading import json_lines, json_values


def test_the_core_reads_random_lines_as_json_does():
    good, bad = map(sum, zip(*map(check_random_block, range(600)), strict=True))
    assert good > 3000 and bad > 3000


@pytest.mark.parametrize(
    "content",
    [
        '[{"text": "a"}, {"text": "b"}]',
        '\ufeff\r\n[\r\n  {\r\n    "text": "a"\r\n  },\r\n  {"n": [1, "]"], "text": "b"}\r\n]\r\n',
        '{\n "text": "a"\n}\n{\n "text": "b"\n}',
        '[{"text": "a"}]\n[]\n\ufeff[{"text": "b"}]',
        '{"text": "a"}\n\ufeff{"text": "b", "score": NaN}',
    ],
)
def test_every_shape_of_json(write, content):
    assert texts(write("a.json", content)) == texts(write("a.jsonl", content)) == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"text": "a"},\n{"text": "b"}', "line 2: .*no closing"),
        ('[{"text": "a"},\n{"text": "b', "line 2: is not valid JSON"),
        ('[{"text": "a"},\n]', "line 2: is not valid JSON"),
        ('[{"text": "a"}\n{"text": "b"}]', "line 2: .*Expecting ','"),
        ('[{"text": "a"},\n{"text":\n"b\nc"}]', "line 3: is not valid JSON"),
        ('[{"text": "a"},\n{"text": null}]', "line 2: 'text' is null"),
        ('[{"text": "a"},\n{"text": "\\ud800"}]', "line 2: .*surrogate"),
        ('[{"text": "a"},\n"b"]', "line 2: is a string"),
        ('[{"text": "a"}]\nand more', "line 2: is not valid JSON"),
        ('{"data": [{"text": "a"}]}', "no column 'text'.*'data'"),
        ('{"version": "1.0"}', "no column 'text'.*'version'"),
        pytest.param(
            '{"text": "a"}\n{"text": "b", "n": ' + "[" * 300 + "]" * 300 + "}",
            "line 2: .*nested too deeply",
            id="deep",
        ),
    ],
)
def test_faults_are_named(write, content, message):
    with pytest.raises(FormatError, match=f"^a.json.*{message}"):
        texts(write("a.json", content))


def test_a_bad_object_in_a_list_can_be_skipped(write):
    [source] = _reading.find_sources([write("a.json", '[{"text": "a"},\n{},\n{"text": "c"}]')])
    [batch] = _reading.open_reader(source, _reading.ReadOptions()).read()
    assert (batch.texts.to_pylist(), batch.positions.tolist()) == (["a", "c"], [1, 3])
    assert [(bad.position, bad.content) for bad in batch.bad_rows] == [(2, b"{}")]


@pytest.mark.parametrize("indent", [None, 1])
def test_one_huge_object_is_refused_unparsed(write, monkeypatch, indent):
    monkeypatch.setattr(json_lines, "_LONGEST_EXPLAINED_LINE", 1000)
    monkeypatch.setattr(json_values, "_LONGEST_VALUE", 1000)
    name = write("a.json", json.dumps({"data": [{"text": "a"}] * 30_000}, indent=indent))
    with pytest.raises(FormatError, match=r"line 1: .*an object of its own"):
        texts(name)
    assert texts(write("b.jsonl", json.dumps({"text": "a" * 2000})), keep=("text",)) == ["a" * 2000]


def test_keys_inside_objects(write):
    name = write(
        "a.jsonl", '{"text": "no", "doc": {"Text": "a", "id": 7}, "a.b": "c", "a": {"b": 1}}'
    )
    assert texts(name, column="doc.text") == ["a"]
    assert texts(name, column="a.b") == ["c"]
    [batch] = read_texts([name], keep=("doc.id",))
    assert batch.kept[0].to_pylist() == [7]
    with pytest.raises(FormatError, match=r"line 2: has no key 'doc\.text'"):
        texts(write("b.jsonl", '{"doc": {"text": "a"}}\n{"doc": "b"}'), column="doc.text")


def test_a_kept_value_that_does_not_fit_is_a_bad_row(write):
    rows = [{"text": "a", "n": 1}] * 1000 + [{"text": "b", "n": 0.5}, {"text": "c", "n": 2**70}]
    name = write("a.jsonl", "".join(json.dumps(row) + "\n" for row in [*rows, {"text": "d"}]))
    [source] = _reading.find_sources([name])
    [batch] = _reading.open_reader(source, _reading.ReadOptions(keep=("n",))).read()
    assert [bad.position for bad in batch.bad_rows] == [1001, 1002]
    assert (batch.texts[-2:].to_pylist(), batch.kept[0][-2:].to_pylist()) == (["a", "d"], [1, None])


def test_keys_are_found_below_many_blank_lines(write):
    name = write("a.jsonl", "\n" * 300_000 + '{"Body": "a"}\n')
    assert (texts(name), places(name)) == (["a"], ["a.jsonl, line 300001"])
