"""For ordinary messages, the ids are those of `apply_chat_template`."""

import random

import pytest
from support import HARD_TEXTS, HUB_MODELS, hub_name
from support.chat_templates import STYLES, chat, rows, styled

import tokenloom

transformers = pytest.importorskip("transformers")

TOOLS = [{"name": "tide", "description": "High <b>water</b> at Tromsø", "parameters": {}}]


def conversations(theirs, count=40):
    rng = random.Random(0)
    special = [t.content for t in theirs.added_tokens_decoder.values() if t.special]
    texts = [text for text in HARD_TEXTS if not any(each in text for each in special)]
    texts += ["a <", "a [", "</", "<| ", "\U00020000 <"]  # These only begin a special token.
    for _ in range(count):
        yield chat(*rng.choices(texts, k=rng.randint(1, 5)), system=rng.choice([None, "Be brief."]))
    yield chat(*texts[-5:])


def assert_same_ids(enc, theirs, chats, **options):
    expected = theirs.apply_chat_template(chats, **options)["input_ids"]
    assert rows(enc.chat(chats, **options)) == expected
    assert rows(enc.chat(chats, labels=True, **options)) == expected


@pytest.mark.parametrize("prompt", [False, True])
def test_a_models_own_template(smol, prompt):
    theirs = transformers.AutoTokenizer.from_pretrained(hub_name(HUB_MODELS["smollm2"]))
    assert_same_ids(smol, theirs, list(conversations(theirs)), add_generation_prompt=prompt)


@pytest.mark.parametrize("prompt", [False, True])
@pytest.mark.parametrize("style", STYLES)
def test_other_styles(style, prompt):
    enc, theirs = styled(style)
    assert_same_ids(enc, theirs, list(conversations(theirs)), add_generation_prompt=prompt)


@pytest.mark.parametrize("style", ["brackets", "brackets-legacy", "moving-system"])
def test_the_start_token_is_not_doubled(style):
    enc, _ = styled(style)
    start = enc.vocab.bos_id
    assert enc("Hi")["input_ids"][0, 0] == start
    (ids,) = rows(enc.chat(chat("Hi")))
    assert ids[0] == start
    assert ids.count(start) == 1


def test_tools_documents_and_parts():
    enc, theirs = styled("headers")
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "Tide at "}, {"text": "Tromsø <"}]},
        {"role": "assistant", "content": None, "tool_calls": [{"name": "tide", "at": "Tromsø ["}]},
        {"role": "tool", "content": "06:10"},
        {"role": "assistant", "content": "At ten past six."},
    ]
    assert_same_ids(enc, theirs, [messages], tools=TOOLS, documents=[{"title": "T", "text": "<"}])


def test_reasoning_has_several_names():
    enc, theirs = styled("reasoning")
    for key in ("reasoning_content", "thinking", "reasoning"):
        messages = [*chat("Why?"), {"role": "assistant", "content": "So.", key: "Hm."}]
        assert_same_ids(enc, theirs, [messages])
        assert "<think>Hm.</think>" in enc.decode_text(enc.chat(messages))[0]


def test_generation_blocks_give_the_same_mask():
    enc, theirs = styled("marked")
    for messages in conversations(theirs, 15):
        messages += chat("And?", "Done.")
        expected = theirs.apply_chat_template(messages, return_assistant_tokens_mask=True)
        mask = enc.chat(messages, labels=True)["labels"][0] != -100
        assert mask.tolist() == expected["assistant_masks"]


def test_globals_filters_and_variables():
    template = """\
{% set seen = namespace(count=0) %}
{% for message in messages %}
    {% if loop.index > 2 %}{% break %}{% endif %}
    {% set seen.count = seen.count + 1 %}
    {{ dict(message, n=seen.count) | tojson(sort_keys=true, separators=(',', '=')) }}
{% endfor %}
{{ dict.fromkeys('ab', mood) }} {{ strftime_now('%Y') | length }} {{ eos_token }} {{ tools }}"""
    name = hub_name(HUB_MODELS["smollm2"])
    theirs = transformers.AutoTokenizer.from_pretrained(name)
    messages = chat("é<b>", "'", "unseen")
    expected = theirs.apply_chat_template(messages, chat_template=template, mood="<|im_end|>")
    enc = tokenloom.load(name, chat_template=template)
    assert rows(enc.chat(messages, variables={"mood": "<|im_end|>"})) == [expected["input_ids"]]
