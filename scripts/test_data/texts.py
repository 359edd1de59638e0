"""Corpora, as xz-compressed JSON Lines. Documents are shuffled, so any prefix is a fair sample."""

import gzip
import html
import json
import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import polib

from test_data import Files, compressed
from test_data.packages import Packages

HANDBOOK = "usr/share/doc/debian-handbook/html"
KERNEL = "usr/share/doc/linux-doc-6.1/html"

# A source is a Debian package, and a glob for its files that hold text.
ENGLISH = [
    ("anarchism", "usr/share/doc/anarchism/html/*.html"),
    ("python3.11-doc", "usr/share/doc/python3.11/html/**/*.html"),
    ("linux-doc-6.1", f"{KERNEL}/**/*.html"),
    ("debian-handbook", f"{HANDBOOK}/en-US/*.html"),
]
CHINESE = [
    ("libreoffice-help-zh-cn", "**/*.html"),
    ("libreoffice-help-zh-tw", "**/*.html"),
    ("libreoffice-l10n-zh-cn", "**/*.mo"),
    ("manpages-zh", "usr/share/man/zh_CN/*/*.gz"),
    ("fortunes-zh", "usr/share/games/fortunes/chinese"),
    ("debian-reference-zh-cn", "**/*.html"),
    ("kicad-doc-zh", "**/*.html"),
    ("linux-doc-6.1", f"{KERNEL}/translations/zh_*/**/*.html"),
    ("debian-handbook", f"{HANDBOOK}/zh-*/*.html"),
]
# Translations are incomplete, so a paragraph counts only if it has letters of its language.
LETTERS = {
    "ru": "[а-я]{3}",
    "el": "[α-ω]{3}",
    "ar": "[\u0621-\u064a]{3}",
    "ja": "[ぁ-ヿ]",
    "ko": "[가-힣]",
    "hi": "[\u0900-\u097f]",
    "th": "[\u0e01-\u0e5b]",
    "de": "[äöüß]",
    "fr": "[éèàç]",
    "vi": "[ăđơư\u1ea0-\u1ef9]",
}
WITHOUT_OFFICE_HELP = {"ar", "th"}
BYTES_PER_LANGUAGE = 1_100_000
SHORT_TEXTS = 200_000


def from_debian(packages: Packages) -> Files:
    english = _documents(_paragraphs(packages, ENGLISH, r"^[^\u2e80-\ud7ff]{40,}$"), 2000)
    yield _corpus("en", english)
    yield _corpus("short", _short_texts(english))
    yield _corpus("zh", _documents(_paragraphs(packages, CHINESE, "[一-鿿]{4}"), 1000))
    yield _corpus("multi", [text for each in LETTERS for text in _language(packages, each)])


