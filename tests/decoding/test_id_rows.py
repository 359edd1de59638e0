"""Every form in which ids can arrive."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from tokenloom._arrays.id_rows import as_id_rows

ROWS = [[1, 2, 3], [3, 0, 1]]
ONE_HOT = np.eye(4)[np.array(ROWS)]


def read(ids):
    rows = as_id_rows(ids)
    assert as_id_rows(rows) is rows
    lists = [rows.ids[start:end].tolist() for start, end in pairwise(rows.row_splits)]
    return lists[0] if rows.is_single else lists


@pytest.mark.parametrize("dtype", [*np.typecodes["AllInteger"], ">i4", object])
def test_integer_arrays(dtype):
    array = np.array(ROWS, dtype)
    assert read(array) == read(list(array)) == read(np.asfortranarray(array)) == ROWS
    assert read(array[0]) == read(list(array[0])) == ROWS[0]
    assert read(array[:, 1]) == [2, 0]
    assert read(array[0, 1]) == [2]


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (5, [5]),
        ([], []),
        (np.array([]), []),
        (np.empty((0, 0), int), []),
        (np.empty((2, 0), int), [[], []]),
        ([[]], [[]]),
        (range(3), [0, 1, 2]),
        (((1, 2), [], range(1)), [[1, 2], [], [0]]),
        (iter([[1], [2, 3]]), [[1], [2, 3]]),
        ([np.array([1]), [np.int64(2), -100, 3]], [[1], [2, 3]]),
        ([[1, -100], [-100], [2]], [[1], [], [2]]),
        (np.array([[-100, 1], [-100, -100], [2, -5]]), [[1], [], [2, -5]]),
        (SimpleNamespace(ids=np.int32([1, 2, 3]), row_splits=np.array([0, 2, 3])), [[1, 2], [3]]),
        (SimpleNamespace(indices=np.array(ROWS), depth=4), ROWS),
    ],
)
def test_other_containers(ids, expected):
    assert read(ids) == expected


@pytest.mark.parametrize("dtype", [np.float16, np.float64, bool])
def test_scores(dtype):
    scores = ONE_HOT.astype(dtype)
    assert read(scores) == read(scores.tolist()) == read(list(scores)) == ROWS
    assert read(scores[0]) == read(scores[0].tolist()) == read(list(scores[0])) == ROWS[0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ids_stored_as_floats_are_not_taken_for_scores(dtype):
    with pytest.raises(ValueError, match="cast them to integers"):
        read(np.array([[101, 2417, 102], [101, 102, 0]], dtype))
    assert read(np.array([[101, 2417.5, 102], [101, 102, 0]], dtype)) == [1, 1]
    assert read(np.array([[0, 2, 1], [1, 0, -np.inf]], dtype)) == [1, 0]


def test_three_axes_of_integers_are_one_hot():
    assert read(ONE_HOT.astype(np.uint8)) == read(ONE_HOT.astype(int).tolist()) == ROWS
    with pytest.raises(ValueError, match="Reshape ids"):
        read(np.array([ROWS]))


def test_padded_batches():
    mask = [[0, 1, 1], [1, 1, 0]]
    for ids in (ROWS, np.array(ROWS), ONE_HOT, SimpleNamespace(indices=np.array(ROWS), depth=4)):
        assert read({"input_ids": ids}) == ROWS
        for form in (mask, np.array(mask), np.array(mask, bool), np.array(mask, float)):
            assert read({"input_ids": ids, "attention_mask": form}) == [[2, 3], [3, 0]]
    assert read({"input_ids": [-100, 1, 2], "attention_mask": [1, 1, 0]}) == [1]
    assert read({"input_ids": [[1], [2, 3]], "attention_mask": [[1], [0, 1]]}) == [[1], [3]]
    with pytest.raises(ValueError, match="same shape"):
        read({"input_ids": ROWS, "attention_mask": np.ones((3, 2))})


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    ids, scores = torch.tensor(ROWS), torch.tensor(ONE_HOT)
    assert read(ids) == read(list(ids)) == read(ids.to(torch.int16)) == ROWS
    assert read(ids[0]) == read(list(ids[0])) == ROWS[0]
    for form in (scores.bool(), scores.long(), scores.bfloat16().requires_grad_()):
        assert read(form) == read(list(form)) == ROWS
    mask = torch.tensor([[0, 1, 1], [1, 1, 0]], dtype=torch.bfloat16)
    assert read({"input_ids": ids, "attention_mask": mask}) == [[2, 3], [3, 0]]


def test_data_frame_columns():
    pd, pa = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    ragged = [[1], [], [2, 3]]
    assert read(pd.Series(ragged)) == read(pa.array(ragged)) == ragged
    assert read(pd.Series([1, 2])) == read(pa.array([1, 2])) == [1, 2]


@pytest.mark.gpu
def test_cupy_arrays():
    cupy = pytest.importorskip("cupy")
    if not cupy.is_available():
        pytest.skip("needs a CUDA device")
    ids = cupy.array(ROWS)
    assert read(ids) == read(list(ids)) == read(cupy.array(ONE_HOT)) == ROWS
    assert read({"input_ids": ids, "attention_mask": ids != 3}) == [[1, 2], [0, 1]]


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ("hello", "Expected token ids"),
        (None, "Expected token ids"),
        (["a"], "row 0 has 'a'"),
        ([[1], [2, None]], "row 1 has None"),
        ([[1], None], "in row 1, but got None"),
        ([[1], 2], "in row 1, but got 2"),
        ([1.0, 2.0], "Ids are integers"),
        (np.array([1.0, 2.0]), "ids must be integers"),
        (np.array(["a"]), "integer ids"),
        ({"labels": [1]}, "needs 'input_ids'"),
    ],
)
def test_other_things_are_refused(ids, message):
    with pytest.raises(TypeError, match=message):
        read(ids)


@pytest.mark.parametrize("ids", [[2**64 - 100], np.array([2**64 - 100], np.uint64)])
def test_a_huge_id_does_not_wrap_around(ids):
    with pytest.raises(ValueError, match=str(2**64 - 100)):
        read(ids)


def test_a_lone_id_too_large_for_numpy_is_named():
    with pytest.raises(ValueError, match=str(2**70)):
        read(2**70)
