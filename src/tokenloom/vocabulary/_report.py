"""The result of `compare`, as a table, as JSON and as a page of HTML."""

import json
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from tokenloom._files import replacing, user_path
from tokenloom._pickling import stable
from tokenloom._views.drawing import COLOURS, Cell, with_accents_attached
from tokenloom._views.escapes import printable
from tokenloom._views.html import STYLE, isolated, row_html
from tokenloom.vocabulary._measures import DrawnText, Measures

FORMAT_VERSION = 1

# The attribute, heading and format of each figure.
_FIGURES = [
    ("tokens", "tokens", ","),
    ("bytes_per_token", "bytes/token", ".2f"),
    ("tokens_per_word", "tokens/word", ".2f"),
    ("unknown_rate", "unknown", ".2%"),
    ("fallback_rate", "fallback", ".2%"),
    ("unused_tokens", "unused", ","),
    ("vocab_size", "of", ","),
]
_CHARTS = {
    "tokens_per_word": "Tokens per word: fewer is better",
    "bytes_per_token": "Bytes per token: more is better",
}
_LISTED_IN_TEXT = 5
_STYLE = """
:root { color-scheme: light dark }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 64em; margin: 2em auto; padding: 0 1em;
       overflow-wrap: anywhere }
table { border-collapse: collapse; margin: 1em 0 }
th, td { padding: .15em .7em; text-align: right; border-bottom: 1px solid #8886;
         white-space: nowrap }
th:first-child, td:first-child { text-align: left; white-space: normal; min-width: 8em }
.figures { overflow-x: auto }
.chart { width: 100% } .chart td { border: 0; text-align: left } .chart td:last-child { width: 60% }
.chart th { padding-top: .6em }
.bar { display: inline-block; height: .9em; margin-right: .5em }
.bar0 { background: #3b9cf2 } .bar1 { background: #e0a500 } .bar2 { background: #3fb950 }
.bar3 { background: #f25c8a } .bar4 { background: #9a6ff0 }
.sample { font-size: 1.15em } .remark { white-space: nowrap }
h3 { margin: 1.2em 0 .2em } .note { opacity: .75; margin: .2em 0 }
"""


