"""`SubwordTokenizer.encode` and `subword_tokenize`, where `stride` is the step."""

import numpy as np
import pyarrow as pa
import pytest
from support import data
from support.cudf_model import windows

from tokenloom.compat.cudf import SubwordTokenizer, subword_tokenize

pytestmark = pytest.mark.usefixtures("gpu")

EXAMPLES = ["This is a test.", "", "This is a test. This is a tést."]


def lists(arrays):
    return [array.tolist() for array in arrays]


def digits(count):
    """A text of so many tokens, and their ids."""
    return " ".join(str(n % 10) for n in range(count)), [18 + n % 10 for n in range(count)]


@pytest.fixture(params=["hash", "vocab"])
def uncased(request):
    return data(f"cudf/clx/bert-base-uncased-{request.param}.txt")


def test_rows_are_as_wide_as_the_longest_and_decode_back(hash_file, vocab_txt, monkeypatch):
    pandas = pytest.importorskip("pandas")
    monkeypatch.chdir(hash_file.parent)
    series = pandas.Series(["this is the", "best book"])
    tokens, masks, metadata = SubwordTokenizer("voc_hash.txt", max_length=8, stride=6).encode(
        series
    )
    assert tokens.shape == masks.shape == (2, 3)
    assert tokens.dtype == masks.dtype == metadata.dtype == np.uint32
    assert tokens.tolist() == [[7, 8, 13], [14, 15, 0]]
    assert masks.tolist() == [[1, 1, 1], [1, 1, 0]]
    assert metadata.tolist() == [[0, 0, 2], [1, 0, 1]]

    plain = SubwordTokenizer("vocab.txt", max_length=8, stride=6)
    assert plain.decode(tokens) == plain.decode(plain.encode(series)) == list(series)
    assert plain.decode(tokens, masks, skip_special_tokens=False) == list(series)
    assert plain.decode(tokens[1], skip_special_tokens=False) == "best book [PAD]"


def test_a_hash_file_cannot_decode(hash_file):
    tokenizer = SubwordTokenizer(hash_file)
    with pytest.raises(ValueError, match=r"a hash file holds no strings.*vocab\.txt"):
        tokenizer.decode(tokenizer.encode(["a"]))


def test_padding_to_max_length(hash_file):
    fixed = SubwordTokenizer(hash_file, 4, padding="max_length")
    assert fixed.encode(["a"])[0].tolist() == [[9, 0, 0, 0]]
    assert fixed.encode(["a"], padding="longest")[0].tolist() == [[9]]
    assert SubwordTokenizer(hash_file).encode(["a"], padding="max_length")[0].shape == (1, 64)


def test_the_worked_example_of_overflow(uncased):
    tokens, masks, metadata = subword_tokenize(EXAMPLES, uncased, max_length=8, stride=6)
    assert (tokens.shape, masks.shape, metadata.shape) == ((32,), (32,), (12,))
    assert tokens.dtype == masks.dtype == metadata.dtype == np.uint32
    assert tokens.reshape(-1, 8).tolist() == [
        [2023, 2003, 1037, 3231, 1012, 0, 0, 0],
        [0] * 8,
        [2023, 2003, 1037, 3231, 1012, 2023, 2003, 1037],
        [2003, 1037, 3231, 1012, 0, 0, 0, 0],
    ]
    assert masks.tolist() == [int(token > 0) for token in tokens.tolist()]
    assert metadata.tolist() == [0, 0, 4, 1, 0, 0, 2, 0, 6, 2, 1, 3]

    cut, _, metadata = subword_tokenize(EXAMPLES, uncased, 8, 6, do_truncate=True)
    assert cut.tolist() == tokens.tolist()[:24]
    assert metadata.tolist() == [0, 0, 4, 1, 0, 0, 2, 0, 7]


def test_the_flat_arrays_can_be_padded_to_the_longest_row(uncased):
    texts = ["This is a", "test"]
    assert lists(subword_tokenize(texts, uncased, padding="longest")) == [
        [2023, 2003, 1037, 3231, 0, 0],
        [1, 1, 1, 1, 0, 0],
        [0, 0, 2, 1, 0, 0],
    ]
    with pytest.raises(NotImplementedError, match="'max_length' or 'longest'"):
        subword_tokenize(texts, uncased, padding=None)


def test_special_tokens_are_kept_whole_only_in_upper_case(either_file):
    texts = ["[BOS]This is a tést.[eos]", "[BOS]This is a tést.[EOS]", "[PAD] [A][MASK]", "[ask]"]
    tokens, masks, _ = SubwordTokenizer(either_file).encode(texts)
    assert tokens.tolist() == [
        [5, 7, 8, 9, 10, 12, 1, 1, 1],
        [5, 7, 8, 9, 10, 12, 6, 0, 0],
        [0, 1, 9, 1, 4, 0, 0, 0, 0],
        [1, 1, 1, 0, 0, 0, 0, 0, 0],
    ]
    assert masks.sum(axis=1).tolist() == [9, 7, 5, 3]


def test_text_rules_are_the_references(either_file):
    texts = ["a" + "s" * 99, "a" + "s" * 100, "te\ue000st"]
    tokens, masks, _ = SubwordTokenizer(either_file, 128).encode(texts)
    assert masks.sum(axis=1).tolist() == [100, 1, 1]
    assert tokens[:, 0].tolist() == [9, 1, 10]


