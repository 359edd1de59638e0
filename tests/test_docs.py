"""Runs the Python examples of the README and the docs, and follows the docs' links.

The blocks of one page share a namespace and run in order, in an empty folder.
"""

import re
import sys
import types

import pytest
from support import HUB_MODELS, ROOT, hub_name

BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*(ROOT / name for name in ("README.md", "CHANGELOG.md", "CONTRIBUTING.md")), *MANUAL]


def blocks_of(page):
    """Each is preceded by blank lines, so that a traceback gives its line in the page."""
    text = page.read_text(encoding="utf-8")
    return ["\n" * text.count("\n", 0, found.start(1)) + found[1] for found in BLOCK.finditer(text)]


@pytest.mark.parametrize("page", [p for p in PAGES if blocks_of(p)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    hub_name(HUB_MODELS["bert"])  # The examples load models by name.
    monkeypatch.chdir(tmp_path)
    module = types.ModuleType("example")  # Registered, so that what it defines can be pickled.
    monkeypatch.setitem(sys.modules, module.__name__, module)
    for block in blocks_of(page):
        try:
            exec(compile(block, str(page), "exec"), vars(module))
        except ModuleNotFoundError as error:
            pytest.skip(f"needs {error.name}")


def prose_of(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", prose_of(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)
