"""A damaged .loom file is refused, or loads, encodes and decodes.

Most cases repair the checksums, so that the damage reaches the checks behind them.
"""

import contextlib
import json
import warnings
import zlib
from unittest import mock

import numpy as np
from fuzz import hash_file
from fuzz.mutation import damage_array, damage_bytes, damage_json, times
from fuzz.use import encode_some
from support.random_encoders import encoders_of_each_kind, random_encoders

import tokenloom
from tokenloom._encoder.text_encoder import runtime_of
from tokenloom._formats import loom


def prepare(folder):
    warnings.filterwarnings("ignore", "this batch is")
    pairs = [*encoders_of_each_kind().values(), *random_encoders(range(60)).values()]
    hashed = tokenloom.load(hash_file.prepare(folder)[0], lowercase=True)
    encoders = [hashed, *(enc for _, enc in pairs)]
    return folder / "damaged.loom", [runtime_of(enc).compiled.to_bytes() for enc in encoders]


def _with_damaged_tables(
    rng, content, names=("encode", "encode", "encode", "decode", "lookup", "spec")
):
    file = loom.from_buffer(content, "the seed")
    sections = {name: file.section(name) for name in file.checksums if name != "settings"}
    tables = sections[rng.choice(names)] or sections["encode"]
    for _ in times(rng):
        # Most tables are single numbers; the long ones hold the indexes.
        name = max(rng.choices(sorted(tables), k=rng.choice([1, 2])), key=lambda n: len(tables[n]))
        if (draw := rng.random()) < 0.03 and len(tables) > 1:
            del tables[name]
        elif draw < 0.06:
            tables[name] = tables[rng.choice(sorted(tables))]
        else:
            tables[name] = damage_array(rng, tables[name])
    return b"".join(loom.file_parts(sections, file.settings))


def _with_damaged_header(rng, content):
    end = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:end])
    description = json.loads(header["__metadata__"]["tokenloom"])
    match rng.randrange(4):
        case 0:
            header = damage_json(rng, header)
        case 1:
            header["__metadata__"]["tokenloom"] = json.dumps(damage_json(rng, description))
        case _:
            settings = json.dumps(damage_json(rng, json.loads(description["settings"])))
            description["checksums"]["settings"] = zlib.crc32(settings.encode())
            header["__metadata__"]["tokenloom"] = json.dumps(description | {"settings": settings})
    written = json.dumps(header).encode()
    written += b" " * (-len(written) % 8)
    return len(written).to_bytes(8, "little") + written + content[end:]


def _apart():
    """Gives each table memory of its own: a sanitizer cannot see overruns inside a mapped file."""
    view = loom._view
    return mock.patch.object(loom, "_view", lambda *arguments: view(*arguments).copy())


def _use(rng, enc):
    encode_some(rng, enc)
    if not runtime_of(enc).compiled.has_strings:
        return
    ids = rng.choices(range(min(len(enc.vocab), 1000) or 1), k=60)
    try:
        enc.decode_text(ids, skip_special_tokens=rng.random() < 0.5)
        enc.decode_tokens(np.array([ids]))
    except ValueError as error:
        if "outside the vocabulary" not in str(error):
            raise
    if rng.random() < 0.3:
        enc.vocab.to_dict()
        enc.vocab.token_to_id(enc.vocab.id_to_token(ids[0]) or "")
    if rng.random() < 0.1:
        encode_some(rng, enc.add_tokens("<new>"))


def run(rng, prepared):
    path, contents = prepared
    (damage,) = rng.choices([_with_damaged_tables, _with_damaged_header, damage_bytes], [16, 3, 1])
    path.write_bytes(damage(rng, rng.choice(contents)))
    try:
        with _apart() if rng.random() < 0.9 else contextlib.nullcontext():
            _use(rng, tokenloom.load(path))
    except (tokenloom.FormatError, tokenloom.UnsupportedError):
        return "refused"
    return "used"
