"""MkDocs hooks and a Griffe extension that fit the repository's Markdown to the site.

The pages are written to be read in the repository, and the docstrings in `help()`. mkdocs.yml
names this file.
"""

import re
from pathlib import Path

import griffe
from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[1]
ROOT_PAGES = ("CHANGELOG.md", "CONTRIBUTING.md")
EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)  # As in doctest, up to a blank line.
# Users are handed these but never make one, so the reference leaves out their constructors.
NOT_CONSTRUCTED = {"Batch", "TextEncoder", "Texts", "Vocabulary"}


def on_files(files, config):
    """Adds the pages that lie outside docs/."""
    for name in ROOT_PAGES:
        text = (ROOT / name).read_text(encoding="utf-8")
        files.append(File.generated(config, name, content=text.replace("](docs/", "](")))
    return files


def on_page_markdown(markdown, **_):
    for name in ROOT_PAGES:
        markdown = markdown.replace(f"](../{name}", f"]({name}")
    return re.sub(r"^\|.*", _unescape_bars, markdown, flags=re.MULTILINE)


def _unescape_bars(table_row):
    """GitHub needs a bar in a table's code escaped, but Python-Markdown would show the escape."""
    return re.sub(r"`[^`]*`", lambda code: code[0].replace(r"\|", "|"), table_row[0])


class Docstrings(griffe.Extension):
    def on_instance(self, *, obj, **_):
        """Makes code blocks of `>>>` examples, which Markdown would take for quotations."""
        if obj.docstring:
            obj.docstring.value = EXAMPLE.sub(r"\n```pycon\n\g<0>\n```", obj.docstring.value)

    def on_class_members(self, *, cls, **_):
        if cls.name in NOT_CONSTRUCTED:
            cls.members.pop("__init__", None)
