"""Reads Mistral's tekken.json: ranked bytes as in tiktoken, after a block of special ids."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from tokenloom._formats.json_fields import Fields, load_object
from tokenloom._formats.lines import read_whole
from tokenloom._formats.readers.ranks import BASE64, decode_base64, ranked_spec, split_at_matches
from tokenloom._formats.readers.start_and_end import with_start_and_end
from tokenloom._formats.readers.tokenizer_json.entries import Entries, scan
from tokenloom._formats.settings.conventions import Conventions, add_configured_tokens
from tokenloom._formats.settings.keywords import refuse_inapplicable
from tokenloom._formats.settings.precedence import with_settings
from tokenloom._spec import ID_LIMIT
from tokenloom._spec.byte_level import ALPHABET
from tokenloom._spec.pieces import END, Pieces, Strings
from tokenloom._spec.settings import Role, Settings
from tokenloom._spec.spec import Spec

_VOCAB = re.compile(rb'"vocab"\s*:')
_KEYS = ("rank", "token_bytes", "token_str")
_ENTRIES = "[{s:i,s:s,s:x}]"  # Four strings for each entry: the three keys and the base64.
_ROLES = {"bos": "<s>", "eos": "</s>", "unk": "<unk>", "pad": "<pad>"}
# Files up to version 7 may leave their special tokens unlisted.
_OLD_VERSIONS = ("v1", "v2", "v3", "v7")
_OLD_SPECIAL_TOKENS = (
    "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] "
    "[/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] "
    "[SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]"
)
_MOST_SPECIAL_TOKENS = 100_000


def read(path: Path, conventions: Conventions) -> Spec:
    refuse_inapplicable(conventions.keywords, str(path))
    document, entries = _load(read_whole(path), str(path))
    config = document.child("config")
    reserved = config.integer("default_num_special_tokens", below=_MOST_SPECIAL_TOKENS)
    size = config.integer("default_vocab_size", least=reserved + 256, below=ID_LIMIT)
    ranks = _ranks(document, entries, size - reserved)
    ranks = Pieces(ranks.texts, ranks.ids + np.int32(reserved))
    special = _special_tokens(document, reserved)
    for text in ranks.ids_of(special):
        raise document.unsupported("special_tokens", f"has {text!a:.80}, which is also in vocab")

    steps = split_at_matches(config.get("pattern", str), f"{path}: config.pattern")
    roles = {role: Role(text, special[text]) for role, text in _ROLES.items() if text in special}
    spec = replace(ranked_spec(ranks, special, steps), settings=Settings(roles=roles))
    spec = add_configured_tokens(with_start_and_end(spec, roles.get("bos")), conventions)
    spec = with_settings(spec, conventions)
    stays_text = conventions.flag("split_special_tokens", True)  # As in mistral-common.
    return replace(spec, settings=replace(spec.settings, split_special_tokens=stays_text))


def _load(content: bytes, origin: str) -> tuple[Fields, Entries]:
    """The core scans the vocabulary if it is laid out as Mistral writes it. Else it is made so."""
    member = _VOCAB.search(content)
    entries = member and scan(content, _ENTRIES, member.end())
    if member and entries and _has_usual_keys(entries):
        rest = content[: member.end()] + b"[]" + content[member.end() + entries.size :]
        if (document := load_object(rest, origin)).values.get("vocab") == []:
            return document, entries
    document = load_object(content, origin)
    listed = [
        dict(zip(_KEYS, (each.id("rank"), each.get("token_bytes", str), None), strict=True))
        for each in document.children("vocab")
    ]
    entries = scan(json.dumps(listed).encode(), _ENTRIES)
    assert entries is not None
    return document, entries


def _has_usual_keys(entries: Entries) -> bool:
    keys = Pieces.in_order(list(_KEYS)).places_of(entries.strings.ranges).reshape(-1, 4)
    return bool((keys[:, [0, 1, 3]] == [0, 1, 2]).all())


def _ranks(document: Fields, entries: Entries, count: int) -> Pieces:
    """The first `count` entries. The model has no ids for the rest."""
    if not np.array_equal(entries.numbers[:count], np.arange(count)):
        raise document.error("vocab", f"must start with the ranks from 0 to {count - 1}, in order")
    encoded: Strings = entries.strings.ranges.at(slice(2, 4 * count, 4)).packed()
    if not re.fullmatch(f"(?:(?!{END}){BASE64}{END})*+", encoded.joined()):
        raise document.error("vocab", "has a token_bytes that is not base64")
    ranks = Pieces.in_order(decode_base64(encoded.ranges))
    has_bytes = all(ranks.id_of(symbol) == byte for byte, symbol in enumerate(ALPHABET))
    if not (has_bytes and np.array_equal(ranks.places_of(ranks.texts.ranges), ranks.ids)):
        raise document.error("vocab", "must start with the 256 bytes, and repeat no token")
    return ranks


def _special_tokens(document: Fields, count: int) -> dict[str, int]:
    if "special_tokens" in document:
        listed = document.children("special_tokens")
        names = [each.get("token_str", str) for each in listed]
        for rank, each in enumerate(listed):
            if each.id("rank") != rank or not names[rank]:
                raise each.error("", f"must have the rank {rank} and a token_str")
    elif document.child("config").get("version", str) in _OLD_VERSIONS:
        names = _OLD_SPECIAL_TOKENS.split()
    else:
        raise document.error("special_tokens", "is missing. Download a newer copy of the file.")
    names += [f"<SPECIAL_{rank}>" for rank in range(len(names), count)]
    if not len(set(names)) == len(names) == count:
        raise document.error("special_tokens", f"must be distinct, and no more than {count}")
    return {name: rank for rank, name in enumerate(names)}
