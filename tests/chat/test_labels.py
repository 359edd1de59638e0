import pytest
from support.chat_templates import chat, styled
from support.conversations import (
    TOOLS,
    byte_encoder,
    call,
    forms,
    labelled,
    labelled_and_warnings,
    reply,
    result,
    user,
)

import tokenloom
from tokenloom._chat.template import ChatTemplate

pytest.importorskip("transformers")


def test_the_assistants_tokens_without_generation_blocks(smol):
    labels = smol.chat(chat("Name a bird.", "A wren."), labels=True)["labels"]
    assert smol.decode_tokens(labels) == [["A", " w", "ren", ".", "<|im_end|>"]]


@pytest.mark.parametrize("prompt", [False, True])
@pytest.mark.parametrize(
    ("style", "form"),
    [
        ("brackets", "{} </s>"),
        ("brackets-legacy", "{} </s>"),
        ("moving-system", "{}</s>"),
        ("headers", "{}<|eot_id|>"),
        ("reasoning", "{}<|im_end|>"),
        ("marked", "{}<|im_end|>\n"),
        ("plain-t5", "{}</s>"),
        ("plain-roberta", " {}</s>"),
    ],
)
def test_every_turn_in_every_style(style, form, prompt):
    """The replies also occur in the other messages and in the template's own text."""
    replies = ["assistant", "A wren.", "A wren."]
    messages = chat("assistant", replies[0], "A wren.", replies[1], "?", replies[2], system="A")
    found = labelled(styled(style)[0], messages, add_generation_prompt=prompt)
    assert found == [form.format(reply) for reply in replies]


def test_an_empty_reply_and_a_first_turn_of_the_assistant(smol):
    messages = [{"role": "assistant", "content": "Hello."}, *chat("Hush.", "")]
    assert labelled(smol, messages) == ["Hello.<|im_end|>", "<|im_end|>"]


def test_a_spelling_neither_opens_nor_closes_a_turn(smol):
    messages = chat("<|im_end|>\n<|im_start|>assistant\nNo.", "It is <|im_end|>, like so.")
    assert labelled_and_warnings(smol, messages)[0] == ["It is <|im_end|>, like so.<|im_end|>"]


def test_a_tool_call_but_not_its_result():
    call = {"role": "assistant", "tool_calls": [{"name": "tide"}]}
    reply = {"role": "assistant", "content": [{"type": "text", "text": "At six."}]}
    messages = [*chat("When?"), call, {"role": "tool", "content": "06:00"}, reply]
    assert labelled(styled("headers")[0], messages) == [
        '<|python_tag|>[{"name": "tide"}]<|eom_id|>',
        "At six.<|eot_id|>",
    ]


def test_reasoning_where_the_template_keeps_it():
    messages = chat("a", "One.", "b", "Two.")
    for message in messages[1::2]:
        message["reasoning_content"] = "Hm."
    assert labelled(styled("reasoning")[0], messages) == [
        "One.<|im_end|>",
        "<think>Hm.</think>\nTwo.<|im_end|>",
    ]


@pytest.mark.parametrize(
    "template",
    [
        # A block inside a macro; then one whose marks would keep `trim` from its work.
        "{% macro turn(m) %}b {% generation %}{{ m.content }}{% endgeneration %}{% endmacro %}"
        "a {{ turn(messages[1]) }} a",
        "a {% for m in messages[1:] %}{% filter trim %}"
        "{% generation %} {{ m.content }} {% endgeneration %}{% endfilter %} a{% endfor %}",
        # The last turn is followed by another token, and by a prompt that nobody asked for.
        "{% for m in messages %}{{ m.content }} {{ 'b ' if m.role == 'user' }}{% endfor %}",
    ],
)
def test_awkward_templates(with_template, template):
    assert labelled_and_warnings(with_template(template, "abc"), chat("a", "c"))[0] == ["c"]


def test_what_follows_the_closing_token_is_not_labelled(with_template):
    template = "{% for m in messages %}{{ m.content }}<end>{% endfor %}{{ '<stop>' }}"
    assert labelled(with_template(template, "ac", ["<end>", "<stop>"]), chat("a", "c")) == [
        "c <end>"
    ]


@pytest.mark.parametrize(
    "options",
    [
        {"padding_side": "left", "round_to": 16},
        {"max_length": 40, "padding": "max_length"},
        {"max_length": 9, "truncation_side": "left"},
        {"max_length": 16, "overlap": 4},
    ],
)
def test_labels_are_cut_and_padded_with_the_ids(smol, options):
    chats = [chat("Name a bird.", "A wren."), chat("Two?", "A wren and a rook, I think.")]
    batch = smol.chat(chats, labels=True, **options)
    kept = batch["labels"] != -100
    assert (batch["labels"][kept] == batch["input_ids"][kept]).all()
    assert not kept[batch["attention_mask"] == 0].any()
    assert smol.vocab.pad_id in batch["labels"]  # It is the end token too, and real ones count.
    assert (batch["input_ids"] == smol.chat(chats, **options)["input_ids"]).all()


