"""The forms that conversations come in, bad input, and the sandbox."""

import dataclasses
import pickle
import subprocess
import sys

import pytest
from support import HUB_MODELS, hub_name
from support.chat_templates import BRACKETS, chat, rows

import tokenloom

CHATS = [chat("Name a bird.", "A wren."), chat("Hi")]


def test_a_batch_is_its_conversations(smol):
    assert rows(smol.chat(CHATS)) == [rows(smol.chat(each))[0] for each in CHATS]
    assert list(smol.chat(CHATS)) == ["input_ids", "attention_mask"]
    assert {len(value) for value in smol.chat([], labels=True).values()} == {0}


def test_columns_and_objects(smol):
    pa, datasets = pytest.importorskip("pyarrow"), pytest.importorskip("datasets")
    message = dataclasses.make_dataclass("Message", ["role", "content"])
    table = pa.table({"messages": CHATS})
    for source in (
        table["messages"],
        table.to_pandas()["messages"],
        datasets.Dataset(table)["messages"],
        ([message(**fields) for fields in each] for each in CHATS),
    ):
        assert rows(smol.chat(source)) == rows(smol.chat(CHATS))


def test_the_template_survives_saving_and_pickling(smol, tmp_path):
    expected = rows(smol.chat(CHATS))
    smol.save(tmp_path / "smol.loom")
    for enc in (tokenloom.load(tmp_path / "smol.loom"), pickle.loads(pickle.dumps(smol))):
        assert rows(enc.chat(CHATS)) == expected


def test_replaced_stages(smol):
    ragged = smol.replace(
        process=lambda tokens: {"ids": tokens.to_list()}, onehot=lambda b: b["ids"]
    )
    assert ragged.chat(CHATS) == rows(smol.chat(CHATS))
    with pytest.raises(TypeError, match="needs a Pad"):
        ragged.chat(CHATS, labels=True)


@pytest.mark.parametrize(
    ("source", "options", "error", "message"),
    [
        ("Hi", {}, TypeError, "takes a list of messages"),
        (chat("Hi")[0], {}, TypeError, "takes a list of messages"),
        (["Hi"], {}, TypeError, "row 0: expected a list of messages"),
        ([chat("a"), None], {}, TypeError, "row 1: .* not None"),
        ([chat("a"), []], {}, ValueError, "row 1: the conversation is empty"),
        ([{"from": "human", "value": "Hi"}], {}, TypeError, "row 0: message 0 needs a role"),
        (chat("a", float("nan")), {}, TypeError, "content of message 1 must be text, not nan"),
        ([chat("a"), chat(None)], {}, ValueError, "row 1: the chat template refused .*content"),
        ([chat("a"), chat("\ud800")], {}, ValueError, "row 1: .*surrogate"),
        (CHATS, {"tools": [len]}, TypeError, "JSON schema"),
        (CHATS, {"max_len": 8}, TypeError, "Did you mean 'max_length'"),
        (CHATS, {"add_special_tokens": True}, TypeError, "the chat template writes them"),
        (CHATS, {"variables": {"tools": []}}, TypeError, r"pass tools to chat\(\) itself"),
    ],
)
def test_bad_input(smol, source, options, error, message):
    with pytest.raises(error, match=message):
        smol.chat(source, **options)


def test_bad_templates(with_template):
    with pytest.raises(ValueError, match="no chat template; pass one as chat_template="):
        tokenloom.from_words(["a"]).chat(CHATS)
    with pytest.raises(tokenloom.FormatError, match="chat template, line 2"):
        with_template("a\n{% for %}").chat(CHATS)
    with pytest.raises(ValueError, match=r"row 1: .*must take turns"):
        with_template(BRACKETS).chat([chat("a"), chat("a") * 2])


@pytest.mark.parametrize(
    "template",
    [
        "{{ messages.__class__.__name__ }}",
        "{{ messages.append(1) }}",
        "{{ dict.clear(messages[0]) }}",
        "{{ namespace(_hidden=1) }}",
        "{% set box = namespace() %}{% set box._hidden = 1 %}",
    ],
)
def test_a_template_can_only_read_its_data(with_template, template):
    with pytest.raises(ValueError, match="the chat template refused"):
        with_template(template).chat(CHATS)


def test_jinja_is_not_imported_until_it_is_needed():
    code = "import sys, tokenloom as t; t.from_words(['a'])('a'); exit('jinja2' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_reply_streams_with_its_spaces():
    enc = tokenloom.load(hub_name(HUB_MODELS["t5"]))
    stream = enc.stream(skip_special_tokens=True)
    pieces = [stream.push(token_id) for token_id in enc("Tea is ready")["input_ids"][0]]
    assert "".join(pieces) + stream.flush() == "Tea is ready"
