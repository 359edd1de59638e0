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
OPTION = re.compile(r"^(\*{0,2}\w+(?:, \w+)*): ", re.MULTILINE)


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
    """Makes code blocks of `>>>` examples, and a list of `option: meaning` lines."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            paragraphs = obj.docstring.value.split("\n\n")
            obj.docstring.value = "\n\n".join(map(_as_markdown, paragraphs))


def _as_markdown(paragraph):
    if OPTION.match(paragraph):
        paragraph = OPTION.sub(r"- `\1`: ", paragraph)
    return EXAMPLE.sub(r"\n```pycon\n\g<0>\n```", paragraph)
