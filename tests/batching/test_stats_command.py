"""tokenloom stats."""

import numpy as np
import pytest
from support import HUB_MODELS, hub_name
from typer.testing import CliRunner

from tokenloom._cli import app, census


@pytest.fixture(scope="module")
def model(bert, tmp_path_factory):
    path = tmp_path_factory.mktemp("stats") / "bert.loom"
    bert.save(path)
    return path


def stats(*arguments, given=None):
    """The lines, with single spaces and no bars."""
    result = CliRunner().invoke(app, ["stats", *map(str, arguments)], given, catch_exceptions=False)
    return [" ".join(line.replace("█", "").split()) for line in result.stdout.splitlines()]


def test_every_figure_of_a_small_input(model):
    options = ["--max-length=8", "--round-to=1", "--round-to=5", "--max-tokens=10"]
    assert stats(model, *options, given="a\na 🦊\na b c d e f g h\nb\n") == [
        "4 rows, 20 tokens with the template",
        "length: mean 5.0, median 3, 90% within 10, 99% within 10, longest 10",
        "unknown: 1 of 12 tokens (8.333%)",
        "longer than 8: 1 rows (25.0%); cutting them loses 10.0% of all tokens",
        "",
        "length rows share",
        "3 2 50.0%",
        "4 1 25.0%",
        *(f"{length} 0 0.0%" for length in range(5, 10)),
        "10 1 25.0%",
        "",
        "padding unrounded round_to 5",
        "fixed width 8 43.8% 55.0%",
        "random batches of 32 43.8% 55.0%",
        "10 buckets, batches of 32 0.0% 28.0%",
        "budget of 10 tokens 5.3% 28.0%",
        "packed rows of 8 25.0% 40.0%",
    ]


def test_pairs_count_the_template_of_a_pair(model, tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_bytes("Text;Other\r\na;b c\r\na;\r\n".encode("utf-8-sig"))
    assert stats(model, path, "--pair-column=other")[0] == "2 rows, 10 tokens with the template"
    with pytest.raises(ValueError, match="Pick one with pair_column="):
        stats(model, path, "--pair-column=second")


def test_an_end_token_is_not_unknown():
    lines = stats(hub_name(HUB_MODELS["gpt2"]), given="a<|endoftext|>\n")
    assert "unknown: none; this model has no unknown token" in lines


def test_a_large_corpus_is_counted_whole_and_sampled_fairly(monkeypatch):
    monkeypatch.setattr(census, "SAMPLE_ROWS", 500)
    counted = census.Census()
    for length in range(10):
        counted.add(np.full(1000, length))
    assert counted.rows_by_length == dict.fromkeys(range(10), 1000)
    assert np.bincount(counted.sample).tolist() == pytest.approx([50] * 10, abs=20)


@pytest.mark.parametrize(
    ("option", "given", "message"),
    [
        ("--batch-size=2", "", "no rows"),
        ("--max-length=2", "a\n", "more than the template's 2 tokens"),
        ("--max-tokens=8", "a\n", "needs 64 tokens after rounding"),
    ],
)
def test_bad_input_is_named(model, option, given, message):
    with pytest.raises(ValueError, match=message):
        stats(model, option, given=given)
