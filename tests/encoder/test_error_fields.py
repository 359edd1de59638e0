"""Errors carry their row, file, line and option as fields, so that nothing parses a message."""

import pickle

import pytest

import tokenloom
from tokenloom._errors import PLACE, InputError, Option, placed, worded

ENC = tokenloom.from_words(["red", "fox"])


def as_flag(option):
    return f"--{option.name.replace('_', '-')} {option.value or ''}".strip()


@pytest.mark.parametrize(
    ("call", "kind", "row", "option", "start"),
    [
        (lambda: ENC(["red", None]), TypeError, 1, None, "row 1: expected a string, not None;"),
        (lambda: ENC(["red", "", "\ud800"]), ValueError, 2, None, "row 2: "),
        (lambda: ENC([["red"], []]), ValueError, 1, None, "row 1: the sample is an empty list"),
        (lambda: ENC("red", max_length=1), ValueError, 0, "max_length", "row 0: max_length=1 is"),
        (lambda: ENC(["a", "b"], targets=["a", 1]), TypeError, 1, None, "targets, row 1: expected"),
        (lambda: ENC.decode_text([[0], [99]]), ValueError, 1, "skip_unknown_ids", "The id 99 in"),
        (lambda: ENC("red", max_length=2.0), TypeError, None, "max_length", "max_length must be"),
        (lambda: ENC.vocab.mask_id, ValueError, None, "mask_token", "this tokenizer's files"),
    ],
)
def test_fields_survive_pickling(call, kind, row, option, start):
    with pytest.raises(kind) as caught:
        call()
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert isinstance(error, kind)
        assert (error.row, error.option) == (row, option)
        assert str(error).startswith(start)
        assert error.args == (str(error),)


def test_an_error_of_the_core_is_worded_with_flags_at_another_place():
    with pytest.raises(ValueError) as caught:
        ENC("red fox red", max_length=4, overlap=2)
    assert worded(placed(caught.value, file="row 0.txt", line=7), as_flag) == (
        "row 0.txt, line 7: --overlap 2 is not less than the 2 tokens that a window holds of this "
        "text; lower it, or raise --max-length"
    )


def test_a_place_may_stand_anywhere_and_user_text_is_left_alone():
    error = tokenloom.FormatError(PLACE, " has 'pattern=x'; pass ", Option("pattern"), file="a.txt")
    assert str(error) == "a.txt has 'pattern=x'; pass pattern="
    assert worded(error, as_flag) == "a.txt has 'pattern=x'; pass --pattern"
    assert pickle.loads(pickle.dumps(error)).file == "a.txt"


def test_a_data_loader_can_raise_an_error_again_from_its_text():
    assert str(InputError("row 1: text")) == "row 1: text"
