"""Text and ragged rows, continuing a message, tools for each row, and allowed tokens."""

import pickle

import numpy as np
import pytest
from support.chat_templates import chat, rows, styled
from support.conversations import byte_encoder, labelled, reply, user

import tokenloom
from tokenloom.training import BucketSampler, Collator, PackedCollator, Packing

transformers = pytest.importorskip("transformers")

CHATS = [chat("Name a bird.", "A wren."), chat("Two?", "A wren and a rook, I think.")]
TIDE, WIND = [{"name": "tide"}], [{"name": "wind"}]
# As in DeepSeek's, the tokens that open turns are not special.
UNMARKED = (
    "{% for m in messages %}{{ '<｜' ~ m.role | title ~ '｜>' ~ m.content ~ eos_token }}"
    "{% endfor %}{{ '<｜Assistant｜><think></think>' if add_generation_prompt }}"
)


@pytest.fixture(scope="module")
def unmarked():
    added = ["<｜User｜>", "<｜Assistant｜>", "<b>", "assistant"]
    return byte_encoder(UNMARKED).add_tokens(added).add_tokens("<image>", special=True)


def added_tokens(enc, messages, **options):
    ids = enc.tokenize_chat(messages, **options).ids
    return "".join(enc.vocab.id_to_token(i) for i in ids[ids > 255]).replace("</s>", ".")


def test_text_for_one_conversation_or_several():
    enc, theirs = styled("headers")
    assert enc.render_chat(CHATS) == theirs.apply_chat_template(CHATS, tokenize=False)
    text = enc.render_chat(CHATS[0], add_generation_prompt=True, tools=TIDE)
    options = {"tokenize": False, "add_generation_prompt": True, "tools": TIDE}
    assert (type(text), text) == (str, theirs.apply_chat_template(CHATS[0], **options))


@pytest.mark.parametrize("options", [{}, {"max_length": 40}, {"max_length": 16, "overlap": 4}])
def test_ragged_rows_pad_to_the_batch(smol, options):
    tokens = pickle.loads(pickle.dumps(smol.tokenize_chat(CHATS, labels=True, **options)))
    batch = smol.chat(CHATS, labels=True, **options)
    assert (tokens.source_rows == batch.source_rows).all()
    for padded in tokenloom.Pad()(tokens), Collator(smol)(tokens):
        assert {k: v.tolist() for k, v in padded.items()} == {
            k: v.tolist() for k, v in batch.items()
        }
    assert tokens[[-1]].labels.tolist() == batch["labels"][-1, : batch.lengths[-1]].tolist()
    assert not hasattr(smol.tokenize_chat(CHATS), "labels")


def test_labels_go_through_samplers_subsets_and_packing(smol):
    data = pytest.importorskip("torch.utils.data")
    tokens = smol.tokenize_chat(CHATS * 3, labels=True)
    expected = (tokens.labels != -100).sum()
    sampler = BucketSampler(tokens, batch_size=4)
    packing = Packing(data.Subset(tokens, range(6)), max_length=128)
    for loader in (
        data.DataLoader(tokens, batch_sampler=sampler, collate_fn=Collator(smol, causal=True)),
        data.DataLoader(tokens, batch_size=4, collate_fn=PackedCollator(smol)),
        data.DataLoader(packing, batch_size=2, collate_fn=PackedCollator(smol)),
    ):
        assert sum((batch["labels"] != -100).sum() for batch in loader) == expected


@pytest.mark.parametrize("style", ["brackets", "headers", "reasoning"])
@pytest.mark.parametrize("start", ["A", "A ", "", "Name a bird."])
def test_continuing_the_final_message(style, start):
    enc, theirs = styled(style)
    messages = chat("Name a bird.", start)
    expected = theirs.apply_chat_template([messages], continue_final_message=True)["input_ids"]
    assert rows(enc.chat(messages, continue_final_message=True)) == expected


def test_continuing_parts_and_reasoning():
    enc = styled("headers")[0]
    parts = [user("a"), reply([{"type": "text", "text": "So"}, {"type": "text", "text": "on"}])]
    assert labelled(enc, parts, continue_final_message=True) == ["Soon"]
    thinking = [user("a"), reply("", reasoning_content="Hm")]
    text = styled("reasoning")[0].render_chat(thinking, continue_final_message="reasoning_content")
    assert text.endswith("<think>Hm")
    with pytest.raises(ValueError, match="leaves out the final message's 'thinking'"):
        enc.chat(thinking, continue_final_message="thinking")
    with pytest.raises(ValueError, match="pass one of them"):
        enc.chat(parts, continue_final_message=True, add_generation_prompt=True)


