"""Templates, truncation, windows and padding, against the CPU's."""

import json
import random

import pytest
from support.gpu_parity import Twins, assert_same_batch
from tokenizers import Tokenizer

import tokenloom
from tokenloom.training import MaskedLM

_CHOICES = {
    "max_length": [None, 1, 2, 3, 4, 7, 8, 9, 12, 13, 20],
    "truncation": [None, None, "only_first", "only_second"],
    "overlap": [None, None, 0, 1, 2],
    "padding": ["longest", "longest", "max_length"],
    "round_to": [None, None, 8],
    "padding_side": ["left", "right"],
    "truncation_side": ["left", "right"],
    "add_special_tokens": [True, True, False],
    "align": [True, False],
}


def compare_random_calls(twins, gpu, calls):
    """The CPU must be asked only for an error's message."""
    rng = random.Random(0)
    batches = 0
    for _ in range(calls):
        options = {name: rng.choice(values) for name, values in _CHOICES.items()}
        count = rng.randint(1, 4)
        columns = [
            [" ".join(rng.choices("abcdefg", k=rng.randrange(12))) for _ in range(count)]
            for _ in range(rng.choice([1, 2]))
        ]
        if rng.random() < 0.3:
            columns = [list(zip(*columns, strict=True))]
        gpu.cpu_calls = 0
        if not isinstance(twins.pad_or_refuse(*columns, **options), Exception):
            batches += 1
            assert gpu.cpu_calls == 0, (columns, options)
    assert batches > calls // 3


def test_random_options(bert, gpu):
    compare_random_calls(bert, gpu, 600)


def with_template(enc, path, single, pair):
    """Each of "A" and "B" is a segment, and "E" two special tokens."""
    parts = {
        "A": {"Sequence": {"id": "A", "type_id": 1}},
        "B": {"Sequence": {"id": "B", "type_id": 3}},
        "E": {"SpecialToken": {"id": "E", "type_id": 2}},
    }
    template = {
        "type": "TemplateProcessing",
        "single": [parts[name] for name in single],
        "pair": [parts[name] for name in pair],
        "special_tokens": {"E": {"id": "E", "ids": [3, 2], "tokens": ["[SEP]", "[CLS]"]}},
    }
    enc.save(path)
    document = json.loads(path.read_text(encoding="utf-8")) | {"post_processor": template}
    path.write_text(json.dumps(document))
    return Twins(tokenloom.load(path, pad_token="[MASK]"))


def test_an_unusual_template(bert, gpu, tmp_path):
    twins = with_template(bert.cpu, tmp_path / "tokenizer.json", "AEA", "BEA")
    compare_random_calls(twins, gpu, 150)


@pytest.mark.parametrize("pair", ["AEB", "BEA", "EBEAE"])
def test_windows_of_both_texts_come_in_the_references_order(bert, gpu, tmp_path, pair):
    path = tmp_path / "tokenizer.json"
    twins, reference = with_template(bert.cpu, path, "A", pair), Tokenizer.from_file(str(path))
    first, second, length = "a b c d e f g", "h i j k l m n o p q", 6 + 2 * pair.count("E")
    for side in ("right", "left"):
        reference.enable_truncation(length, stride=1, direction=side)
        found = reference.encode(first, second)
        expected = [row.ids for row in (found, *found.overflowing)]
        options = {"max_length": length, "overlap": 1, "truncation_side": side, "align": True}
        batch = twins.pad([first, first], [second, second], **options)
        rows = zip(batch["input_ids"].tolist(), batch.lengths, strict=True)
        assert [ids[:count] for ids, count in rows] == expected * 2
        assert len(expected) == 3 * 5
    assert gpu.cpu_calls == 0


def test_comparing_two_errors_is_no_parity(bert):
    with pytest.raises(AssertionError, match="both devices raised"):
        bert.pad(["a"], max_length=1)
    with pytest.raises(AssertionError, match="neither device raised"):
        bert.refuse(["a"], max_length=3)


def test_the_width_is_the_longest_rows_after_one_pass(bert, gpu):
    batch = bert.gpu(["a", "a b c", "a b"], max_length=64)
    assert batch["attention_mask"].get().tolist() == [[1, 1, 1, 0, 0], [1] * 5, [1, 1, 1, 1, 0]]
    assert set(gpu.launches.values()) == {1}


def test_only_the_models_inputs_are_made(vocab_txt, gpu):
    twins = Twins(tokenloom.load(vocab_txt, lowercase=False, model_inputs=["input_ids"]))
    assert list(twins.pad(["a", "a b"], align=True)) == ["input_ids"]


def test_mixed_numbers_of_segments_are_laid_out_by_the_cpu(bert, gpu):
    batch = bert.pad([["a", "b c", "d"], ["e"]], max_length=7, align=True)
    assert batch["input_ids"].shape == (2, 7)
    assert gpu.cpu_calls == 1


def test_pad_in_a_stage_of_ones_own_gives_the_same_batch(bert):
    pad, texts = tokenloom.Pad(max_length=4, overlap=1), ["a b c d", "e"]
    batch = bert.gpu.replace(process=lambda tokens: pad(tokens))(texts)
    assert_same_batch(batch, bert.cpu.replace(process=pad)(texts))


def test_one_hot(bert):
    ours, theirs = (tokenloom.one_hot(enc(["a b"]), dense=True) for enc in (bert.gpu, bert.cpu))
    assert_same_batch(ours, theirs)


def test_masking_gives_the_cpus_arrays(bert):
    texts = ["unknowing words are masked whole", "a b c d e f"] * 4
    ours, theirs = (
        MaskedLM(enc, whole_word=True, rate=0.4, seed=0)(texts) for enc in (bert.gpu, bert.cpu)
    )
    assert {k: v.tolist() for k, v in ours.items()} == {k: v.tolist() for k, v in theirs.items()}


def test_targets(bert):
    batch = bert.pad(["a b c d e", "f"], targets=["a", "b c"], max_length=5, overlap=1)
    assert batch["labels"].get()[:, -1].tolist() == [-100, -100, 3]


@pytest.mark.parametrize(
    ("texts", "options"),
    [
        (["a"] * 3, {"padding": "max_length", "max_length": 2**30}),
        ([("a " * 40_000, "a " * 40_000)], {"max_length": 7, "overlap": 1}),
    ],
    ids=["cells", "windows"],
)
def test_a_batch_past_the_limit_is_refused(bert, texts, options):
    assert "limit of 2**31" in bert.refuse(texts, **options)
