"""What a user can say about input files, and what their names say."""

import codecs
from dataclasses import dataclass
from enum import StrEnum


class InputFormat(StrEnum):
    TEXT = "text"  # One document a line.
    WHOLE = "whole"  # One document a file.
    JSONL = "jsonl"  # Or JSON objects in a list, or of several lines each.
    CSV = "csv"
    TSV = "tsv"
    PARQUET = "parquet"
    ARROW = "arrow"


_FORMATS = {
    **dict.fromkeys([".txt", ".text"], InputFormat.TEXT),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], InputFormat.JSONL),
    ".csv": InputFormat.CSV,
    **dict.fromkeys([".tsv", ".tab"], InputFormat.TSV),
    **dict.fromkeys([".parquet", ".pq"], InputFormat.PARQUET),
    **dict.fromkeys([".arrow", ".arrows", ".feather", ".ipc"], InputFormat.ARROW),
}
_COMPRESSED = (".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz")


def has_compressed_name(path: str) -> bool:
    return path.lower().endswith(_COMPRESSED)


def format_of(path: str) -> InputFormat | None:
    name = path.lower().rpartition(".")[0] if has_compressed_name(path) else path.lower()
    return _FORMATS.get(name[name.rfind(".") :])


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    column: str | None = None
    keep: tuple[str, ...] = ()
    encoding: str = "utf-8"
    delimiter: str | None = None
    quotes: bool | None = None
    input_format: str | None = None
    chat: bool = False  # Rows are conversations, and not texts.

    def __post_init__(self) -> None:
        """Refuse wrong values, and give each right one a single spelling."""
        for name, value in [("column", self.column), ("delimiter", self.delimiter)]:
            if not isinstance(value, str | None):
                raise TypeError(f"{name} must be a string, not {value!r:.80}")
        if not isinstance(self.quotes, bool | None):
            raise TypeError(f"quotes must be True, False or None, not {self.quotes!r:.80}")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise ValueError(
                f"unknown encoding {self.encoding!r}; use a name such as utf-8, utf-16 or cp1252"
            ) from None
        encoding = codecs.lookup(self.encoding).name
        object.__setattr__(self, "encoding", "utf-8" if encoding == "utf-8-sig" else encoding)

        delimiter = "\t" if self.delimiter in ("\\t", "tab") else self.delimiter
        if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n\0'):
            raise ValueError(
                f"the delimiter must be one ASCII character, or 'tab', and not {delimiter!r}"
            )
        object.__setattr__(self, "delimiter", delimiter)

        if self.input_format is not None and self.input_format not in list(InputFormat):
            raise ValueError(
                f"unknown input format {self.input_format!r}; use one of {', '.join(InputFormat)}"
            )

    def format_for(self, path: str) -> InputFormat:
        if self.input_format:
            return InputFormat(self.input_format)
        named = format_of(path) or InputFormat.TEXT
        return InputFormat.CSV if named == InputFormat.TEXT and self.delimiter else named
