import json

import numpy as np
import pyarrow as pa
import pytest
from support import HUB_MODELS, hub_name
from support.host_gpu import host_gpu
from support.masking import MIXED, SENTENCE, chosen, encoder, restored

import tokenloom
from tokenloom.corpus import Shards, shard
from tokenloom.training import MaskedLM

TEXTS = ["A snowboarding xylophonist plays on and on", "", "Rain, then unbelievably bright sun"]


def as_lists(batch):
    return {name: array.tolist() for name, array in batch.items()}


def finished(enc):
    return enc.tokenize(TEXTS, add_special_tokens=True)


FORMS = {
    "tuple": lambda enc: tuple(TEXTS),
    "generator": lambda enc: iter(TEXTS),
    "numpy texts": lambda enc: np.array(TEXTS),
    "arrow texts": lambda enc: pa.array(TEXTS),
    "text rows": lambda enc: [{"text": text, "url": "x"} for text in TEXTS],
    "text columns": lambda enc: {"text": TEXTS},
    "table": lambda enc: pa.table({"text": TEXTS}),
    "pandas": lambda enc: pytest.importorskip("pandas").DataFrame({"text": TEXTS}),
    "polars": lambda enc: pytest.importorskip("polars").DataFrame({"text": TEXTS}),
    "tokens": lambda enc: enc.tokenize(TEXTS),
    "aligned tokens": lambda enc: enc.tokenize(TEXTS, align=True),
    "finished tokens": finished,
    "plain tokens": lambda enc: tokenloom.Tokens(finished(enc).ids, finished(enc).row_splits),
    "lists": lambda enc: finished(enc).to_list(),
    "arrays": lambda enc: list(finished(enc)),
    "arrow ids": lambda enc: pa.array(finished(enc).to_list()),
    "id rows": lambda enc: [{"input_ids": row, "text": "x"} for row in finished(enc).to_list()],
    "batch": lambda enc: enc(TEXTS, round_to=32),
    "padded array": lambda enc: enc(TEXTS, round_to=32)["input_ids"],
    "tensor": lambda enc: pytest.importorskip("torch").tensor(enc(TEXTS)["input_ids"]),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "options", [{}, {"max_length": 8, "truncation": True}, {"max_length": 9, "overlap": 0}]
)
def test_every_form_gives_the_same_batch(form, options):
    enc = encoder("bert")
    masker = MaskedLM(enc, whole_word=True, rate=0.4, **options)
    assert as_lists(masker(FORMS[form](enc))) == as_lists(masker(TEXTS))


@pytest.mark.parametrize("model", ["bert", "roberta", "xlnet"])
@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("has_template", [False, True])
def test_stored_rows_are_cut_inside_one_template(model, side, has_template):
    enc = encoder(model)
    masker = MaskedLM(enc, max_length=7, truncation_side=side, add_special_tokens=True)
    batch = masker(enc.tokenize(TEXTS, add_special_tokens=has_template).to_list())
    expected = masker(TEXTS)
    assert np.array_equal(batch["input_ids"], expected["input_ids"])
    assert np.array_equal(batch["labels"], expected["labels"])
    if not has_template:
        assert as_lists(batch) == as_lists(expected)


def test_bare_ids_get_no_template_unasked():
    assert restored(MaskedLM(encoder("bert"))([[2000, 2001], []])).tolist() == [
        [2000, 2001],
        [0, 0],
    ]


