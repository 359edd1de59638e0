"""Tags and entity spans to labels, and logits back to entities."""

import numpy as np
import pytest
from support import HUB_MODELS, hub_name, tokenizer_json

import tokenloom
from tokenloom.training import best_entities, entity_labels, token_labels

WORDS = {"is_split_into_words": True, "align": True}
BIO = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
TEXTS = [
    "Mara Quillfeather met Ola in Oslo, then flew to New\nSouth Wales.",
    "",
    "😀 Zoë (Île-de-France) and 李明在北京工作",
]
NAMES = [
    {"Mara Quillfeather": "PER", "Ola": "PER", "Oslo": "LOC", "New\nSouth Wales": "LOC"},
    {},
    {"Zoë": "PER", "Île-de-France": "LOC", "李明": "PER"},
]
SPANS = [
    [(text.index(name), text.index(name) + len(name), label) for name, label in names.items()]
    for text, names in zip(TEXTS, NAMES, strict=True)
]


def logits_for(labels, tags):
    """Unlabelled tokens get the last tag, which must not matter."""
    return [np.eye(len(tags))[np.where(row < 0, -1, row)] * 9 for row in labels]


def spans_of(found):
    return [[entity[1:4] for entity in entities] for entities in found.values()]


@pytest.mark.parametrize("model", ["bert", "roberta", "xlmr", "mistral"])
def test_spans_come_back_from_their_labels(model):
    enc = tokenloom.load(tokenizer_json(model))
    windows = [{"max_length": 9, "overlap": overlap} for overlap in (0, 3)]
    for options in {}, *windows, windows[1] | {"truncation_side": "left"}:
        tokens = enc.tokenize(TEXTS, add_special_tokens=True, align=True, **options)
        for rows in tokens, enc(TEXTS, align=True, padding_side="left", **options):
            for by_token in False, True:
                labels, inexact = entity_labels(rows, SPANS, TEXTS, tags=BIO, by_token=by_token)
                logits = logits_for(labels, BIO)
                found = best_entities(rows, logits, TEXTS, tags=BIO, by_token=by_token)
                assert (spans_of(found), inexact) == (SPANS, [])
    assert [entity.text for entity in found[0]] == list(NAMES[0])


@pytest.mark.parametrize("model", ["bert-cased", "xlmr"])
def test_spans_and_words_with_string_tags_give_the_same_labels(model):
    enc = tokenloom.load(hub_name(HUB_MODELS[model]))
    words, tags = ["Ægir", "Quillfeather", "left", "Oslo"], ["B-PER", "I-PER", "O", "B-LOC"]
    batch, text = enc([words], **WORDS), " ".join(words)
    labels, _ = token_labels(batch, [tags], tags=BIO)
    assert labels[labels >= 0].tolist() == [1, 2, 0, 3]
    spans = [[{"start": 0, "end": 18, "label": "PER"}, (23, 27, "LOC")]]
    assert np.array_equal(
        entity_labels(enc([text], align=True), spans, [text], tags=BIO)[0], labels
    )

    (found,) = best_entities(batch, logits_for(labels, BIO), [words], tags=BIO).values()
    assert [each[:4] for each in found] == [
        ("Ægir Quillfeather", 0, 2, "PER"),
        ("Oslo", 3, 4, "LOC"),
    ]
    assert np.array_equal(entity_labels(batch, [found], [words], tags=BIO)[0], labels)


@pytest.mark.parametrize(
    "tags", [BIO, dict(enumerate(BIO)), {"1": "B-PER", "2": "I-PER"}, {"B-PER": 1, "I-PER": 2}]
)
def test_tags_as_a_models_config_has_them(tags, bert):
    batch = bert([["tokenizers"]], **WORDS)
    labels, _ = token_labels(batch, [["B-PER"]], tags=tags, subwords={"B-PER": "I-PER"})
    assert labels.tolist() == [[-100, 1, 2, 2, -100]]


@pytest.mark.parametrize(
    ("tags", "expected", "inexact"),
    [
        ("O B-X I-X", "B-X B-X I-X I-X O", []),
        ("O B-X I-X E-X S-X", "S-X B-X I-X E-X O", []),
        ("O B-X I-X L-X U-X", "U-X B-X I-X L-X O", []),
        ("O I-X", "I-X I-X I-X I-X O", [(0, 0), (0, 1)]),
        ("O X", "X X X X O", [(0, 0), (0, 1)]),
    ],
)
def test_each_scheme(tags, expected, inexact, bert):
    texts, tags = ["a b c d e"], tags.split()
    labels, found = entity_labels(
        bert(texts, align=True), [[(0, 1, "X"), (2, 7, "X")]], texts, tags=tags
    )
    assert ([tags[label] for label in labels[0, 1:-1]], found) == (expected.split(), inexact)


