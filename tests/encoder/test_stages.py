"""The five replaceable functions."""

import random
from dataclasses import replace

import pytest
from support.compare import as_lists
from support.random_text import random_text

import tokenloom
from tokenloom import Pad

CLS, SEP, A, B, C = 101, 102, 1037, 1038, 1039


def test_replace_makes_a_new_encoder_over_the_same_vocabulary(bert):
    short = bert.replace(process=Pad(max_length=3))
    assert short("a b")["input_ids"].tolist() == [[CLS, A, SEP]]
    assert bert("a b")["input_ids"].tolist() == [[CLS, A, B, SEP]]
    assert short("a b c", max_length=4)["input_ids"].tolist() == [[CLS, A, B, SEP]]
    assert short("a b c", max_length=None).lengths.tolist() == [5]
    assert short.vocab is bert.vocab
    with pytest.raises(AttributeError):
        bert.stages = short.stages


def test_each_stage_can_wrap_the_old_one_and_runs_once_a_batch(bert):
    calls = []

    def recording(name, old):
        return lambda value: calls.append(name) or old(value)

    stages = bert.stages._asdict()
    wrapped = bert.replace(**{name: recording(name, old) for name, old in stages.items()})
    texts = ["Red foxes!", "a"]
    assert as_lists(wrapped(texts)) == as_lists(bert(texts))
    assert wrapped.decode_text(bert(texts), skip_special_tokens=True) == ["red foxes!", "a"]
    assert calls == ["annotate", "process", "onehot", "decode", "textprocess"]


def test_stages_of_ones_own(bert):
    enc = bert.replace(
        annotate=lambda rows: [(row["question"], row["answer"]) for row in rows],
        process=lambda tokens: {"answers": tokens.segment(1).to_list()},
        onehot=lambda batch: batch["answers"],
        decode=lambda rows: [list(map(str, row)) for row in rows],
        textprocess=lambda rows: ["+".join(row) for row in rows],
    )
    assert enc([{"question": "a", "answer": "b c"}]) == [[B, C]]
    assert enc.decode_text([A, B]) == "1037+1038"
    assert enc.decode_tokens([[A], [B]]) == [["1037"], ["1038"]]
    with pytest.raises(TypeError, match="stream"):
        enc.stream()
    with pytest.raises(TypeError, match="max_length= is an option of Pad"):
        enc([], max_length=8)


def test_annotate_is_given_a_list_of_pairs(bert):
    seen = []
    bert.replace(annotate=lambda given: seen.append(given) or given)(["a", "b"], ["c", "d"])
    assert seen == [[("a", "c"), ("b", "d")]]
    assert bert.stages.annotate([["a", "b"], ["c"]]).to_list() == [["a", "b"], ["c"]]


def test_repr_shows_the_pipeline(bert):
    assert repr(bert.replace(process=Pad(max_length=64), onehot=tokenloom.one_hot)).split("\n") == [
        "TextEncoder(",
        "    annotate=annotate,",
        "    tokenize=<WordPiece, 30522 ids, on cpu>,",
        "    process=Pad(max_length=64),",
        "    onehot=one_hot,",
        "    decode=decode,",
        "    textprocess=join,",
        ")",
    ]


@pytest.mark.parametrize(
    ("stage", "result"),
    [
        ("annotate", None),
        ("annotate", {"text": "a"}),
        ("annotate", [1, 2]),
        ("annotate", [{"text": "a"}]),
        ("process", None),
        ("process", [[1]]),
        ("decode", "a"),
        ("decode", ["a"]),
        ("decode", [[1]]),
        ("decode", [["a"], ["b"]]),
        ("textprocess", "a"),
        ("textprocess", [["a"]]),
        ("textprocess", []),
    ],
)
def test_a_wrong_result_names_the_stage(bert, stage, result):
    enc = bert.replace(**{stage: lambda _: result})
    with pytest.raises(TypeError, match=f"the {stage} stage must return"):
        enc.decode_text(enc("a"))