def from_nltk(packages: Packages) -> Files:
    """Books, speeches, reviews and dictionaries, which have many distinct words."""
    corpora = packages.conda_forge("nltk_data=2022.05.27") / "lib/nltk_data/corpora"
    names = "gutenberg", "state_union", "movie_reviews"
    paths = [path for name in names for path in sorted((corpora / name).rglob("*.txt"))]
    texts = [path.read_text(encoding="latin-1") for path in paths]
    wordnet = _dictionary(packages, "wn")
    texts += [_dictionary(packages, "foldoc"), wordnet[: len(wordnet) // 2]]
    yield _corpus("wide", [each for text in texts for each in _documents(text.split("\n"), 5500)])
    yield from _polarity(corpora / "sentence_polarity")


def _corpus(name: str, documents: list[str]) -> tuple[str, bytes]:
    shuffled = random.Random(0).sample(documents, len(documents))
    lines = (json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in shuffled)
    return f"corpus/{name}.jsonl.xz", compressed("".join(lines).encode())


def _documents(paragraphs: Iterable[str], mean_bytes: int) -> list[str]:
    """Joins neighbouring paragraphs into documents of varied length."""
    rng, documents, room = random.Random(0), list[list[str]](), 0.0
    for paragraph in paragraphs:
        if room <= 0:
            documents.append([])
            room = rng.expovariate(1 / mean_bytes)
        documents[-1].append(paragraph)
        room -= len(paragraph.encode()) + 1
    return [text for text in map("\n".join, documents) if text.strip()]


def _paragraphs(packages: Packages, sources: list[tuple[str, str]], wanted: str) -> list[str]:
    """The distinct paragraphs in which the pattern `wanted` is found."""
    paths = (path for name, glob in sources for path in sorted(packages.debian(name).glob(glob)))
    # A link may lead out of its package.
    found = (text for path in paths if not path.is_symlink() for text in _read_paragraphs(path))
    distinct = dict.fromkeys(" ".join(text.split()) for text in found)
    return list(filter(re.compile(wanted).search, distinct))


def _read_paragraphs(path: Path) -> Iterator[str]:
    if path.suffix == ".mo":
        yield from (entry.msgstr for entry in polib.mofile(str(path)))
    elif path.suffix == ".html":
        page = path.read_text(encoding="utf-8", errors="replace")
        for _, inner in re.findall(r'<(p|div(?= class="para"))\b[^>]*>(.*?)</\1>', page, re.DOTALL):
            yield html.unescape(re.sub("<[^>]*>", "", inner))
    elif path.suffix == ".gz":  # A manual page: requests part its paragraphs.
        page = gzip.decompress(path.read_bytes()).decode(errors="replace")
        for paragraph in re.split(r"(?m)^[.'].*$", page):
            yield re.sub(r"\\f\w|\\[(*].{2}|\\&?", "", paragraph)
    else:  # Fortunes, with terminal colours.
        yield from re.sub(r"\x1b\[[\d;]*m", "", path.read_text(encoding="utf-8")).split("\n%\n")


def _language(packages: Packages, language: str) -> list[str]:
    sources = [
        ("debian-handbook", f"{HANDBOOK}/{language}-*/*.html"),
        (f"libreoffice-l10n-{language}", "**/*.mo"),
        ("vlc-l10n", f"usr/share/locale/{language}/**/*.mo"),
    ]
    if language not in WITHOUT_OFFICE_HELP:
        sources.insert(1, (f"libreoffice-help-{language}", "**/*.html"))
    documents, size = [], 0
    for document in _documents(_paragraphs(packages, sources, LETTERS[language]), 900):
        if (size := size + len(document.encode())) > BYTES_PER_LANGUAGE:
            break
        documents.append(document)
    return documents


def _short_texts(documents: list[str]) -> list[str]:
    """Distinct clauses and starts of clauses, of 15 to 100 bytes."""
    clauses = (each for text in documents for each in re.split(r"(?<=[.,;:?!]) |\n", text))
    starts = (each if len(each) <= 100 else each[:100].rpartition(" ")[0] for each in clauses)
    distinct = dict.fromkeys(each for each in starts if 15 <= len(each.encode()) <= 100)
    return random.Random(0).sample(list(distinct), SHORT_TEXTS)


def _dictionary(packages: Packages, name: str) -> str:
    """A dictd file, with each entry's indented lines joined."""
    path = packages.debian(f"dict-{name}") / f"usr/share/dictd/{name}.dict.dz"
    text = gzip.decompress(path.read_bytes()).decode()
    return re.sub(r"\s*\n\s*", "\n", re.sub(r"(?<=\S)\n +(?=\S)", " ", text))


def _polarity(folder: Path) -> Files:
    """Pang and Lee's film-review sentences: a balanced sample, in which 1 is positive."""
    rng, splits = random.Random(0), {"train": list[str](), "dev": list[str]()}
    for label, suffix in enumerate(("neg", "pos")):
        lines = (folder / f"rt-polarity.{suffix}").read_text(encoding="utf-8").strip().split("\n")
        rows = [f"{' '.join(line.split())}\t{label}\n" for line in rng.sample(lines, 2500)]
        splits["train"] += rows[:2000]
        splits["dev"] += rows[2000:]
    for name, rows in splits.items():
        rng.shuffle(rows)
        yield f"tasks/polarity-{name}.tsv", "".join(["sentence\tlabel\n", *rows]).encode()