def test_an_inside_tag_may_open_an_entity(bert):
    texts, labels = ["a b c d"], np.array([[0, 2, 2, 4, 3, 0]])
    found = best_entities(bert(texts, align=True), logits_for(labels, BIO), texts, tags=BIO)
    assert spans_of(found) == [[(0, 3, "PER"), (4, 5, "LOC"), (6, 7, "LOC")]]


def test_tags_without_a_kind_still_group(bert):
    texts, tags = ["a b c"], ["O", "B", "I"]
    logits = logits_for(np.array([[0, 1, 2, 1, 0]]), tags)
    found = best_entities(bert(texts, align=True), logits, texts, tags=tags)
    assert spans_of(found) == [[(0, 3, ""), (4, 5, "")]]


def test_entities_that_the_labels_do_not_spell_are_reported(bert):
    texts, spans = ["tokenizers in new york"], [[(14, 22, "LOC"), (0, 5, "PER")]]
    batch = bert(texts, align=True, max_length=7)
    assert entity_labels(batch, spans, texts, tags=BIO)[1] == [(0, 0), (0, 1)]
    assert entity_labels(batch, spans, texts, tags=BIO, by_token=True)[1] == [(0, 0)]


def test_the_window_with_the_most_context_decides(bert):
    texts = ["a b c d e f g"]
    batch = bert(texts, align=True, max_length=7, overlap=3)
    logits = logits_for(np.array([[0, 0, 0, 1, 0, 1, 0], [0, 0, 0, 3, 0, 0, 0]]), BIO)
    assert spans_of(best_entities(batch, logits, texts, tags=BIO)) == [
        [(4, 5, "PER"), (8, 9, "LOC")]
    ]


def test_a_published_model_gives_the_entities_of_transformers_pipeline():
    transformers = pytest.importorskip("transformers")
    name = hub_name("dslim/bert-base-NER")
    pipeline = transformers.pipeline("ner", name, aggregation_strategy="first", device="cpu")
    texts = ["Wolfgang Quillfeather left Siemens for Reykjavík, Iceland.", "It rained."]
    batch = tokenloom.load(name)(texts, align=True, return_tensors="pt")
    logits, tags = pipeline.model(**batch).logits, pipeline.model.config.id2label
    ours, theirs = best_entities(batch, logits, texts, tags=tags), pipeline(texts)
    assert spans_of(ours) == [
        [(e["start"], e["end"], e["entity_group"]) for e in x] for x in theirs
    ]
    assert [each.score for each in ours[0]] == pytest.approx([e["score"] for e in theirs[0]], 1e-4)
    assert ours[0][0].text == "Wolfgang Quillfeather"


@pytest.mark.parametrize(
    ("spans", "options", "error", "message"),
    [
        ([(0, 3, "ORG")], {}, ValueError, "row 0: .* have no I-ORG"),
        ([(0, 7, "PER"), (4, 7, "LOC")], {}, ValueError, "row 0: .* overlap"),
        ([(0, 8, "PER")], {}, ValueError, "no span of its 7 code points"),
        ([(0, 3, 1)], {}, TypeError, "label as a string"),
        ((0, 3, "PER"), {}, TypeError, r"an entity is \(start, end, label\)"),
        ([], {"tags": ["LABEL_0", "LABEL_1"]}, ValueError, "'O' is none of the tags"),
        ([], {"tags": {"O", "B-X"}}, TypeError, "tags must be a list"),
        ([], {"tags": ["O", "O"]}, ValueError, "occurs twice"),
    ],
)
def test_bad_entities_are_named(spans, options, error, message, bert):
    with pytest.raises(error, match=message):
        entity_labels(
            bert(["red fox"], align=True), [spans], ["red fox"], **{"tags": BIO} | options
        )


def test_other_bad_input_is_named(bert):
    batch = bert(["red fox"], align=True)
    with pytest.raises(ValueError, match=r"shape \(4, 3\) for 4 tokens and 5 tags"):
        best_entities(batch, np.zeros((1, 4, 3)), ["red fox"], tags=BIO)
    with pytest.raises(ValueError, match="past the end of its text"):
        best_entities(batch, np.zeros((1, 4, 5)), ["red"], tags=BIO)
    with pytest.raises(ValueError, match="row 0: 'B-ORG' is none of the tags"):
        token_labels(batch, [["O", "B-ORG"]], tags=BIO)
