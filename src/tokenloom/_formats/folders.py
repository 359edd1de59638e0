"""Chooses the files to read among those of a folder or a hub repository."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from tokenloom._errors import PLACE, FormatError, Option
from tokenloom._formats.lines import read_whole

# In order of preference. The first file of each group is the one that a reader takes.
_VOCABULARIES = (
    ("tokenizer.json",),
    ("vocab.json", "merges.txt"),
    ("tokenizer.model",),
    ("spiece.model",),
    ("sentencepiece.bpe.model",),
    ("spm.model",),
    ("vocab.txt",),
)
_OTHER_VOCABULARY = r"[^/]+\.(model(\.v\d+\w*)?|tiktoken)"
# Used only if there is nothing else. The last two need one of these marks in the configuration.
_LAST_RESORTS = ("tekken.json", "vocab.json", "tokenizer_config.json")
_CHARACTER_MARKS = {
    "vocab.json": rb'"Wav2Vec2CTCTokenizer"|(?s:\A(?!.*"tokenizer_class"\s*:\s*").*"wav2vec2")',
    "tokenizer_config.json": rb'"ByT5Tokenizer"',
}
_CONFIGURATION = (
    "config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "sentence_bert_config.json",
    "chat_template.jinja",
    "chat_template.json",
)
_NAMED_TEMPLATE = r"additional_chat_templates/[^/]+\.jinja"


class Files(NamedTuple):
    """A tokenizer's files."""

    main: Path
    configuration: dict[str, Path]  # By name.

    @property
    def has_characters(self) -> bool:
        """Whether the configuration shows ByT5's bytes, or the characters of wav2vec2."""
        mark = _CHARACTER_MARKS.get(self.main.name)
        if not mark or merges_path(self.main).is_file():
            return False
        return bool(re.search(mark, b"".join(map(read_whole, self.configuration.values()))))

    def all(self) -> list[Path]:
        """Every file that a reader may open. The cache of compiled tokenizers is keyed on these."""
        merges = merges_path(self.main)
        return [self.main, *([merges] if merges.is_file() else []), *self.configuration.values()]


def files_in(folder: Path, where: str, among: Collection[str] = ()) -> Files:
    """The tokenizer among these names, or else among all the files of the folder."""
    if not among:
        paths = [*folder.iterdir(), *folder.glob("additional_chat_templates/*")]
        among = {path.relative_to(folder).as_posix() for path in paths if path.is_file()}
    names = needed_files(among, where)
    files = Files(folder / names[0], {name: folder / name for name in _configuration(names)})
    if names[0] in _CHARACTER_MARKS and "merges.txt" not in names and not files.has_characters:
        raise _no_tokenizer(where)
    return files


def _configuration(present: Collection[str]) -> list[str]:
    templates = sorted(name for name in present if re.fullmatch(_NAMED_TEMPLATE, name))
    return [*(name for name in _CONFIGURATION if name in present), *templates]


def merges_path(vocab: Path) -> Path:
    """`tokenizers` saves a named pair as NAME-vocab.json and NAME-merges.txt."""
    named = vocab.with_name(vocab.name.removesuffix("vocab.json") + "merges.txt")
    return named if named.is_file() else vocab.with_name("merges.txt")


def needed_files(present: Collection[str], where: str) -> list[str]:
    """The vocabulary's files, the main one first, and then the configuration files."""
    configuration = _configuration(present)
    for group in _VOCABULARIES:
        if all(name in present for name in group):
            return [*group, *configuration]
    others = sorted(name for name in present if re.fullmatch(_OTHER_VOCABULARY, name))
    if len(others) > 1:
        raise FormatError(
            PLACE, f" holds several tokenizers: {', '.join(others)}. Name one file.", file=where
        )
    if not others and (models := sorted(n for n in present if n.lower().endswith(".gguf"))):
        example = Option("filename", models[0])
        raise FormatError(PLACE, " holds GGUF files. Name one, as in ", example, ".", file=where)
    others = others or [name for name in _LAST_RESORTS if name in present][:1]
    if not others:
        raise _no_tokenizer(where)
    return [*others, *configuration]


def _no_tokenizer(where: str) -> FormatError:
    return FormatError(
        PLACE,
        " holds no tokenizer: no tokenizer.json, vocab.txt, vocab.json with "
        "merges.txt, tekken.json, SentencePiece .model or .tiktoken file",
        file=where,
    )
