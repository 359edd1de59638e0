"""The native core. Its sources are in native/python."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

_T = TypeVar("_T")

# What the tables and the core agree on. native/python/constants.cpp names the source of each.
ID_LIMIT: Final[int]
NO_ID: Final[int]
NO_RANK: Final[int]
MERGED_AWAY: Final[int]
BLOCK_SIZE: Final[int]
FIXED: Final[int]
MOST_CELLS: Final[int]
SPACE_OUT: Final[int]
FIRST_REPLACEMENT: Final[int]
MAY_CHANGE: Final[int]
COMBINES_BACKWARD: Final[int]
OPENS_SEGMENT: Final[int]
TRAIT_SPECIAL: Final[int]
TRAIT_UNUSED: Final[int]
TRAIT_BLANK: Final[int]
TRAIT_BYTE: Final[int]
GPU: Final[dict[str, int]]
BOUNDARY_ROLES: Final[dict[str, int]]  # The bits of Role in native/budget/boundaries.h.

class TableError(ValueError): ...

class DecodeOptions:
    """The fields of Options in native/decode/writer.h."""

    def __init__(
        self, *, skips_special: bool = False, as_bytes: bool = False, refuses_unused: bool = False
    ) -> None: ...

class Decoder:
    """Its methods raise IndexError for an id outside the vocabulary."""

    def __init__(self, tables: dict[str, NDArray[Any]], /) -> None: ...
    def texts(
        self,
        ids: NDArray[Any],
        row_splits: NDArray[np.int64],
        options: DecodeOptions,
        threads: int,
        /,
    ) -> list[Any]: ...
    def text_of_short_list(
        self, row: list[Any], ignored: int | None, options: DecodeOptions, /
    ) -> Any | None: ...
    def token_texts(
        self, ids: NDArray[Any], row_splits: NDArray[np.int64], skip_special: bool, /
    ) -> list[list[str]]: ...
    def token_bytes(self) -> list[bytes]: ...
    def stream(
        self,
        options: DecodeOptions,
        prompt: list[int],
        stops: list[str],
        read_ids: Callable[[object], list[int]],
        /,
    ) -> DecoderStream: ...

class DecoderStream:
    def push(self, token_id: object) -> str: ...
    def quick_push(self) -> Callable[..., str]: ...
    def flush(self) -> str: ...
    def stop(self) -> int | None: ...

def flatten_id_lists(
    rows: list[Any], ignored: int | None, ids: NDArray[np.int32], row_splits: NDArray[np.int64], /
) -> bool:
    """Fill `ids` and `row_splits`; False unless the rows are lists or tuples of small ints."""

def id_list(ids: NDArray[np.int32], /) -> list[int]:
    """`ids.tolist()`, in which equal ids share one int."""

def id_lists(ids: NDArray[np.int32], row_splits: NDArray[np.int64], /) -> list[list[int]]: ...

_Tables: TypeAlias = dict[str, NDArray[Any]]
_Splits: TypeAlias = NDArray[np.int64] | None
_Columns: TypeAlias = tuple[list[Any] | tuple[Any, ...] | ArrowTexts, ...]
# Offsets, word ids, and for each token how its span changes if it is the first of a window.
_Alignment: TypeAlias = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.uint8]]
# Inputs by name; lengths if padded, else row splits; source rows; offsets; word ids; sequence ids.
_Rows: TypeAlias = tuple[
    dict[str, NDArray[Any]],
    NDArray[np.int64],
    NDArray[np.int64] | None,
    NDArray[np.int32] | None,
    NDArray[np.int32] | None,
    NDArray[np.int32] | None,
]

class ArrowTexts:
    def __init__(self) -> None: ...
    def add_offsets(self, offsets: NDArray[Any], data: NDArray[np.uint8], /) -> None: ...
    def add_views(self, views: NDArray[np.int32], data: list[NDArray[np.uint8]], /) -> None: ...
    def __len__(self) -> int: ...

class TextPacker:
    def __init__(
        self, column: list[Any] | tuple[Any, ...] | ArrowTexts, threads: int, /
    ) -> None: ...
    def __len__(self) -> int: ...
    def measure(self, offsets: NDArray[np.int64], /) -> None: ...
    def pack(self, begin: int, out: NDArray[np.uint8], /) -> None: ...
    def pack_rows(self, rows: NDArray[np.int64], /) -> NDArray[np.uint8]: ...

class RowFormat:
    def __init__(
        self,
        templates: Mapping[int, Sequence[tuple[int, int, int]]],
        truncation: str | None,
        max_length: int,
        overlap: int | None,
        truncate_left: bool,
        padded: bool,
        least_width: int,
        round_to: int,
        pad_left: bool,
        pad_id: int,
        pad_type_id: int,
        attention_mask: bool,
        type_ids: bool,
    ) -> None: ...
    def apply(
        self,
        ids: NDArray[np.int32],
        segment_splits: NDArray[np.int64],
        sample_splits: _Splits,
        alignment: _Alignment | None,
        threads: int,
    ) -> _Rows: ...

class Request:
    """How one call wants its texts tokenized. Every backend takes one."""

    align: Final[bool]
    split_special_tokens: Final[bool]

    def __init__(
        self,
        *,
        align: bool = False,
        split_special_tokens: bool = False,
        follows_token: bool = False,
    ) -> None: ...
    def with_align(self, align: bool, /) -> Request: ...

class BoundaryRules:
    def __init__(self, tables: _Tables, /) -> None: ...

class Budget:
    """A part may have `limit` tokens. With n, its count is template_tokens + template_repeats * n.

    If there is a `count`, it counts in place of the engine.
    """

    def __init__(
        self,
        rules: BoundaryRules,
        limit: int,
        template_tokens: int,
        template_repeats: int,
        split_special_tokens: bool,
        count: Callable[[str], int] | None,
        /,
    ) -> None: ...

class Engine:
    """With `instruction_set=None`, it uses neither cuts nor the cache."""

    def __init__(self, tables: _Tables, instruction_set: str | None, threads: int) -> None: ...
    def tokenize(
        self, columns: _Columns, sample_splits: _Splits, word_splits: _Splits, request: Request
    ) -> tuple[NDArray[np.int32], NDArray[np.int64], _Alignment | None]: ...
    def count(
        self, column: list[Any] | tuple[Any, ...] | ArrowTexts, request: Request, /
    ) -> NDArray[np.int64]: ...
    def count_short(self, text: str, /) -> int | None: ...
    def truncate(self, texts: list[Any], budget: Budget, keeps_end: bool, /) -> list[str]: ...
    def chunk(
        self, texts: list[Any], budget: Budget, overlap: int, chunk_class: type[_T], /
    ) -> list[list[_T]]: ...
    def short_text_tokenizer(
        self, tokens_class: type[_T], ids_slot: object, fixed: Sequence[tuple[object, object]], /
    ) -> Callable[[str], _T | None]: ...
    def encode(
        self,
        columns: _Columns,
        sample_splits: _Splits,
        word_splits: _Splits,
        request: Request,
        format: RowFormat,
    ) -> _Rows: ...

def instruction_sets() -> list[str]:
    """The SIMD levels that this processor can run, fastest first."""

def read_only(slot: object, /) -> Any: ...
def normalize(tables: _Tables, texts: list[str], /) -> list[str]: ...

class PieceIndex:
    """Finds where pieces stand in a vocabulary. -1 means nowhere."""

    def __init__(self, tables: _Tables, /) -> None: ...
    def place_of(self, piece: bytes, /) -> int: ...
    def places_of(self, ranges: _Tables, /) -> NDArray[np.int32]: ...

def scan_json(
    json: NDArray[np.uint8], form: str, /
) -> tuple[NDArray[np.uint8], NDArray[np.uint32], NDArray[np.int64], NDArray[np.int64], int] | None:
    """The fields of JsonEntries in native/builders/json_entries.h. Floats come as their bits."""

def scan_counted_strings(
    data: NDArray[np.uint8], count: int, /
) -> tuple[NDArray[np.uint8], NDArray[np.uint32]] | None:
    """The fields of CountedStrings in native/builders/counted_strings.h."""

def are_utf8_strings(strings: _Tables, /) -> bool: ...
def join_ranges(ranges: _Tables, /) -> NDArray[np.uint8]: ...
def pack_strings(strings: list[str], /) -> _Tables: ...
def build_trie(arguments: _Tables, /) -> NDArray[np.uint32]: ...
def build_word_slots(arguments: _Tables, /) -> NDArray[np.uint32]: ...
def resolve_merges(arguments: _Tables, /) -> NDArray[np.uint32]: ...
def find_last_merges(arguments: _Tables, /) -> NDArray[np.uint32]: ...
def build_merge_table(arguments: _Tables, /) -> tuple[NDArray[np.uint64], int, int]: ...
def merge_words(arguments: _Tables, /) -> NDArray[np.uint32]: ...
def build_seeds(arguments: _Tables, /) -> NDArray[np.uint64]: ...
def build_splitter(
    arguments: _Tables, /
) -> tuple[NDArray[np.uint8], NDArray[np.uint16], int, int] | None: ...
def build_whole_chars(arguments: _Tables, /) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]: ...
def build_neighbours(arguments: _Tables, /) -> NDArray[np.uint64]: ...
def mask_words(
    ids: NDArray[np.int64],
    row_splits: NDArray[np.int64],
    word_starts: NDArray[np.bool_],
    run_starts: NDArray[np.bool_],
    row_keys: NDArray[np.uint64],
    rate: float,
    most_predictions: int,
    span_bounds: NDArray[np.int64],
    masked_below: int,
    changed_below: int,
    draws_per_word: bool,
    mask_id: int,
    replacements: NDArray[np.int64],
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The indices of the chosen ids, and the id that replaces each."""

