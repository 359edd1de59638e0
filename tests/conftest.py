import os

import pytest

os.environ["TOKENLOOM_COMPILED"] = "0"  # Tests and their child processes keep off the user's cache.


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