@pytest.mark.parametrize("format", ["megatron", "parquet"])
def test_shards_are_stored_tokens(tmp_path, format):
    data = pytest.importorskip("torch.utils.data")
    enc, texts = encoder("bert-chinese"), [SENTENCE, MIXED[3], "", SENTENCE * 3]
    (tmp_path / "a.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in texts))
    shard(enc, tmp_path / "a.jsonl", tmp_path / "out", format=format)
    shards = Shards(tmp_path / "out")
    texts = [text for text in texts if text] if len(shards) < len(texts) else texts
    masker = MaskedLM(enc, whole_word=True, add_special_tokens=True, max_length=22, overlap=0)
    (batch,) = data.DataLoader(shards, batch_size=4, collate_fn=masker)
    assert as_lists(batch) == as_lists(masker(shards)) == as_lists(masker(texts))


def test_a_row_keeps_its_fields():
    row = {
        "input_ids": [101, 2000, 2001, 102, 2002, 2003, 102],
        "token_type_ids": [0, 0, 0, 0, 1, 1, 1],
        "special_tokens_mask": [1, 1, 0, 1, 0, 0, 1],
        "next_sentence_label": 1,
    }
    batch = MaskedLM(encoder("bert"), rate=1)([row])
    assert batch["labels"].tolist() == [[-100, -100, 2001, -100, 2002, 2003, -100]]
    assert batch["token_type_ids"].tolist() == [row["token_type_ids"]]
    assert batch["next_sentence_label"].tolist() == [1]


def test_stored_word_ids_decide_the_words():
    masker = MaskedLM(encoder("bert"), whole_word=True, rate=0.5)
    word_ids = [None, 0, 0, 1, 1, None]
    rows = [{"input_ids": [101, n, 7, 8, 9, 102], "word_ids": word_ids} for n in range(2000, 2030)]
    assert {tuple(np.flatnonzero(row)) for row in chosen(masker(rows))} == {(1, 2), (3, 4)}


def test_the_input_is_not_changed():
    enc = encoder("bert")
    tokens, batch = finished(enc), enc(TEXTS)
    for given in (tokens, batch, batch["input_ids"]):
        MaskedLM(enc, rate=1)(given)
    assert tokens.to_list() == finished(enc).to_list()
    assert as_lists(batch) == as_lists(enc(TEXTS))


@pytest.mark.parametrize("whole_word", [False, True])
@pytest.mark.parametrize(("examples", "shape"), [([], (0, 0)), ([""], (1, 2)), ([[]], (1, 0))])
def test_nothing_to_mask(whole_word, examples, shape):
    batch = MaskedLM(encoder("bert"), whole_word=whole_word)(examples)
    assert batch["labels"].shape == shape
    assert not chosen(batch).any()


@pytest.mark.parametrize(
    ("examples", "error", "message"),
    [
        (["fine", None], TypeError, "row 1"),
        ([[5], [6, 99999]], ValueError, "row 1: the id 99999 is outside"),
        ([[5], "text"], TypeError, "row 1"),
        ([[5], [1.5]], TypeError, "row 1"),
        ([{"body": "a"}], TypeError, "needs 'input_ids' or 'text'"),
        ([[{"role": "user", "content": "a"}]], TypeError, "row 0: .* needs 'input_ids'"),
        ([{"text": "a"}, {}], TypeError, "row 1 has no 'text'"),
        ([{"input_ids": [5, 6], "token_type_ids": [0]}], ValueError, "row 0: token_type_ids"),
        ([{"input_ids": [103], "labels": [7]}], ValueError, "masked already"),
    ],
)
def test_bad_rows(examples, error, message):
    with pytest.raises(error, match=message):
        MaskedLM(encoder("bert"))(examples)


def test_tokens_of_another_tokenizer_are_refused():
    with pytest.raises(ValueError, match="another tokenizer"):
        MaskedLM(encoder("bert"))(encoder("roberta").tokenize(TEXTS))


def test_an_encoder_on_a_gpu_gives_the_same_batch():
    expected = MaskedLM(encoder("bert-chinese"), whole_word=True)(MIXED, MIXED)
    with host_gpu():
        enc = tokenloom.load(hub_name(HUB_MODELS["bert-chinese"]), device="cuda")
        assert as_lists(MaskedLM(enc, whole_word=True)(MIXED, MIXED)) == as_lists(expected)
