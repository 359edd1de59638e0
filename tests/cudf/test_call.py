"""The class as cuDF shipped it, where `stride` is the overlap."""

import sys

import numpy as np
import pytest
from support import data

from tokenloom.compat.cudf import SubwordTokenizer

pytestmark = pytest.mark.usefixtures("gpu")


def lists(output):
    return {name: array.tolist() for name, array in output.items()}


def test_the_documented_example():
    tokenizer = SubwordTokenizer(data("cudf/clx/bert-base-cased-hash.txt"), do_lower_case=True)
    output = tokenizer(["This is the", "best book"], max_length=8, max_num_rows=2, truncation=True)
    assert type(output) is dict
    assert lists(output) == {
        "input_ids": [[101, 1142, 1110, 1103, 102, 0, 0, 0], [101, 1436, 1520, 102, 0, 0, 0, 0]],
        "attention_mask": [[1, 1, 1, 1, 1, 0, 0, 0], [1, 1, 1, 1, 0, 0, 0, 0]],
        "metadata": [[0, 1, 3], [1, 1, 2]],
    }
    assert all(array.dtype == np.uint32 for array in output.values())


def test_special_tokens_are_the_files_and_enclose_the_text(either_file):
    texts = ["a [PAD]", "", None, "this is a test ."]
    assert lists(SubwordTokenizer(either_file)(texts, 5, 1, truncation=True)) == {
        "input_ids": [[2, 9, 0, 3, 0], [2, 3, 0, 0, 0], [2, 3, 0, 0, 0], [2, 7, 8, 9, 3]],
        "attention_mask": [[1, 1, 1, 1, 0], [1, 1, 0, 0, 0], [1, 1, 0, 0, 0], [1, 1, 1, 1, 1]],
        "metadata": [[0, 1, 2], [1, 1, 0], [2, 1, 0], [3, 1, 3]],
    }


@pytest.mark.parametrize(
    ("arguments", "keywords", "ids"),
    [
        ((), {}, [7, 10]),
        ((True,), {}, [7, 10]),
        ((False,), {}, [17, 11]),
        ((np.False_,), {}, [17, 11]),
        ((), {"do_lower_case": False}, [17, 11]),
        ((8, 6, False), {}, [17, 11]),
        ((1,), {"do_truncate": True}, [7]),
    ],
)
def test_a_bool_in_second_place_is_do_lower_case(hash_file, arguments, keywords, ids):
    tokenizer = SubwordTokenizer(hash_file, *arguments, **keywords)
    assert tokenizer.encode(["This tést"])[0].tolist() == [ids]
    assert tokenizer(["This"], 3, truncation=True)["input_ids"].tolist() == [[2, ids[0], 3]]


def test_two_answers_to_lowercasing_are_refused(hash_file):
    with pytest.raises(TypeError, match="one option"):
        SubwordTokenizer(hash_file, False, do_lower=True)


@pytest.mark.parametrize("truncation", [False, "do_not_truncate"])
def test_stride_is_the_overlap(hash_file, truncation):
    texts, tokenizer = ["This is a test. This is a test.", "a"], SubwordTokenizer(hash_file, 8, 6)
    with pytest.warns(UserWarning, match="several rows") as caught:
        output = tokenizer(texts, 8, 3, add_special_tokens=False, truncation=truncation, stride=2)
    assert caught[0].filename == __file__
    assert list(lists(output).values()) == [array.tolist() for array in tokenizer.encode(texts)]
    assert output["metadata"].tolist() == [[0, 0, 6], [0, 1, 3], [1, 0, 0]]


@pytest.mark.filterwarnings("ignore:without truncation")
def test_without_truncation_every_window_has_special_tokens(hash_file):
    tokenizer = SubwordTokenizer(hash_file)
    assert tokenizer(["a"], 4, 1)["input_ids"].tolist() == [[2, 9, 3, 0]]
    output = tokenizer(["this is a test ."], 6, 2, stride=2)
    assert output["input_ids"].tolist() == [[2, 7, 8, 9, 10, 3], [2, 9, 10, 12, 3, 0]]
    assert output["metadata"].tolist() == [[0, 1, 3], [0, 2, 3]]


def test_longest_padding_type_ids_and_decoding(vocab_txt):
    tokenizer = SubwordTokenizer(vocab_txt)
    output = tokenizer(
        ["best books", "a"], 64, 2, padding="longest", truncation=True, return_token_type_ids=True
    )
    assert output["input_ids"].tolist() == [[2, 14, 15, 16, 3], [2, 9, 3, 0, 0]]
    assert output["token_type_ids"].tolist() == [[0] * 5] * 2
    assert tokenizer.decode(output) == ["best books", "a"]
    assert tokenizer.decode(output, skip_special_tokens=False)[1] == "[CLS] a [SEP]"


@pytest.mark.parametrize("texts", [["a", "best book"], []])
def test_torch_tensors_are_int32(hash_file, texts):
    torch = pytest.importorskip("torch")
    tokenizer = SubwordTokenizer(hash_file)
    output = tokenizer(texts, 8, 2, truncation=True, return_tensors="pt")
    assert all(tensor.dtype == torch.int32 for tensor in output.values())
    assert lists(output) == lists(tokenizer(texts, 8, 2, truncation=True))


def test_numpy_arrays_on_request(hash_file):
    output = SubwordTokenizer(hash_file)(["a"], 3, 1, truncation=True, return_tensors="np")
    assert all(type(array) is np.ndarray for array in output.values())


def test_a_missing_framework_is_named(hash_file, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    with pytest.raises(ImportError, match="return_tensors='tf' needs tensorflow"):
        SubwordTokenizer(hash_file)(["a"], 3, 1, truncation=True, return_tensors="tf")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"padding": False}, NotImplementedError, "'max_length' or 'longest'"),
        ({"stride": 8}, ValueError, "less than 8, not 8"),
        ({"stride": 6, "truncation": False}, ValueError, "less than 6, not 6"),
        ({"return_tensors": "list"}, NotImplementedError, "return_tensors must be"),
        ({"truncation": "yes"}, ValueError, "truncation must be"),
        ({"max_length": 2}, ValueError, "max_length must be from 3"),
        ({"truncate": True}, TypeError, "Did you mean 'truncation'"),
    ],
)
def test_bad_options(hash_file, options, error, message):
    with pytest.raises(error, match=message):
        SubwordTokenizer(hash_file)(["a"], **{"max_length": 8, "truncation": True} | options)


def test_a_vocabulary_without_a_template_says_so(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\nred\n")
    with pytest.raises(ValueError, match="pass add_special_tokens=False"):
        SubwordTokenizer(tmp_path / "vocab.txt")(["red"], 4, 1, truncation=True)
