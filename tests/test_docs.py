"""Runs the Python examples of the README and the docs, and follows the docs' links.

The blocks of one page share a namespace and run in order, in an empty folder.
"""

import re
import sys
import types

import pytest
from support import HUB_MODELS, ROOT, hub_name

import tokenloom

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


def test_the_reference_covers_every_public_module():
    """`mkdocs build` would not notice a module or a name that the pages leave out."""
    reference = "".join(map(prose_of, (ROOT / "docs" / "reference").glob("*.md")))
    source = ROOT / "src"
    for file in (source / "tokenloom").rglob("*.py"):
        name = ".".join(file.relative_to(source).with_suffix("").parts).removesuffix(".__init__")
        if "._" not in name and "__all__" in file.read_text(encoding="utf-8"):
            assert f"::: {name}\n" in reference
    listed = re.search(r"members: \[(.*?)\]", reference, re.DOTALL)[1]
    assert sorted(re.findall(r"\w+", listed)) == sorted(tokenloom.__all__)