@pytest.mark.parametrize(
    ("count", "length", "step", "metadata"),
    [
        (16, 8, 8, [[0, 0, 7], [0, 0, 7]]),  # cuDF ended the last row at 0.
        (14, 8, 6, [[0, 0, 6], [0, 1, 7]]),  # cuDF ended it at 1.
        (10, 8, 5, [[0, 0, 5], [0, 1, 4]]),  # cuDF gave token 6 to both.
        (8, 8, 6, [[0, 0, 7]]),  # Once 4294967295.
    ],
)
def test_mended_metadata(hash_file, count, length, step, metadata):
    found = SubwordTokenizer(hash_file, length, step).encode([digits(count)[0]])[2]
    assert found.tolist() == metadata


@pytest.mark.parametrize(
    ("length", "step"), [(n, step) for n in (1, 2, 5, 8) for step in range(1, n + 1)]
)
def test_each_token_is_owned_by_exactly_one_row(hash_file, length, step):
    texts, ids = zip(*map(digits, range(1, 26)), strict=True)
    tokens, masks, metadata = lists(SubwordTokenizer(hash_file, length, step).encode(texts))
    rows = [row for each in ids for row in windows(each, length, step)]
    assert tokens == [row + [0] * (length - len(row)) for row in rows]
    assert list(map(sum, masks)) == list(map(len, rows))

    owned = [[] for _ in texts]
    for row, (string, start, stop) in zip(tokens, metadata, strict=True):
        owned[string] += row[start : stop + 1]
    assert owned == list(ids)


@pytest.mark.parametrize(("length", "second_row_starts"), [(64, 48), (128, 48), (8, 8)])
def test_an_omitted_step_is_48_or_the_length(hash_file, length, second_row_starts):
    text, ids = digits(200)
    expected = ids[second_row_starts:][:length]
    assert SubwordTokenizer(hash_file, length).encode([text])[0][1].tolist() == expected
    assert subword_tokenize([text], hash_file, length)[0][length : 2 * length].tolist() == expected


@pytest.mark.parametrize("rows", [31, 32, 33, 63, 64, 65, 101, 256, 501])
def test_any_number_of_rows_and_the_old_limits_are_ignored(hash_file, rows):
    limits = {"max_num_strings": 1, "max_num_chars": 1, "max_rows_tensor": 1}
    tokens, _, metadata = subword_tokenize(["best book"] * rows, hash_file, 3, **limits)
    assert tokens.tolist() == [14, 15, 0] * rows
    assert metadata[::3].tolist() == list(range(rows))


def column(kind, items):
    if kind == "list":
        return items
    if kind == "numpy":
        return np.array(items, object)
    if kind == "arrow":
        return pa.array(["cut off", *items], pa.string())[1:]
    if kind == "polars":
        return pytest.importorskip("polars").Series(items, dtype=str)
    return pytest.importorskip("pandas").Series(items, index=range(5, 5 + len(items)), dtype=kind)


KINDS = ["list", "numpy", "arrow", "polars", "object", "str", "string", "category"]


@pytest.mark.parametrize("kind", KINDS)
def test_empty_blank_and_null_strings_give_rows_of_zeros(hash_file, kind):
    tokenizer = SubwordTokenizer(hash_file, 2, padding="max_length")
    assert lists(tokenizer.encode(column(kind, [None, "", "a", " \n"]))) == [
        [[0, 0], [0, 0], [9, 0], [0, 0]],
        [[0, 0], [0, 0], [1, 0], [0, 0]],
        [[0, 0, 0], [1, 0, 0], [2, 0, 0], [3, 0, 0]],
    ]
    assert lists(tokenizer.encode(column(kind, ["", "\t"]))) == [
        [[0, 0], [0, 0]],
        [[0, 0], [0, 0]],
        [[0, 0, 0], [1, 0, 0]],
    ]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("items", [[], [None, None]])
def test_a_column_without_strings_gives_no_rows(hash_file, kind, items):
    rows = SubwordTokenizer(hash_file, 8).encode(column(kind, items), padding="max_length")
    assert [array.shape for array in rows] == [(0, 8), (0, 8), (0, 3)]
    assert lists(subword_tokenize(column(kind, items), hash_file)) == [[], [], []]


def test_padding_is_0_whichever_token_that_is(tmp_path):
    (tmp_path / "vocab.txt").write_text("red\nfox\n[UNK]\n[PAD]\n")
    tokenizer = SubwordTokenizer(tmp_path / "vocab.txt")
    rows = tokenizer.encode(["fox red", "fox"])
    assert rows[0].tolist() == [[1, 0], [1, 0]]
    assert tokenizer.decode(rows) == ["fox red", "fox"]


@pytest.mark.parametrize("row", [7, b"bytes", ["a", "b"]])
def test_a_row_that_is_not_text_is_named(hash_file, row):
    with pytest.raises(TypeError, match="row 1: expected a string or a null"):
        SubwordTokenizer(hash_file).encode([None, row])


def test_a_table_is_not_a_column(hash_file):
    table = pytest.importorskip("pandas").DataFrame({"text": ["a"]})
    with pytest.raises(TypeError, match="one column of text"):
        SubwordTokenizer(hash_file).encode(table)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"max_length": 8, "stride": 9}, ValueError, "from 1 to max_length=8, not 9"),
        ({"stride": 0}, ValueError, "stride is the step"),
        ({"max_length": 0}, ValueError, "max_length must be from 1"),
        ({"max_length": 8.0}, TypeError, "max_length must be an integer"),
        ({"do_lower": "no"}, TypeError, "must be True or False"),
        ({"max_len": 8}, TypeError, "Did you mean 'max_length'"),
    ],
)
def test_bad_options(hash_file, options, error, message):
    with pytest.raises(error, match=message):
        SubwordTokenizer(hash_file, **options)
    with pytest.raises(error, match=message):
        subword_tokenize(["a"], hash_file, **options)
