"""A vocabulary as flat arrays, with no Python object for each piece.

A piece's *place* is its index in those arrays, which need not be its id.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tokenloom import _core
from tokenloom._lazy import cached_property

Integers: TypeAlias = NDArray[np.integer[Any]]

END = "\udcff"  # Follows each string in `Strings.joined`. No string holds a lone surrogate.
END_BYTE = b"\xff"  # END under the "surrogateescape" error handler. UTF-8 has no such byte.


class Ranges(NamedTuple):
    """Byte strings that lie anywhere in a buffer: string i is `data[starts[i]:ends[i]]`."""

    data: NDArray[np.uint8]
    starts: Integers
    ends: Integers

    def at(self, places: Integers | NDArray[np.bool_] | slice) -> Ranges:
        return Ranges(self.data, self.starts[places], self.ends[places])

    def packed(self) -> Strings:
        return Strings.of_lengths(_core.join_ranges(self.tables()), self.ends - self.starts)

    def tables(self) -> dict[str, NDArray[Any]]:
        starts, ends = (np.ascontiguousarray(each, np.uint32) for each in (self.starts, self.ends))
        return {"bytes": self.data, "starts": starts, "ends": ends}


class Strings:
    """UTF-8 strings laid end to end: string i is `data[splits[i]:splits[i + 1]]`."""

    def __init__(self, data: NDArray[np.uint8], splits: NDArray[np.uint32]) -> None:
        self.data = data
        self.splits = splits

    @classmethod
    def of(cls, texts: Iterable[str]) -> Strings:
        packed = _core.pack_strings(list(texts))
        return cls(packed["bytes"], packed["splits"])

    @classmethod
    def of_lengths(cls, data: NDArray[np.uint8], lengths: Integers) -> Strings:
        splits = np.zeros(len(lengths) + 1, np.uint32)
        np.cumsum(lengths, dtype=np.uint32, out=splits[1:])
        return cls(data, splits)

    @classmethod
    def of_joined(cls, joined: bytes) -> Strings:
        """From strings that each end with END_BYTE."""
        ends = np.flatnonzero(np.frombuffer(joined, np.uint8) == ord(END_BYTE))
        data = np.frombuffer(joined.replace(END_BYTE, b""), np.uint8)
        return cls.of_lengths(data, np.diff(ends, prepend=-1) - 1)

    def __len__(self) -> int:
        return len(self.splits) - 1

    def __getitem__(self, place: int) -> str:
        return str(self.data[self.splits.item(place) : self.splits.item(place + 1)].data, "utf-8")

    def __add__(self, other: Strings) -> Strings:
        splits = np.concatenate([self.splits, other.splits[1:] + self.splits[-1]])
        return Strings(np.concatenate([self.data, other.data]), splits)

    @property
    def ranges(self) -> Ranges:
        return Ranges(self.data, self.splits[:-1], self.splits[1:])

    @cached_property
    def chars(self) -> tuple[NDArray[np.int32], Integers]:
        """All the code points, and the splits between strings counted in code points."""
        codes = np.frombuffer(str(self.data.data, "utf-8").encode("utf-32-le"), np.int32)
        chars_before = np.zeros(len(self.data) + 1, np.int32)
        np.cumsum(self.data & 0xC0 != 0x80, dtype=np.int32, out=chars_before[1:])
        return codes, chars_before[self.splits]

    def joined(self) -> str:
        """One string for all, with END after each."""
        ended = np.insert(self.data, self.splits[1:].astype(np.intp), ord(END_BYTE))
        return str(ended.data, "utf-8", "surrogateescape")

    def tolist(self) -> list[str]:
        return self.joined().split(END)[:-1]

    def tables(self) -> dict[str, NDArray[Any]]:
        return {"bytes": self.data, "splits": self.splits}


class Pieces:
    """A model's pieces and their ids, in parallel. A piece that occurs twice takes its last id."""

    def __init__(
        self, texts: Strings, ids: NDArray[np.int32], slots: NDArray[np.uint32] | None = None
    ) -> None:
        """`slots` is the hash table of `index_tables`, if it has been built before."""
        self.texts = texts
        self.ids = ids
        self._slots = slots

    @classmethod
    def in_order(cls, texts: Strings | list[str]) -> Pieces:
        """Pieces whose ids count up from 0."""
        packed = texts if isinstance(texts, Strings) else Strings.of(texts)
        return cls(packed, np.arange(len(texts), dtype=np.int32))

    def id_of(self, piece: str) -> int | None:
        place = self._index.place_of(piece.encode(errors="surrogatepass"))
        return None if place < 0 else self.ids.item(place)

    def ids_of(self, pieces: Iterable[str]) -> dict[str, int]:
        """The ids of those pieces that are here, in the order of their first places.

        That becomes the order of a bare vocabulary's added tokens, which its digest covers.
        """
        is_wanted = Pieces.in_order(list(pieces)).places_of(self.texts.ranges) >= 0
        return Pieces(self.texts.ranges.at(is_wanted).packed(), self.ids[is_wanted]).to_dict()

    def text_of(self, piece_id: int) -> str | None:
        places = self.places_by_id
        place = places.item(piece_id) if 0 <= piece_id < len(places) else -1
        return None if place < 0 else self.texts[place]

    def to_dict(self) -> dict[str, int]:
        return dict(zip(self.texts.tolist(), self.ids.tolist(), strict=True))

    def places_of(self, pieces: Ranges) -> NDArray[np.int32]:
        """The last place of each, or -1."""
        return self._index.places_of(pieces.tables())

    @cached_property
    def places_by_id(self) -> NDArray[np.int32]:
        """The last place with each id, or -1."""
        places = np.full(self.ids.max(initial=-1) + 1, -1, np.int32)
        places[self.ids] = np.arange(len(self.ids), dtype=np.int32)
        return places

    def index_tables(self) -> dict[str, NDArray[Any]]:
        """A WordIndex, as native/models/word_index.h takes it."""
        words = {f"words.{name}": table for name, table in self.texts.tables().items()}
        if self._slots is None:
            self._slots = _core.build_word_slots(words)
        return words | {"ids": self.ids.view(np.uint32), "slots": self._slots}

    @cached_property
    def _index(self) -> _core.PieceIndex:
        return _core.PieceIndex(self.index_tables())
