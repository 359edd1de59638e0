import numpy as np
import pyarrow as pa
import pytest
from support import reference
from support.compare import engine_variants

import tokenloom


def test_counts_are_the_references(model):
    enc, count, texts = model
    expected = count(texts)
    assert [enc.count(text) for text in texts] == expected
    assert enc.count(texts).tolist() == enc.count(pa.array(texts)).tolist() == expected


def test_types(bert):
    for text in ("red fox", np.str_("red fox"), "red fox" + " " * 5000):
        assert (bert.count(text), type(bert.count(text))) == (2, int)
    for texts, expected in [([], []), (["", "a"], [0, 1]), (iter(["a b"]), [2])]:
        counts = bert.count(texts)
        assert (counts.tolist(), counts.dtype) == (expected, np.int64)


def test_the_template_is_counted_on_request(bert):
    assert bert.count("red fox", add_special_tokens=True) == 4
    assert bert.count([["a"], ["a", "b c"]]).tolist() == [1, 3]
    assert bert.count([["a"], ["a", "b c"]], add_special_tokens=True).tolist() == [3, 6]


def test_special_tokens_can_stay_text(bert):
    assert [bert.count("[SEP]", split_special_tokens=each) for each in (False, True)] == [1, 3]


def test_a_replaced_annotate_stage_and_a_split_function(bert):
    titles = bert.replace(annotate=lambda rows: [row["title"] for row in rows])
    assert titles.count([{"title": "red fox"}]).tolist() == [2]
    assert bert.replace(annotate=lambda text: f"query: {text}").count("fox") == 3
    assert tokenloom.from_words(["a"], list).count("a b") == 3


def test_jobs_that_end_inside_rows(gpt2):
    texts = ["", "It rained. " * 30_000, *["the ferry"] * 9000, "", "中文 " * 20_000, ""]
    expected = gpt2.tokenize(texts).lengths.tolist()
    assert expected[1] == len(reference("gpt2").encode(texts[1]))
    for name, enc in list(engine_variants(gpt2))[:4]:
        assert enc.count(texts).tolist() == expected, name


def test_faults_name_the_first_bad_row(bert):
    with pytest.raises(TypeError, match="row 1: expected a string, not None"):
        bert.count(["a", None])
    with pytest.raises(ValueError, match=r"row 0: .*surrogate"):
        bert.count("a\ud800")
    with pytest.raises(ValueError, match=r"row 20000: .*surrogate"):
        bert.count(["red fox"] * 20_000 + ["\ud800"] * 20_000)
    with pytest.raises(TypeError, match="no option 'max_length'"):
        bert.count("a", max_length=3)
