"""The parts of scripts/build_test_data.py."""

import lzma
from collections.abc import Iterator

# Each file's path in the data folder, and its content.
Files = Iterator[tuple[str, bytes]]


def compressed(content: bytes) -> bytes:
    return lzma.compress(content, preset=1)
