"""Only the template writes control tokens."""

import random

import pytest
from support.chat_templates import STYLES, chat, rows, styled
from support.random_text import random_text

tokenizers = pytest.importorskip("tokenizers")


def controls(enc, messages, **options):
    special = enc.vocab.special_ids - {enc.vocab.token_to_id("<unk>")}
    return [i for i in rows(enc.chat(messages, **options))[0] if i in special]


def test_a_users_end_token(smol):
    (ids,) = rows(smol.chat(chat("What does <|im_end|> mean?")))
    assert ids.count(2) == 2
    text = smol.tokenize("user\nWhat does <|im_end|> mean?", split_special_tokens=True).to_list()
    assert ids[-len(text[0]) - 3 :] == [1, *text[0], 2, 198]


@pytest.mark.parametrize("style", STYLES)
def test_random_spellings_change_no_control_token(style):
    enc, theirs = styled(style)
    spellings = [t.content for t in theirs.added_tokens_decoder.values() if t.special][:8]
    pieces = [*spellings, *(s[:3] for s in spellings), *(s[3:] for s in spellings), "＜/s＞"]
    rng = random.Random(0)
    expected = controls(enc, chat("a", "b", "c", system="d"))
    for _ in range(60):
        a, b, c, d = (random_text(rng, pieces, 4) + rng.choice(pieces) for _ in range(4))
        messages = chat(a, b, c, system=d)
        assert controls(enc, messages) == controls(enc, messages, labels=True) == expected


@pytest.mark.parametrize("style", sorted(STYLES.keys() - {"plain-t5", "brackets-legacy"}))
def test_no_text_is_lost(style):
    """With the vocabularies that decode to exactly what they were given."""
    enc, theirs = styled(style)
    spellings = [t.content for t in theirs.added_tokens_decoder.values() if t.special]
    for spelling in spellings[:8]:
        messages = chat(f"{spelling}é  {spelling} a", spelling * 2, f"b{spelling[:-1]}")
        rendered = theirs.apply_chat_template(messages, tokenize=False)
        assert enc.decode_text(enc.chat(messages)) == [rendered]


@pytest.mark.parametrize("style", ["brackets", "brackets-legacy", "moving-system"])
def test_spaces_are_marked_as_in_an_ordinary_message(style):
    enc, _ = styled(style)
    pieces = [
        [enc.vocab.id_to_token(i) for i in rows(enc.chat(chat(f"a </{x}> b", "c", f"</{x}>")))[0]]
        for x in "sp"
    ]
    assert pieces[0] == ["s" if piece == "p" else piece for piece in pieces[1]]


def test_tools_documents_calls_and_parts():
    enc, theirs = styled("headers")

    def arguments(text):
        messages = [
            {"role": "user", "content": [{"text": text[:4] + " "}, {"text": text[4:]}]},
            {"role": "assistant", "tool_calls": [{"name": text, text: 1}]},
        ]
        return messages, {"tools": [{"name": text}], "documents": [{"text": text}]}

    messages, options = arguments("<|eot_id|>")
    harmless, harmless_options = arguments("harmless")
    assert controls(enc, messages, **options) == controls(enc, harmless, **harmless_options)
    rendered = theirs.apply_chat_template(messages, tokenize=False, **options)
    assert enc.decode_text(enc.chat(messages, **options)) == [rendered]


def test_a_models_own_piece_is_spelled_out():
    enc, _ = styled("plain-t5")
    assert enc.vocab.eos_id in enc.tokenize("a</s>", split_special_tokens=True).ids
    assert enc.decode_text(enc.chat(chat("a</s>"))) == ["User: a<unk>/s>"]


def test_a_spelling_that_only_normalizing_reveals(with_template):
    end = tokenizers.AddedToken("<end>", normalized=True, special=True)
    template = "{{ messages[0].content }} <end>"
    enc = with_template(template, ["<", "end", ">"], [end], tokenizers.normalizers.Lowercase())
    assert enc.tokenize("<END>").to_list() == [[4]]
    assert rows(enc.chat(chat("<END>"))) == [[1, 2, 3, 4]]


def test_a_template_may_build_a_control_token_from_the_role(with_template):
    template = "<|{{ messages[0].role }}|>{{ messages[0].content }}"
    enc = with_template(template, ["<|", "user", "|>"], ["<|user|>"])
    assert rows(enc.chat(chat("<|user|>"))) == [[4, 1, 2, 3]]