@stable
@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` returns. It prints as a table.

    `rows` has the `Measures` of each encoder, group by group.

    >>> from tokenloom.vocabulary import compare
    >>> report = compare({"bert": enc}, ["red fox"])
    >>> report.to_dict()["rows"][0]["tokens"]
    2
    >>> report.save("report.json")
    """

    rows: tuple[Measures, ...]

    def to_dict(self) -> dict[str, Any]:
        """What a JSON file holds. A ratio with nothing to divide by is None."""
        return {"version": FORMAT_VERSION, "rows": list(map(_plain, self.rows))}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `path`: a `.json` file, or an `.html` page without other files or scripts."""
        target = report_path(path)
        is_json = target.suffix.lower() == ".json"
        text = json.dumps(self.to_dict(), indent=1) + "\n" if is_json else _page(self._groups())
        with replacing(target) as temporary:
            temporary.write_bytes(text.encode())

    def __repr__(self) -> str:
        return "\n\n".join(_text(name, rows) for name, rows in self._groups().items())

    def _groups(self) -> dict[str, list[Measures]]:
        return {name: list(rows) for name, rows in groupby(self.rows, lambda row: row.group)}


def report_path(path: str | os.PathLike[str]) -> Path:
    target = user_path(path)
    if target.suffix.lower() not in (".json", ".html", ".htm"):
        raise ValueError(f"cannot tell how to save {path}: end its name with .json or .html")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: create the folder {target.parent} first")
    return target


def _plain(row: Measures) -> dict[str, Any]:
    figures = {name: getattr(row, name) for name, _, _ in _FIGURES}
    return {
        **vars(row),
        **{name: None if math.isnan(value) else value for name, value in figures.items()},
        "worst_words": [{**w._asdict(), "tokens": list(w.tokens)} for w in row.worst_words],
        "unknown_characters": dict(row.unknown_characters),
        "sample": [part._asdict() for part in row.sample],
    }


def _figures(row: Measures) -> list[str]:
    values = ((getattr(row, name), style) for name, _, style in _FIGURES)
    return ["-" if math.isnan(value) else format(value, style) for value, style in values]


def _size(row: Measures) -> str:
    return f"{row.bytes:,} bytes, {row.words:,} words"


def _lists(row: Measures, most: int | None = None) -> dict[str, list[tuple[str, str]]]:
    """Under each heading, bits of the user's text with a remark on each."""
    words = [(w.word, f"{len(w.tokens)} tokens × {w.occurrences:,}") for w in row.worst_words]
    chars = [(char, f"U+{ord(char):04X} × {count:,}") for char, count in row.unknown_characters]
    found = {"Worst-split words": words[:most], "Unknown characters": chars[:most]}
    return {heading: items for heading, items in found.items() if items}


def _text(name: str, rows: Sequence[Measures]) -> str:
    from rich.cells import cell_len

    table = [["", *(heading for _, heading, _ in _FIGURES)]]
    table += [[printable(row.encoder), *_figures(row)] for row in rows]
    first, *widths = (max(map(cell_len, column)) for column in zip(*table, strict=True))
    lines = [f"{printable(name)}: {_size(rows[0])}"]
    for label, *cells in table:
        padded = label + " " * (first - cell_len(label))
        lines.append("  ".join(["", padded, *map(str.rjust, cells, widths)]))
    for row in rows:
        for heading, items in _lists(row, _LISTED_IN_TEXT).items():
            listed = ", ".join(f"{printable(text[:40])} ({remark})" for text, remark in items)
            lines.append(f"  {heading} of {printable(row.encoder)}: {listed}")
    return "\n".join(lines)


def _tag(name: str, *content: str, kind: str = "") -> str:
    attribute = f' class="{kind}"' if kind else ""
    return f"<{name}{attribute}>{''.join(content)}</{name}>\n"


def _row(cells: Iterable[str], tag: str = "td") -> str:
    return _tag("tr", *(_tag(tag, cell) for cell in cells))


def _page(groups: dict[str, list[Measures]]) -> str:
    return "".join(
        [
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n',
            '<meta name="viewport" content="width=device-width">\n',
            '<meta http-equiv="Content-Security-Policy" '
            "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n",
            _tag("title", "Tokenizers compared"),
            _tag("style", STYLE, _STYLE),
            _tag("h1", "Tokenizers compared"),
            _tag(
                "p",
                "A word is a run of letters, marks and digits, or one Han or kana character. "
                "Fallback tokens hold a single byte or part of a character. In a drawn sentence, "
                "each colour is a token, a number marks several, and red is unknown.",
                kind="note",
            ),
            *(_tag("h2", title) + _chart(groups, name) for name, title in _CHARTS.items()),
            *(_section(name, rows) for name, rows in groups.items()),
            "</html>\n",
        ]
    )


def _chart(groups: dict[str, list[Measures]], figure: str) -> str:
    values = [getattr(row, figure) for rows in groups.values() for row in rows]
    largest = max((value for value in values if value > 0), default=1)
    lines = []
    for name, rows in groups.items():
        lines.append(_row([isolated(name), ""], "th"))
        for number, row in enumerate(rows):
            value, bar = getattr(row, figure), "-"
            if not math.isnan(value):
                style = (
                    f'class="bar bar{number % COLOURS}" style="width:{0.8 * value / largest:.1%}"'
                )
                bar = f"<span {style}></span>{value:.2f}"
            lines.append(_row([isolated(row.encoder), bar]))
    return _tag("table", *lines, kind="chart")


def _section(name: str, rows: Sequence[Measures]) -> str:
    heading = _row(["", *(heading for _, heading, _ in _FIGURES)], "th")
    parts = [_tag("h2", isolated(name)), _tag("p", _size(rows[0]), kind="note")]
    table = _tag("table", heading, *(_row([isolated(r.encoder), *_figures(r)]) for r in rows))
    parts.append(_tag("div", table, kind="figures"))
    for row in rows:
        tokens = sum(part.tokens for part in row.sample)
        parts.append(_tag("h3", f"{isolated(row.encoder)}: {tokens:,} tokens"))
        parts.append(_tag("div", _drawn(row.sample), kind="sample"))
        for title, items in _lists(row).items():
            listed = ", ".join(
                f'<b>{isolated(text)}</b>&nbsp;<span class="remark">({remark})</span>'
                for text, remark in items
            )
            parts.append(_tag("p", f"{title}: {listed}", kind="note"))
    return "".join(parts)


def _drawn(sample: Sequence[DrawnText]) -> str:
    cells = (
        Cell(text, "unknown" if is_unknown else "token" if tokens else "dropped", tokens)
        for text, tokens, is_unknown in sample
    )
    return row_html(with_accents_attached(cells))