def test_a_wrong_stage(bert):
    with pytest.raises(TypeError, match="Did you mean 'process'"):
        bert.replace(proces=Pad())
    for stage in (None, Pad):
        with pytest.raises(TypeError, match="the process stage must be a function"):
            bert.replace(process=stage)
    with pytest.raises(TypeError, match=r"Pad takes the Tokens of enc\.tokenize"):
        Pad()(["a"])


def test_samples_of_one_two_and_three_segments(bert):
    batch = bert([["a"], ["a", "b"], ["a", "b", "c"]], align=True)
    assert batch["input_ids"].tolist() == [
        [CLS, A, SEP, 0, 0, 0, 0],
        [CLS, A, SEP, B, SEP, 0, 0],
        [CLS, A, SEP, B, SEP, C, SEP],
    ]
    assert batch["token_type_ids"][2].tolist() == [0, 0, 0, 1, 1, 1, 1]
    assert batch.sequence_ids[2].tolist() == [-1, 0, -1, 1, -1, 2, -1]
    assert as_lists(bert([["a", "b"]])) == as_lists(bert("a", "b"))


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("roberta", "<s>a</s></s>b</s></s>c</s>"),
        ("t5", "a</s> b</s> c</s>"),
        ("gpt2", "abc"),
    ],
)
def test_the_templates_last_segment_repeats(request, model, expected):
    enc = request.getfixturevalue(model)
    assert enc.decode_text(enc([["a", "b", "c"]])) == [expected]


def test_three_segments_share_the_budget(bert):
    batch = bert([["a " * 9, "b", "c " * 9]], max_length=9)
    assert batch["input_ids"].tolist() == [[CLS, A, A, SEP, B, SEP, C, C, SEP]]


def random_pad(rng):
    max_length = rng.choice([None, 7, 12, 13, 24])
    options = {
        "padding_side": rng.choice([None, "left", "right"]),
        "round_to": rng.choice([None, 4]),
        "add_special_tokens": rng.random() < 0.8,
    }
    if max_length:
        options["truncation"] = rng.choice([None, None, None, False, "only_first", "only_second"])
        options["truncation_side"] = rng.choice(["left", "right"])
        options["padding"] = rng.choice(["longest", "max_length"])
        options["overlap"] = rng.choice([None, None, 0, 1])
    return Pad(max_length=max_length, **options)


def outcome(call, *arguments, **options):
    try:
        return as_lists(call(*arguments, **options))
    except ValueError as error:
        return str(error)


@pytest.mark.filterwarnings("ignore:round_to")
@pytest.mark.parametrize("model", ["bert", "roberta", "t5"])
def test_fused_and_unfused_stages_agree(request, model):
    enc, rng, batches = request.getfixturevalue(model), random.Random(model), 0
    for _ in range(300):
        pad, align = random_pad(rng), rng.random() < 0.5
        counts = rng.choice([[1], [2], [2], [1, 2, 3]])
        samples = [
            [random_text(rng, most=rng.choice([4, 40])) for _ in range(rng.choice(counts))]
            for _ in range(rng.randrange(4))
        ]
        fused = outcome(enc.replace(process=pad), samples, align=align)
        unfused = enc.replace(process=lambda tokens, pad=pad: pad(tokens))
        assert outcome(unfused, samples, align=align) == fused, (pad, samples)
        if isinstance(fused, dict):
            batches += 1
            names = ("max_length", "truncation", "truncation_side", "overlap", "add_special_tokens")
            row_options = {name: getattr(pad, name) for name in names}
            rows = enc.tokenize(samples, align=align, **row_options)
            assert as_lists(replace(pad, overlap=None)(rows)) == fused, (pad, samples)
    assert batches > 150


def test_finished_rows_are_not_cut_again(bert):
    rows = bert.tokenize(["a", "a b c"], add_special_tokens=True)
    with pytest.raises(ValueError, match=r"row 1: a finished row .* pass max_length to tokenize"):
        Pad(max_length=4)(rows)