def read_documents(
    block: list[NDArray[np.uint8]], paths: list[tuple[str, ...]], /
) -> tuple[
    NDArray[np.uint8], NDArray[np.int64], NDArray[np.int64], NDArray[np.int64], int, list[str]
]:
    """The fields of Documents in native/reading/documents.h. Without paths, lines are text."""

def blank_rows(offsets: NDArray[np.int64], data: NDArray[np.uint8], /) -> NDArray[np.int64]: ...

_Counts: TypeAlias = NDArray[np.uint64]

class WordCounter:
    """Several threads may add at once."""

    def __init__(self, tables: _Tables, /) -> None: ...
    def add_texts(self, texts: Any, repeats: _Counts | None, threads: int) -> None: ...
    def add_words(self, words: _Tables, counts: _Counts, /) -> None: ...
    def take(self) -> tuple[NDArray[np.uint8], NDArray[np.uint32], _Counts]:
        """The words' bytes, splits and counts, the commonest first. It leaves the counter empty."""

class PairMerger:
    def __init__(
        self,
        symbols: NDArray[np.int32],
        splits: NDArray[np.int64],
        counts: _Counts,
        least_count: int,
        floor: int,
        /,
    ) -> None: ...
    def offer(self) -> tuple[int, int, int] | None:
        """The left symbol, the right symbol and the count of the commonest pair."""

    def merge(self, symbol: int, /) -> None: ...

def find_substrings(
    chars: NDArray[np.int32], splits: NDArray[np.int64], counts: _Counts, longest: int, /
) -> tuple[NDArray[np.uint32], NDArray[np.uint32], _Counts]:
    """Starts, lengths and counts."""

class Lattice:
    def __init__(self, words_and_pieces: _Tables, counts: _Counts, threads: int, /) -> None: ...
    def expected_counts(self, probabilities: NDArray[np.float64], /) -> NDArray[np.float64]: ...
    def best_counts(self, scores: NDArray[np.float64], /) -> _Counts: ...
    def alternatives(
        self, scores: NDArray[np.float64], /
    ) -> tuple[NDArray[np.uint32], NDArray[np.int64]]: ...
    def keep(self, is_kept: NDArray[np.bool_], /) -> None: ...

class Sampler:
    def __init__(self, tables: _Tables, threads: int, /) -> None: ...
    def tokenize(
        self,
        columns: _Columns,
        sample_splits: _Splits,
        word_splits: _Splits,
        strength: float,
        seed: int,
        align: bool,
        split_special_tokens: bool,
    ) -> tuple[NDArray[np.int32], NDArray[np.int64], _Alignment | None]: ...