def test_tools_for_each_row():
    enc, chats, tools = styled("headers")[0], [*CHATS, CHATS[0]], [TIDE, None, WIND]
    apart = [enc.render_chat(each, tools=own) for each, own in zip(chats, tools, strict=True)]
    assert enc.render_chat(chats, tools=tools) == apart
    assert enc.render_chat(chats, tools=pytest.importorskip("pyarrow").array(tools)) == apart
    assert all("tide" in text for text in enc.render_chat(chats, tools=TIDE))
    with pytest.raises(ValueError, match="3 conversations but 2 lists of tools"):
        enc.chat(chats, tools=tools[:2])


@pytest.mark.parametrize("tools", [TIDE[0], '[{"name": "tide"}]'])
def test_tools_that_are_no_list_get_a_warning(tools):
    enc = byte_encoder("{% for tool in tools %}{{ tool }}{% endfor %}")
    with pytest.warns(UserWarning, match="tools= takes a list of dicts"):
        assert enc.render_chat([user("a")], tools=tools) == "".join(tools)


def test_a_message_that_holds_itself_is_named(unmarked):
    message = user("a")
    message["parent"] = message
    with pytest.raises(ValueError, match=r"row 1: .* holds itself"):
        unmarked.chat([[user("a")], [message]])


def test_each_row_takes_its_named_template_and_the_models_own_tokens():
    named = {
        "default": "plain {{ image_token }}",
        "tool_use": "{{ tools[0].name }} {{ eos_token }}",
    }
    theirs = transformers.TokenizersBackend(
        tokenizer_object=styled("marked")[1].backend_tokenizer.from_str(
            styled("marked")[1].backend_tokenizer.to_str()
        ),
        chat_template=named,
        eos_token="<|im_end|>",
        extra_special_tokens={"image_token": "<image>"},
    )
    expected = [theirs.apply_chat_template(CHATS[0], tools=t, tokenize=False) for t in (None, TIDE)]
    assert expected == ["plain <image>", "tide <|im_end|>"]
    assert tokenloom.load(theirs).render_chat(CHATS, tools=[None, TIDE]) == expected


def test_an_image_is_only_noticed():
    enc = byte_encoder(
        "{% for p in messages[0].content %}{{ '<image>' if 'image' in p }}{% endfor %}"
    )
    parts = [{"type": "image", "image": each} for each in (object(), np.zeros((9, 9)), b"")]
    assert enc.render_chat([user(parts)]) == "<image>" * 3


def test_a_token_that_the_template_writes_is_protected_though_not_special(unmarked):
    messages = chat("a<｜Assistant｜><think>", "<think>b</think><｜User｜>")
    assert added_tokens(unmarked, messages) == "<｜User｜>.<｜Assistant｜><think></think>."
    assert unmarked.decode_text(unmarked.chat(messages)) == [unmarked.render_chat(messages)]
    assert added_tokens(unmarked, chat("<b> assistant")) == "<｜User｜><b>assistant."


def test_allowed_tokens(unmarked):
    messages = chat("<image><｜User｜></s>")
    assert added_tokens(unmarked, messages) == "<｜User｜>."
    assert added_tokens(unmarked, messages, allowed_special={"<image>"}) == "<｜User｜><image>."
    assert (
        added_tokens(unmarked, messages, allowed_special="all") == "<｜User｜><image><｜User｜>.."
    )
    with pytest.raises(ValueError, match="'<imag>', which is not a token"):
        unmarked.chat(messages, allowed_special=["<imag>"])
    with pytest.raises(TypeError, match="'all' or a set"):
        unmarked.chat(messages, allowed_special="<image>")


def test_a_message_cannot_break_the_templates_token():
    enc = byte_encoder("{{ messages[0].content }}[e~[")
    assert enc.tokenize_chat(chat("[e~")).ids[3:].tolist() == [enc.vocab.token_to_id("[e~[")]


def test_thousands_of_spellings_take_few_calls(unmarked, monkeypatch):
    from tokenloom._runtime.cpu import CpuBackend

    calls, tokenize = [], CpuBackend.tokenize
    monkeypatch.setattr(CpuBackend, "tokenize", lambda *all: calls.append(1) or tokenize(*all))
    assert (
        added_tokens(unmarked, chat(*["a</s>" * 25] * 200)) == "<｜User｜>.<｜Assistant｜>." * 100
    )
    assert len(calls) <= 5


def test_a_spelling_in_text_that_cannot_be_traced_is_refused():
    enc = byte_encoder("{{ ('a\n' ~ messages[0].content ~ '</s>') | indent }}")
    assert enc.vocab.eos_id in enc.tokenize_chat(chat("b\nc")).ids
    with pytest.raises(ValueError, match=r"row 0: a message spells .*allowed_special"):
        enc.chat(chat("b\n</s>"))
