"""A damaged tekken.json raises FormatError or UnsupportedError, or loads and encodes."""

import json

from fuzz.mutation import damage_bytes, damage_json
from fuzz.use import encode_some
from support.tekken_files import tekken_document

import tokenloom


def prepare(folder):
    return folder / "tekken.json"


def run(rng, path):
    listed = [{"rank": 0, "token_str": "<s>"}, {"rank": 1, "token_str": "</s>"}]
    document = tekken_document(special_tokens=rng.choice([None, listed]))
    if rng.random() < 0.5:
        path.write_bytes(damage_bytes(rng, json.dumps(document).encode()))
    else:
        key = rng.choice(list(document))
        path.write_text(json.dumps(document | {key: damage_json(rng, document[key])}))
    try:
        enc = tokenloom.load(path)
    except (tokenloom.FormatError, tokenloom.UnsupportedError):
        return "refused"
    encode_some(rng, enc)
    return "loaded"
