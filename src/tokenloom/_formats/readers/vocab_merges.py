"""Reads GPT-2's pair of files: vocab.json, and the merges.txt beside it."""

from dataclasses import replace
from pathlib import Path

from tokenloom._errors import PLACE, FormatError, InputError, Option
from tokenloom._formats.folders import merges_path
from tokenloom._formats.json_fields import Fields
from tokenloom._formats.lines import read_lines
from tokenloom._formats.merges import find_merges, split_merges
from tokenloom._formats.readers.encodings import QWEN2_PATTERN
from tokenloom._formats.readers.tokenizer_json.entries import Entries
from tokenloom._formats.readers.tokenizer_json.models import read_pieces
from tokenloom._formats.settings.conventions import Conventions, add_special_tokens
from tokenloom._formats.settings.families import GPT2, Family, model_types_for
from tokenloom._formats.settings.keywords import refuse_inapplicable
from tokenloom._formats.settings.precedence import with_settings
from tokenloom._formats.settings.templates import add_template
from tokenloom._spec import decoders, normalizers, pre_tokenizers
from tokenloom._spec.byte_level import ALPHABET
from tokenloom._spec.models import BPE
from tokenloom._spec.patterns import Regex
from tokenloom._spec.pieces import END, Pieces, Ranges
from tokenloom._spec.spec import Spec

_CLIP_PATTERN = (
    r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
)


def read_vocab_merges(path: Path, vocab: Entries, conventions: Conventions) -> Spec:
    refuse_inapplicable(conventions.keywords, str(path), "model_type")
    family = conventions.family_for(str(path), GPT2)
    pieces, parts = read_pieces(vocab, Fields({}, str(path))), _read_merges(merges_path(path))
    if conventions.family is None:
        _require_gpt2_spelling(path, pieces, parts)
    model = BPE(pieces=pieces, merges=find_merges(pieces, parts, str(path)))
    conventions = replace(conventions, chosen_family=family)
    spec = add_special_tokens(_pipeline(model, conventions, family), conventions)
    return with_settings(add_template(spec, conventions, family), conventions)


def _read_merges(path: Path) -> Ranges:
    if not path.is_file():
        raise FormatError(
            PLACE, " is missing: a vocab.json needs its merges.txt beside it", file=path
        )
    problem = "expected two tokens with one space between them"
    return split_merges(
        read_lines(path),
        lambda i: FormatError(f"{problem}", file=path, line=i + 1),
        skip_empty=True,
    )


def _require_gpt2_spelling(path: Path, pieces: Pieces, parts: Ranges) -> None:
    """Other pipelines share these two files, and would run as GPT-2's without an error."""
    marks_word_ends = f"</w>{END}" in parts.at(slice(1000)).packed().joined()
    if marks_word_ends or pieces.id_of(ALPHABET[ord(" ")]) is None:
        raise InputError(
            PLACE,
            " is not spelled like GPT-2's vocabulary. Load its tokenizer.json, or pass ",
            Option("model_type"),
            f" as one of {model_types_for('vocab.json')}.",
            file=path,
        )


def _pipeline(model: BPE, conventions: Conventions, family: Family) -> Spec:
    nfc = normalizers.Plain("NFC")
    byte_level = pre_tokenizers.ByteLevel(conventions.flag("add_prefix_space", False))
    spec = Spec(model=model, pre_tokenizers=(byte_level,), decoders=(decoders.Plain("ByteLevel"),))
    match family.layout:
        case "neox":
            return replace(spec, normalizers=(nfc,))
        case "qwen2":
            split = pre_tokenizers.Split(Regex(QWEN2_PATTERN), "Isolated")
            steps = (split, replace(byte_level, use_regex=False))
            return replace(spec, normalizers=(nfc,), pre_tokenizers=steps)
        case "clip":
            one_space = normalizers.Replace(Regex(r"\s+"), " ")
            words = pre_tokenizers.Split(Regex(_CLIP_PATTERN), "Removed", invert=True)
            return replace(
                spec,
                model=replace(model, unk_token=conventions.role("unk"), end_of_word_suffix="</w>"),
                normalizers=(nfc, one_space, normalizers.Plain("Lowercase")),
                pre_tokenizers=(words, pre_tokenizers.ByteLevel()),
            )
    return spec
