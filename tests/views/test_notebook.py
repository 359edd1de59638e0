"""What `Batch` and `Tokens` show in a notebook."""

import gc
import pickle
import subprocess
import sys
import weakref
from html.parser import HTMLParser

import numpy as np
import pytest
from support import HARD_TEXTS, HUB_MODELS, hub_name, tokenizer_json

import tokenloom
from tokenloom.training import Collator, MaskedLM, PackedCollator


class View(HTMLParser):
    """Each piece of text, with the tags and classes that enclose it. A count is written `^2`."""

    def __init__(self, result):
        super().__init__()
        self.markup, self.pieces, self.rows, self._open = set(), [], [], []
        self.feed(result._repr_html_())
        assert not self._open

    def handle_starttag(self, tag, attributes):
        self.markup |= {tag, *(name for name, _ in attributes)}
        if tag != "br":
            self._open.append({tag, dict(attributes).get("class")})
            self.rows += [""] * ("tl-row" in self._open[-1])

    def handle_endtag(self, tag):
        assert tag in self._open.pop()

    def handle_data(self, text):
        around = set().union(*self._open)
        self.pieces.append((text, around))
        if "tl-row" in around:
            self.rows[-1] += "^" * ("sub" in around) + text

    def marked(self, mark):
        return "".join(text for text, around in self.pieces if {mark, "tl-row"} <= around)

    @property
    def notes(self):
        return "\n".join(text for text, around in self.pieces if "tl-note" in around)


def test_tokens_special_tokens_and_padding(bert):
    view = View(bert(["red tokenizers 🦉", "owl"]))
    assert view.rows == ["[CLS] red tokenizers[UNK][SEP]", "[CLS] owl[SEP][PAD] × 4"]
    assert [view.marked(f"tl-{n}") for n in range(4)] == [" red owl", " token", "izer", "s"]
    assert (view.marked("tl-unknown"), view.marked("tl-padding")) == ("[UNK]", "[PAD] × 4")
    assert "row 1: 3 tokens, 4 padding" in view.notes


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("has_mask", [True, False])
def test_an_end_token_is_told_from_the_padding_that_looks_like_it(gpt2, side, has_mask):
    batch = gpt2(["a b c", "a"], append_eos=True, padding_side=side)
    if not has_mask:
        del batch["attention_mask"]
    text, padding = "a<|endoftext|>", "<|endoftext|> × 2"
    assert View(batch).rows[1] == (padding + text if side == "left" else text + padding)


def test_a_label_on_padding_is_not_hidden_in_a_run(bert):
    batch = bert("a", padding="max_length", max_length=8)
    batch["labels"] = np.array([[-100] * 5 + [0] + [-100] * 2])
    view = View(batch)
    assert view.rows == ["[CLS] a[SEP][PAD] × 2[PAD][PAD] × 2"]
    assert view.marked("u") == "[PAD]"


def test_masked_replaced_and_kept_words(bert):
    def view(mask_share, random_share):
        masker = MaskedLM(bert, mask_share=mask_share, random_share=random_share)
        return View(masker(["fox"]))

    assert view(1, 0).marked("tl-masked") == "[MASK]→fox"
    assert view(0, 1).marked("tl-masked").endswith("→fox")
    assert (view(0, 0).marked("tl-masked"), view(0, 0).marked("u")) == ("", " fox")


def test_chat_labels():
    enc = tokenloom.load(hub_name(HUB_MODELS["smollm2"]))
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Good day"}]
    tokens = enc.tokenize_chat(chat, labels=True)
    for result in enc.chat(chat, labels=True), tokens, Collator(enc)(tokens):
        assert View(result).marked("u") == "Good day<|im_end|>"


def test_classes_are_not_drawn_as_tokens(bert):
    row = {"input_ids": [101, 2417, 4419, 102]}
    tagged = Collator(bert)([row | {"labels": [-100, 1, 0, -100]}])
    assert View(tagged).rows == ["[CLS] red→1 fox→0[SEP]"]
    classified = View(Collator(bert)([row | {"labels": 3}]))
    assert "labels = 3" in classified.notes
    assert not classified.marked("u")


def test_an_answer_span(bert):
    row = {"input_ids": [101, 2417, 4419, 13547], "start_positions": 1, "end_positions": 2}
    assert View(Collator(bert)([row])).marked("u") == " red fox"


def test_targets_of_the_same_width_get_their_own_row(bert):
    assert View(bert("fox", targets="owl")).rows == ["[CLS] fox[SEP]", "[CLS] owl[SEP]"]


def test_where_sequences_start(gpt2):
    packed = View(PackedCollator(gpt2, round_to=8)(gpt2.tokenize(["a b", "c d"])))
    assert packed.rows == ["a b‖c d<|endoftext|> × 4"]
    assert packed.marked("u") == " b d"
    assert View(gpt2.tokenize(["a", "b", ""], ["c", "", "d"])).rows == ["a‖c", "b", "d"]