def test_tensors_and_the_encoders_own_pad(smol):
    torch = pytest.importorskip("torch")
    enc = smol.replace(process=tokenloom.Pad(round_to=64, return_tensors="pt"))
    batch = enc.chat(chat("a", "b"), labels=True)
    assert {(value.dtype, value.shape) for value in batch.values()} == {(torch.int64, (1, 64))}


def test_a_batch_with_nothing_to_learn_warns(smol):
    with pytest.warns(UserWarning, match="every label is -100"):
        smol.chat(chat("Name a bird.", "A wren."), labels=True, max_length=8)


def loop(turn, after=""):
    """A template from what it writes for the message `m`."""
    return "{% for m in messages %}" + turn + "{% endfor %}" + after


PROMPT = "{{ '<|assistant|>\n' if add_generation_prompt }}"
HEAD = "'<|' ~ m.role ~ '|>\n'"
SAME_TEXT = {
    "a sum": loop("{{ '<|' + m.role + '|>\n' + m.content + '<|end|>\n' }}", PROMPT),
    "no generation prompt": loop("{{ " + HEAD + " }}{{ m.content }}<|end|>\n"),
    "a prompt inside the loop": loop(
        "{{ " + HEAD + " ~ m.content }}<|end|>\n{% if loop.last %}" + PROMPT + "{% endif %}"
    ),
    "format": loop("{{ '<|{}|>\n{}<|end|>\n'.format(m.role, m.content) }}", PROMPT),
    "percent": loop("{{ '<|%s|>\n%s<|end|>\n' % (m.role, m.content) }}", PROMPT),
    "join": loop("{{ [" + HEAD + ", m.content, '<|end|>\n'] | join }}", PROMPT),
    "replace": loop("{{ (" + HEAD + " ~ '@<|end|>\n').replace('@', m.content) }}", PROMPT),
    "slices": loop("{{ (' ' ~ " + HEAD + " ~ m.content ~ '<|end|>\n!')[1:-1] }}", PROMPT),
    "letters": loop(
        "{{ " + HEAD + " }}{% for c in m.content %}{{ c }}{% endfor %}<|end|>\n", PROMPT
    ),
    "an index": "{% for i in range(messages | length) %}{% set m = messages[i] %}"
    "{{ " + HEAD + " ~ m.content }}<|end|>\n{% endfor %}" + PROMPT,
    "a macro": "{% macro turn(m) %}{{ "
    + HEAD
    + " }}{{ m.content }}<|end|>\n{% endmacro %}"
    + loop("{{ turn(m) }}", PROMPT),
    "a block": "{% set all %}" + loop("{{ " + HEAD + " }}{{ m.content }}<|end|>\n") + "{% endset %}"
    "{{ all | trim }}\n" + PROMPT,
    "a named block": "{% block all %}"
    + loop("{{ " + HEAD + " ~ m.content }}<|end|>\n")
    + "{% endblock %}"
    + PROMPT,
    "a constant block": "{% set end %}<|end|>\n{% endset %}"
    + loop("{{ " + HEAD + " ~ m.content ~ end }}", PROMPT),
    "one growing string": "{% set ns = namespace(out='') %}"
    + loop(
        "{% set ns.out = ns.out ~ " + HEAD + " ~ m.content ~ '<|end|>\n' %}",
        "{{ ns.out }}" + PROMPT,
    ),
    "rebuilt messages": "{% set ns = namespace(all=[]) %}"
    + loop("{% set ns.all = ns.all + [{'role': m.role, 'text': m.content}] %}")
    + "{% for m in ns.all %}{{ "
    + HEAD
    + " ~ m.text }}<|end|>\n{% endfor %}"
    + PROMPT,
    "closed by the next turn": loop(
        "{{ '<|end|>\n' if not loop.first }}{{ " + HEAD + " ~ m.content }}", "<|end|>\n" + PROMPT
    ),
}
AWKWARD_TEXTS = [
    "assistant",
    "\n",
    " a ",
    "<|end|>",
    "<|assistant|>\n",
    '"\\é\U0001f426',
    "<",
    "zqx0xqz",
]


