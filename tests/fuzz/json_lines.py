"""The core's reader of JSON Lines finds the good lines that `json` does, with the same values."""

from support.random_json import check_random_block


def prepare(_folder):
    return None


def run(rng, _prepared):
    _, bad = check_random_block(rng.getrandbits(64))
    return "had bad lines" if bad else "read"
