"""Writes the cases of the native tests: python tests/native/dump_cases.py FOLDER

A case is one file of named arrays. Each name and each array follows its size, as eight bytes.
Ids and word ids are the reference's. Offsets and decoded texts, which can differ from the
reference's by design, are those of the installed package, which the parity tests check.
"""

import random
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import HARD_TEXTS
from support.random_encoders import encoders_of_each_kind, random_encoders
from support.random_pipelines import ADDED, or_panic
from support.random_text import random_text

from tokenloom._compiler.tables import flatten
from tokenloom._encoder.text_encoder import runtime_of

RANDOM_PIPELINES = 24


def strings(texts):
    encoded = [text.encode() for text in texts]
    return {"bytes": b"".join(encoded), "splits": np.cumsum([0, *map(len, encoded)], dtype="u4")}


def texts_for(name):
    rng = random.Random(name)
    short = [random_text(rng, ADDED) for _ in range(200)]
    latin1 = ["".join(char for char in text if char <= "\xff") for text in short]
    hard = rng.sample([text for text in HARD_TEXTS if len(text) < 300], 40)
    return ["", *short, *hard, "".join(short[:100]), "".join(latin1), "ab" * 100]


def arrays_of(name, reference, enc):
    rows = {
        text: row
        for text in texts_for(name)
        if (row := or_panic(lambda t: reference.encode(t, add_special_tokens=False), text))
        is not None
    }
    compiled = runtime_of(enc).compiled
    return flatten(
        {
            "encode": compiled.tables,
            "decode": compiled.decoding_tables(),
            "texts": strings(rows),
            "ids": np.array([i for row in rows.values() for i in row.ids], "i4"),
            "words": np.array([i for row in rows.values() for i in row.word_ids], "i4"),
            "row_splits": np.cumsum([0, *map(len, rows.values())], dtype="i8"),
            "offsets": enc.tokenize(list(rows), align=True).offsets,
            "decoded": strings(enc.decode_text([row.ids for row in rows.values()])),
        }
    )


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob("*.case"):
        stale.unlink()
    cases = {f"usual_{name}": pair for name, pair in encoders_of_each_kind().items()}
    cases |= {f"seed_{n}": pair for n, pair in random_encoders(range(RANDOM_PIPELINES)).items()}
    for name, pair in cases.items():
        with (folder / f"{name}.case").open("wb") as file:
            for key, array in arrays_of(name, *pair).items():
                for part in (key.encode(), array.tobytes()):
                    file.write(len(part).to_bytes(8, "little") + part)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
