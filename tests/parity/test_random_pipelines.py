"""Tokenizers put together at random from every component. scripts/fuzz_pipelines.py runs more."""

import pytest
from support.random_pipelines import check_random_pipeline

SEEDS_PER_TEST, TEXTS = 20, 120


@pytest.mark.parametrize("first", range(0, 120, SEEDS_PER_TEST))
def test_no_difference_from_the_reference(first):
    seeds = range(first, first + SEEDS_PER_TEST)
    compared = sum(check_random_pipeline(seed, TEXTS) for seed in seeds)
    assert compared > 0.8 * SEEDS_PER_TEST * TEXTS  # The reference panics on the rest.