def test_parts_of_a_character(gpt2):
    ids = gpt2.tokenize("渡").ids.tolist()
    assert len(ids) == 3
    assert View(gpt2("渡a")).rows == ["渡^3a"]
    assert View(gpt2("渡", max_length=2)).rows == ["<0xE6><0xB8>"]
    collate = Collator(gpt2)
    assert View(collate([ids[:2] + ids + ids[1:]])).rows == ["<0xE6><0xB8>渡^3<0xB8><0xA1>"]
    partly = View(collate([{"input_ids": ids, "labels": [-100, *ids[1:]]}]))
    assert partly.marked("u") == "<0xB8><0xA1>"


def test_a_token_that_is_only_an_accent_is_counted(gpt2):
    assert View(gpt2("q\u0301")).rows == [f"q\u0301^{gpt2.count('q' + chr(0x301))}"]


@pytest.mark.parametrize("model", ["gpt2", "mistral"])
def test_any_text_is_drawn_whole_and_stays_text(model):
    enc = tokenloom.load(tokenizer_json(model))
    hostile = "</div><img src=x onerror=\"f('a')\"> &lt; \x1b[2J\u202e\0"
    for text in [hostile, *(text[:40] for text in HARD_TEXTS if text)]:
        tokens = enc.tokenize(text, split_special_tokens=True)
        view = View(tokens)
        assert view.markup <= {"div", "style", "span", "bdi", "br", "sub", "class", "dir", "title"}
        drawn = "".join(
            t for t, around in view.pieces if "tl-row" in around and "sub" not in around
        )
        escaped = "".join(
            c if c.isprintable() else ascii(c)[1:-1] for c in enc.decode_text(tokens)[0]
        )
        assert drawn.replace("◌", "").strip(" ") == escaped.strip(" ")


def test_tokens_and_field_names_stay_text(bert):
    enc = bert.add_tokens('"><img src=x>', special=True)
    batch = enc('"><img src=x>')
    batch["<img src=y>"] = np.array([1])
    assert not View(batch).markup & {"img", "src"}
    assert View(batch).rows == ['[CLS]"><img src=x>[SEP]']


def test_right_to_left_text_is_isolated_from_the_template(bert):
    assert "</bdi><bdi><span" in bert("שלום")._repr_html_()


def test_large_results_are_abridged(gpt2):
    view = View(gpt2.tokenize([f"{n}" for n in range(500)]))
    assert view.rows == [*"01234567", "498", "499"]
    assert "490 more rows" in view.notes
    (row,) = View(Collator(gpt2, causal=True)(gpt2.tokenize("渡" * 300))).rows
    assert row == "渡^3" * 66 + "… 603 more tokens, 603 labelled …" + "渡^3" * 33


def test_tensors_and_one_hot_ids(bert):
    pytest.importorskip("torch")
    for batch in bert("fox", return_tensors="pt").to("cpu"), tokenloom.one_hot(bert("fox")):
        assert View(batch).rows == ["[CLS] fox[SEP]"]


def test_what_cannot_be_drawn_is_left_to_repr(bert):
    assert tokenloom.Batch()._repr_html_() is None
    assert tokenloom.Batch(input_ids=[[1], [1, 2]])._repr_html_() is None
    assert tokenloom.one_hot(bert("a"), dense=True)._repr_html_() is None


def test_ids_outside_the_vocabulary(bert):
    batch = bert("a b")
    batch["input_ids"][0, 1:3] = -5, 10**12
    assert View(batch).marked("tl-unknown") == "<id -5><id 1000000000000>"


def test_a_pickle_leaves_the_vocabulary_behind(bert):
    stored = pickle.dumps(bert("fox"))
    assert len(stored) < 600
    batch = pickle.loads(stored)
    assert View(batch).rows[0].split() == ["101", "4419", "102"]
    assert "Only ids" in View(batch).notes
    assert tokenloom.one_hot(batch)["input_ids"].depth == len(bert.vocab)
    assert View(Collator(bert)(batch)).rows == ["[CLS] fox[SEP]"]


def test_a_result_does_not_keep_its_encoder_alive():
    enc = tokenloom.from_words(["a"])
    results, vocabulary = [enc("a"), enc.tokenize("a")], weakref.ref(enc.vocab)
    del enc
    gc.collect()
    assert vocabulary() is None
    assert all("Only ids" in View(result).notes for result in results)


def test_nothing_is_imported_until_something_is_drawn():
    code = (
        "import sys, tokenloom; batch = tokenloom.from_words(['a'])('a');"
        "print('tokenloom._views' in sys.modules); batch._repr_html_();"
        "print('tokenloom._views' in sys.modules, 'rich' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\nTrue False\n"
