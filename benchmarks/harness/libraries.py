"""Each library's fastest call for each job, behind one interface.

Making an object loads the tokenizer. `batch`, `padded`, `single` and `aligned` are timed;
`flatten` only serves the check, so a peer is never charged for our choice of output type.
"""

import json
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

Flat = tuple[np.ndarray, np.ndarray]  # All ids, and each row's length.
Padded = tuple[np.ndarray, np.ndarray]  # Ids and attention mask, 2-D int64.


def flatten_rows(rows: Sequence[Sequence[int]]) -> Flat:
    return np.fromiter(chain.from_iterable(rows), np.int32), np.array([len(row) for row in rows])


class Library:
    """`template` says whether rows get the model's special tokens."""

    environment: str | None = "peers"
    slow = False  # Far behind in every cell, so measured on a prefix.

    def __init__(self, path: str, *, threads: int, template: bool) -> None:
        self.threads = threads
        self.template = template
        self.tokenizer = self.load(path)

    def load(self, path: str) -> Any:
        raise NotImplementedError

    def batch(self, texts: list[str]) -> Any:
        return self.tokenizer.encode_batch_flat(texts, self.template)

    def flatten(self, output: Any) -> Flat:
        ids, offsets = output
        return np.frombuffer(ids, np.int32), np.diff(np.frombuffer(offsets, np.int64))

    def padded(self, texts: list[str]) -> Padded:
        ids, lengths = self.flatten(self.batch(texts))
        mask = np.arange(lengths.max()) < lengths[:, None]
        padded = np.zeros(mask.shape, np.int64)
        padded[mask] = ids
        return padded, mask.astype(np.int64)

    def single(self, text: str) -> Sequence[int]:
        return self.tokenizer.encode(text, add_special_tokens=False).ids


class Tokenloom(Library):
    environment = None

    def load(self, path: str) -> Any:
        import tokenloom

        return tokenloom.load(path, threads=self.threads)

    def batch(self, texts: list[str]) -> Any:
        return self.tokenizer.tokenize(texts)

    def aligned(self, texts: list[str]) -> Any:
        tokens = self.tokenizer.tokenize(texts, align=True)
        _ = tokens.offsets, tokens.word_ids
        return tokens

    def flatten(self, output: Any) -> Flat:
        return output.ids, np.diff(output.row_splits)

    def padded(self, texts: list[str]) -> Padded:
        batch = self.tokenizer(texts)
        return batch["input_ids"], batch["attention_mask"]

    def single(self, text: str) -> Sequence[int]:
        return self.tokenizer.tokenize(text).ids


class Reference(Library):
    slow = True

    def load(self, path: str) -> Any:
        from tokenizers import Tokenizer

        return Tokenizer.from_file(path)

    def batch(self, texts: list[str]) -> Any:
        return self.tokenizer.encode_batch_fast(texts, add_special_tokens=self.template)

    def aligned(self, texts: list[str]) -> Any:
        return self.tokenizer.encode_batch(texts, add_special_tokens=self.template)

    def flatten(self, output: Any) -> Flat:
        return flatten_rows([encoding.ids for encoding in output])


class Tokenizers1(Library):
    environment = "tokenizers-1"

    def load(self, path: str) -> Any:
        import tokenizers

        tokenizers.set_max_threads(self.threads)
        return tokenizers.Tokenizer.from_file(path).compile()

    def batch(self, texts: list[str]) -> Any:
        return self.tokenizer.encode_batch(texts, add_special_tokens=self.template)

    flatten = Reference.flatten


class Nanotoken(Library):
    def load(self, path: str) -> Any:
        from nanotoken import Tokenizer

        return Tokenizer(path)

    def batch(self, texts: list[str]) -> Any:
        parallel = self.threads > 1
        return self.tokenizer.encode_batch(texts, add_special_tokens=False, parallel=parallel)

    def flatten(self, output: Any) -> Flat:
        return output.ids, output.lengths

    def padded(self, texts: list[str]) -> Padded:
        batch = self.tokenizer.encode_batch_padded(
            texts, return_token_type_ids=False, parallel=False
        )
        return batch["input_ids"], batch["attention_mask"]

    def single(self, text: str) -> Sequence[int]:
        return self.tokenizer.encode(text, add_special_tokens=False)


class Gigatoken(Library):
    def load(self, path: str) -> Any:
        import awkward  # noqa: F401  (or the first timed call would import it)
        from gigatoken import Tokenizer

        return Tokenizer(path)

    def batch(self, texts: list[str]) -> Any:
        return self.tokenizer.encode_batch(texts, parallel=self.threads > 1)

    def flatten(self, output: Any) -> Flat:
        import awkward

        return awkward.flatten(output).to_numpy(), awkward.num(output).to_numpy()

    def padded(self, texts: list[str]) -> Padded:
        ids, lengths = self.tokenizer.encode_batch_padded(texts, 0, parallel=False)
        return ids.astype(np.int64), (np.arange(ids.shape[1]) < lengths[:, None]).astype(np.int64)

    def single(self, text: str) -> Sequence[int]:
        return self.tokenizer.encode(text)


class Fastokens(Library):
    def load(self, path: str) -> Any:
        from fastokens import Tokenizer

        return Tokenizer.from_file(path)


class Snaptokens(Library):
    def load(self, path: str) -> Any:
        from snaptokens import Tokenizer

        return Tokenizer.from_file(path)


class Tokie(Library):
    def load(self, path: str) -> Any:
        from tokie import Tokenizer

        return Tokenizer.from_json(path)

    def flatten(self, output: Any) -> Flat:
        ids, lengths = output
        return ids, lengths.view(np.int64)


class Splintr(Library):
    def load(self, path: str) -> Any:
        import splintr

        if self.template:
            return splintr.from_json(path)
        # Its flat calls always apply the template, so it gets a tokenizer that has none.
        bare = {**json.loads(Path(path).read_bytes()), "post_processor": None}
        return splintr.from_json_bytes(json.dumps(bare).encode())

    def batch(self, texts: list[str]) -> Any:
        return self.tokenizer.encode_batch_flat(texts)

    def single(self, text: str) -> Sequence[int]:
        return self.tokenizer.encode_raw(text)


class Iree(Library):
    slow = True

    def load(self, path: str) -> Any:
        from iree.tokenizer import Tokenizer

        return Tokenizer.from_file(path)

    def batch(self, texts: list[str]) -> Any:
        return self.tokenizer.encode_batch_to_array(texts, self.template)

    def flatten(self, output: Any) -> Flat:
        return output

    def single(self, text: str) -> Sequence[int]:
        return self.tokenizer.encode(text)


REFERENCE = "tokenizers-0.23.3"
PEERS: dict[str, type[Library]] = {
    "tokenizers-1.0.0": Tokenizers1,
    "nanotoken": Nanotoken,
    "gigatoken": Gigatoken,
    "fastokens": Fastokens,
    "snaptokens": Snaptokens,
    "tokie": Tokie,
    "splintr": Splintr,
    "iree": Iree,
    REFERENCE: Reference,
}
LIBRARIES = {"tokenloom": Tokenloom, **PEERS}
