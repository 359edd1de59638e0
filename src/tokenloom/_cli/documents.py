"""Finds the documents in files' texts, for `tokenloom pretraining-data`."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from tokenloom._reading import TextBatch
from tokenloom.training._pretraining.job import Lines

# Marking a token takes some hundred bytes for a moment, so lines go on in small groups.
_GROUP_CHARACTERS = 2**18


def lines_of_documents(
    batches: Iterable[TextBatch], has_sentence_lines: Callable[[str], bool]
) -> Iterator[Lines]:
    """In a file of sentence lines, a blank line ends a document. In others, each row is one."""
    last_place, is_open = ("", 0), False
    for batch in batches:
        is_sentences = has_sentence_lines(batch.file)
        is_open &= last_place == (batch.file, batch.positions[0] - 1)
        last_place = (batch.file, int(batch.positions[-1]))
        texts, opens, size = [], [], 0
        for row in batch.texts.to_pylist():
            is_open &= is_sentences and bool(row.strip())
            for line in filter(None, map(str.strip, row.split("\n"))):
                texts.append(line)
                opens.append(not is_open)
                is_open = True
                size += len(line)
                if size >= _GROUP_CHARACTERS:
                    yield Lines(texts, np.array(opens), split_sentences=not is_sentences)
                    texts, opens, size = [], [], 0
        if texts:
            yield Lines(texts, np.array(opens), split_sentences=not is_sentences)