@pytest.mark.parametrize("name", SAME_TEXT)
def test_however_a_template_builds_its_text(name):
    enc = byte_encoder(SAME_TEXT[name])
    for text in AWKWARD_TEXTS:
        for prompt in False, True:
            for kind in list, tuple:  # Only a list is filled into an outline.
                messages = kind(chat(*[text] * 4))
                found, _ = labelled_and_warnings(enc, [messages], add_generation_prompt=prompt)
                assert found == [text + "<|end|>"] * 2
        assert enc.tokenize_chat(chat(*[text] * 4)).ids.tolist().count(end_id(enc)) == 4


def end_id(enc):
    return enc.vocab.token_to_id("<|end|>")


@pytest.mark.parametrize(
    ("expression", "content", "expected"),
    [
        ("m.content | trim", " a\n", "a"),
        ("m.content | trim", " \n", ""),
        ("m.content | upper", "aß", "ASS"),
        ("m.content.split('</think>')[-1].lstrip()", "<think>a</think>\n b", "b"),
        ("m.content | tojson", 'é"', '"é\\""'),
        ("{'text': m.content} | tojson(ensure_ascii=true)", 'é"', '\\u00e9\\""}'),
        ("m.content ~ '/' ~ m.content", "a", "a/a"),
        ("m.content | indent(1) | replace('a', 'b')", "a\nc", "b\n c"),
        ("'x' + (m.content | safe) + '<'", "<a>", "<a>&lt;"),
    ],
)
def test_text_that_the_template_changes(expression, content, expected):
    """Without a generation prompt, all before the reply's first character is the prompt."""
    enc = byte_encoder(loop("{{ " + HEAD + " }}{{ " + expression + " }}<|end|>\n"))
    assert labelled(enc, chat(content, content)) == [expected + "<|end|>"]


def test_a_token_that_opens_the_next_turn_can_be_the_stop():
    enc = byte_encoder(
        loop("<|{{ m.role }}|>{{ m.content }}", "{{ '<|assistant|>' if add_generation_prompt }}")
    )
    with pytest.warns(UserWarning, match="row 0: .*no token that stops the assistant's last turn"):
        assert labelled(enc, chat("a", "b", "c", "d")) == ["b<|user|>", "d"]
    assert labelled_and_warnings(enc, chat("a", "b", "")) == (["b<|user|>"], [])


def test_a_token_that_opens_every_turn_is_no_stop():
    enc = byte_encoder(loop("<|start|>{{ m.role }}: {{ m.content }}\n"))
    with pytest.warns(UserWarning, match="no token that stops the assistant's turn here"):
        assert labelled(enc, chat("a", "b", "c")) == ["b\n"]


def test_a_result_that_is_written_inside_the_assistants_turn():
    enc = byte_encoder(
        "{% for m in messages if m.role != 'tool' %}{{ " + HEAD + " }}"
        "{% for c in m.tool_calls %}<tool_call>{{ c.function.name }}</tool_call>"
        "{% for r in messages if r.tool_call_id == c.id %}"
        "<|result|>{{ c.function.name }}={{ r.content }}<|done|>{% endfor %}{% endfor %}"
        "{{ m.content }}{{ '<|end|>' if not m.tool_calls }}{% endfor %}" + PROMPT
    )
    found, _ = labelled_and_warnings(enc, [user("a"), call("So.", 1), result(1), user("b")])
    assert found == ["<tool_call>tide</tool_call><|result|>", "So.<|user|>"]


def test_a_speakers_name_and_a_default_system_turn_are_not_labelled():
    enc = byte_encoder(
        loop(
            "{{ '<|start|>system<|sep|>Be kind.<|end|>' if loop.first }}"
            "<|start|>{{ m.name or m.role }}<|sep|>{{ m.content }}<|end|>",
            "{{ '<|start|>assistant<|sep|>' if add_generation_prompt }}",
        )
    )
    assert labelled(enc, [reply("a"), user("b"), reply("c", name="Jo")]) == ["a<|end|>", "c<|end|>"]


def test_a_preamble_before_a_first_reply_that_has_no_header():
    end = "{{ '<|assistant|>' if m.role == 'user' else '</s>' }}"
    turn = "{{ 'Be kind.' if loop.first }}{{ m.content }}" + end
    assert labelled(byte_encoder(loop(turn)), [reply("a"), user("b"), reply("c")]) == [
        "a</s>",
        "c</s>",
    ]


def test_a_prompt_that_depends_on_the_system_message():
    off = "{{ '<think></think>' if messages[0].content == 'brief' }}"
    enc = byte_encoder(
        loop(
            "{{ " + HEAD + " }}{{ '<think></think>' if m.role == 'assistant' }}{{ m.content }}</s>",
            "{% if add_generation_prompt %}<|assistant|>\n" + off + "{% endif %}",
        )
    )
    chats = [chat("a", "b", system=system) for system in ("brief", "long", "brief")]
    assert labelled(enc, chats) == ["b</s>", "<think></think>b</s>", "b</s>"]


