import gc
import os

import pytest
from support import HUB_MODELS, hub_name

import tokenloom

os.environ["TOKENLOOM_COMPILED"] = "0"  # Tests and their child processes keep off the user's cache.

# The files and folders of `-m quick`, beside the tests that carry the mark themselves.
QUICK = (
    "tests/cli/test_encode.py",
    "tests/corpus/test_shard.py",
    "tests/decoding/test_id_rows.py",
    "tests/decoding/test_stream.py",
    "tests/encoder/",
    "tests/formats/test_tokenizer_json.py",
    "tests/masking/test_recipe.py",
    "tests/parity/test_bpe_shortcuts.py",
    "tests/parity/test_random_pipelines.py",
    "tests/regex_compiler/test_syntax.py",
    "tests/test_public_surface.py",
    "tests/test_stored_files.py",
    "tests/unicode/test_sets.py",
)


@pytest.hookimpl(tryfirst=True)  # Before -m selects.
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(QUICK):
            item.add_marker("quick")


def pytest_collection_finish():
    """Spares the garbage collector from walking the imported libraries again and again."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Where everything is meant to be installed, only a GPU test may skip."""
    report = yield
    if not item.get_closest_marker("gpu"):
        _fail_if_skipped(report)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    _fail_if_skipped(report)
    return report


def _fail_if_skipped(report):
    if report.skipped and os.environ.get("TOKENLOOM_TEST_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped although TOKENLOOM_TEST_NO_SKIPS is set: {report.longrepr}"


@pytest.fixture(scope="session")
def bert():
    return tokenloom.load(hub_name(HUB_MODELS["bert"]))


@pytest.fixture(scope="session")
def gpt2():
    return tokenloom.load(hub_name(HUB_MODELS["gpt2"]))
