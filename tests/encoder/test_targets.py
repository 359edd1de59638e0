"""Sources and targets for encoder-decoder models."""

import pytest

SOURCES, TARGETS = ["Good morning", "Yes"], ["Ja", "Guten Morgen, Welt"]


def finished(enc, texts, **options):
    return enc.tokenize(texts, add_special_tokens=True, **options).to_list()


def test_labels_are_padded_on_the_right_with_minus_100(t5):
    batch = t5(SOURCES, targets=TARGETS, padding_side="left")
    short, long = finished(t5, TARGETS)
    assert list(batch) == ["input_ids", "attention_mask", "labels"]
    assert batch["labels"].tolist() == [short + [-100] * (len(long) - len(short)), long]
    assert t5.decode_text(batch["labels"], skip_special_tokens=True) == TARGETS


def test_targets_have_a_limit_of_their_own(t5):
    assert t5(SOURCES, targets=TARGETS, max_length=2)["labels"].shape == (2, 6)
    batch = t5(SOURCES, targets=TARGETS, max_target_length=3)
    assert batch["labels"][1].tolist() == finished(t5, TARGETS, max_length=3)[1]
    batch = t5(SOURCES, targets=TARGETS, max_length=9, max_target_length=7, padding="max_length")
    assert (batch["input_ids"].shape, batch["labels"].shape) == ((2, 9), (2, 7))


def test_a_real_end_token_keeps_its_label(gpt2):
    batch = gpt2(SOURCES, targets=["Done<|endoftext|>", "All is well<|endoftext|>"])
    assert batch["labels"].tolist() == [[45677, 50256, -100, -100], [3237, 318, 880, 50256]]


def test_each_window_gets_its_samples_labels(t5):
    pytest.importorskip("torch")
    batch = t5(SOURCES, targets=TARGETS, max_length=2, overlap=0, return_tensors="pt")
    labels = t5.decode_text(batch["labels"], skip_special_tokens=True)
    assert labels == [TARGETS[0], *TARGETS]


def test_targets_split_into_words_like_their_sources(t5):
    sources, targets = ([text.split() for text in texts] for texts in (SOURCES, TARGETS))
    batch = t5(sources, targets=targets, is_split_into_words=True)
    assert batch["labels"].tolist() == t5(SOURCES, targets=TARGETS)["labels"].tolist()
    single = t5(sources[0], targets=targets[1], is_split_into_words=True)
    assert single["labels"].tolist() == finished(t5, TARGETS[1])


def test_wrong_targets(t5):
    with pytest.raises(ValueError, match="2 texts but 1 targets"):
        t5(SOURCES, targets=["Ja"])
    with pytest.raises(TypeError, match=r"targets, row 1: .*None"):
        t5(SOURCES, targets=["Ja", None])
    with pytest.raises(TypeError, match="needs a Pad"):
        t5.replace(process=lambda tokens: {})(SOURCES, targets=TARGETS)