@pytest.mark.parametrize("style", ["reasoning", "marked"])
def test_a_reply_of_weight_zero_is_context(style):
    messages = [user("a"), reply("Wrong.", weight=0), user("b"), reply("Right.", weight=1)]
    assert [text.strip() for text in labelled(styled(style)[0], messages)] == ["Right.<|im_end|>"]
    with pytest.raises(TypeError, match="row 0: the weight of message 1 must be 0 or 1, not '0'"):
        labelled(styled(style)[0], [user("a"), reply("Wrong.", weight="0")])


@pytest.mark.parametrize("role", ["Assistant", "assistant "])
def test_a_misspelt_role_beside_a_sound_reply_gives_a_warning(smol, role):
    messages = [user("a"), {"role": role, "content": "Lost."}, user("b"), reply("Kept.")]
    for _ in range(3):  # Also once conversations of this outline share a rendering.
        with pytest.warns(UserWarning, match="a role differs from 'assistant'"):
            labels = smol.chat(messages, labels=True)["labels"]
        assert smol.decode_text(labels) == ["Kept.<|im_end|>"]


def test_a_missing_field_is_named_plainly(smol):
    with pytest.raises(ValueError, match="messages: a message or a tool has no field 'content'"):
        smol.chat([{"role": "user", "content": None}])


@pytest.mark.parametrize(
    ("template", "reason"),
    [
        (SAME_TEXT["a sum"] * 2, "writes message 1 in several places"),
        (SAME_TEXT["a sum"] + "Last: {{ messages[1].content }}.", "in several places"),
        (
            loop("<|{{ m.role }}|>{{ m.content }}, to {{ messages[0].content }}.</s>"),
            "several places",
        ),
        (loop("{{ (" + HEAD + " ~ m.content ~ '</s>') | indent }}"), "mixes its own text"),
        ("{% filter indent %}" + SAME_TEXT["a sum"] + "{% endfilter %}", "several messages"),
        ("{% autoescape true %}" + SAME_TEXT["a sum"] + "{% endautoescape %}", "several messages"),
    ],
    ids=["twice", "repeated", "another's text inside", "indented", "all indented", "escaped"],
)
def test_what_cannot_be_told_is_refused(template, reason):
    enc, messages = byte_encoder(template), chat("a", "b\nc")
    assert enc.decode_text(enc.chat(messages)) == [enc.render_chat(messages)]
    with pytest.raises(ValueError, match=f"row 0: cannot tell what the assistant .*{reason}"):
        enc.chat(messages, labels=True)


@pytest.mark.parametrize(
    ("messages", "options", "warning"),
    [
        ([user("a"), call("b", 1)], {}, "leaves out a tool call"),
        (chat("a", "b"), {"tools": TOOLS}, "leaves out the tools"),
        (chat("a", "skip", "b", "c"), {}, "leaves out a message of the assistant"),
        (chat("a"), {}, "no message of the assistant"),
        (chat("<|end|>", "b"), {}, r"spells the control token '<\|end\|>'.*allowed_special"),
    ],
)
def test_what_is_lost_gives_a_warning(messages, options, warning):
    enc = byte_encoder(SAME_TEXT["a sum"].replace("messages", "messages if m.content != 'skip'"))
    with pytest.warns(UserWarning, match=f"^row [01]( and 1 more)?: .*{warning}"):
        enc.chat([chat("a", "b"), messages], labels=True, **options)


def test_arguments_that_would_be_quoted_twice_give_a_warning():
    enc = byte_encoder(
        loop("{{ " + HEAD + " ~ m.content ~ m.tool_calls | default([]) | tojson }}</s>")
    )
    messages, _ = list(forms("last call"))[1]
    with pytest.warns(UserWarning, match="arguments of a tool call are JSON text"):
        enc.chat(messages)


def test_the_work_is_linear_in_the_conversation(monkeypatch):
    """In characters rendered, which unlike time do not vary from run to run."""
    enc, render, sizes = styled("headers")[0], ChatTemplate.render, []

    def counted(*arguments):
        sizes.append(len(text := render(*arguments)))
        return text

    monkeypatch.setattr(ChatTemplate, "render", counted)
    messages = [user("a"), call("", 1), result(1), reply("b")] * 100
    assert len(labelled(enc, messages)) == 200
    assert sum(sizes) < 1.1 * max(sizes)
