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
CHARACTER_BREAK: Final[int]
TRAIT_SPECIAL: Final[int]
TRAIT_UNUSED: Final[int]
TRAIT_BLANK: Final[int]
TRAIT_BYTE: Final[int]
GPU: Final[dict[str, int]]

class TableError(ValueError): ...

class Decoder:
    """Its methods raise IndexError for an id outside the vocabulary."""

    def __init__(self, tables: dict[str, NDArray[Any]], /) -> None: ...
    def texts(
        self, ids: NDArray[Any], row_splits: NDArray[np.int64], skip_special: bool, threads: int, /
    ) -> list[str]: ...
    def text_of_short_list(
        self, row: list[Any], ignored: int, skip_special: bool, /
    ) -> str | None: ...
    def token_texts(
        self, ids: NDArray[Any], row_splits: NDArray[np.int64], skip_special: bool, /
    ) -> list[list[str]]: ...
    def stream(self, skip_special: bool, /) -> DecoderStream: ...

class DecoderStream:
    def push(self, token_id: int, /) -> str: ...
    def flush(self) -> str: ...

def flatten_id_lists(
    rows: list[Any], ignored: int | None, ids: NDArray[np.int32], row_splits: NDArray[np.int64], /
) -> bool:
    """Fill `ids` and `row_splits`; False unless the rows are lists or tuples of small ints."""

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

class Engine:
    """With `instruction_set=None`, it uses neither cuts nor the cache."""

    def __init__(self, tables: _Tables, instruction_set: str | None, threads: int) -> None: ...
    def tokenize(
        self, columns: _Columns, sample_splits: _Splits, word_splits: _Splits, request: Request
    ) -> tuple[NDArray[np.int32], NDArray[np.int64], _Alignment | None]: ...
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
