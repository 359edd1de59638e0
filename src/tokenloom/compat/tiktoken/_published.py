"""OpenAI's encodings: their files with the published checksums, patterns and special tokens."""

import functools
import json
from typing import NamedTuple

from tokenloom._formats import cache
from tokenloom._formats.readers.encodings import ENCODINGS
from tokenloom._runtime.compiled import Compiled
from tokenloom._spec.pieces import Pieces
from tokenloom.compat.tiktoken._downloads import read_checked
from tokenloom.compat.tiktoken._ranks import Ranks, compile_ranks

ADDRESS = "https://openaipublic.blob.core.windows.net"


class File(NamedTuple):
    path: str
    sha256: str


class Published(NamedTuple):
    files: tuple[File, ...]  # The first holds the ranks.
    pattern: str  # As tiktoken spells it, since programs build other encodings from it.
    special_tokens: dict[str, int]


_ENCODER_JSON = File(
    "gpt-2/encodings/main/encoder.json",
    "196139668be63f3b5d6574427317ae82f612a97c5d1cdaf36ed2256dbf636783",
)
# It is fetched only so that a cache folder which we have filled also serves tiktoken.
_VOCAB_BPE = File(
    "gpt-2/encodings/main/vocab.bpe",
    "1ce1664773c50f3e0cc8842619a93edc4624525b728b188a9e0be33b7726adc5",
)
_R50K = File(
    "encodings/r50k_base.tiktoken",
    "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930",
)
_P50K = File(
    "encodings/p50k_base.tiktoken",
    "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069",
)
_CL100K = File(
    "encodings/cl100k_base.tiktoken",
    "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
)
_O200K = File(
    "encodings/o200k_base.tiktoken",
    "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
)

_R50K_PATTERN = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
_CL100K_PATTERN = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+"
    r"| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
_O200K_PATTERN = ENCODINGS["o200k_base"].pattern  # The two syntaxes spell this one alike.

_END_OF_TEXT = ENCODINGS["gpt2"].special_tokens
_FILL_IN = {"<|fim_prefix|>": 50281, "<|fim_middle|>": 50282, "<|fim_suffix|>": 50283}

PUBLISHED = {
    "gpt2": Published((_ENCODER_JSON, _VOCAB_BPE), _R50K_PATTERN, _END_OF_TEXT),
    "r50k_base": Published((_R50K,), _R50K_PATTERN, _END_OF_TEXT),
    "p50k_base": Published((_P50K,), _R50K_PATTERN, _END_OF_TEXT),
    "p50k_edit": Published((_P50K,), _R50K_PATTERN, _END_OF_TEXT | _FILL_IN),
    "cl100k_base": Published((_CL100K,), _CL100K_PATTERN, ENCODINGS["cl100k_base"].special_tokens),
    "o200k_base": Published((_O200K,), _O200K_PATTERN, ENCODINGS["o200k_base"].special_tokens),
    "o200k_harmony": Published(
        (_O200K,), _O200K_PATTERN, ENCODINGS["o200k_harmony"].special_tokens
    ),
}


@functools.cache
def published_ranks(files: tuple[File, ...], pattern: str) -> Ranks:
    """Encodings that differ only in their special tokens share one, here and in the cache."""
    content, *_ = (read_checked(f"{ADDRESS}/{file.path}", file.sha256) for file in files)
    entry = cache.entry_for_key(["tiktoken", files[0].sha256, pattern])
    if entry and (stored := cache.read(entry)):
        return Ranks(Compiled.of_file(stored))
    compiled = compile_ranks(_pieces(files[0], content), pattern)
    if entry:
        cache.write(entry, compiled.file_parts(decoding={}))
    return Ranks(compiled)


def _pieces(file: File, content: bytes) -> Pieces:
    """The checksum has shown that the content is sound."""
    from tokenloom._formats.readers.ranks import read_sound_ranks

    if file == _ENCODER_JSON:  # Its ids count up from 0, and the special token is the last.
        return Pieces.in_order(
            [piece for piece in json.loads(content) if piece not in _END_OF_TEXT]
        )
    return read_sound_ranks(content)
