"""Small random damage to bytes, to arrays and to JSON values."""

import numpy as np

_EDGES = [0, 1, 2, 127, 128, 255, 256, 65535, 2**24 - 1, 2**24, 2**31 - 1, 2**31, 2**32 - 1]
_EDGES += [2**63 - 1, 2**63, 2**64 - 1, -1, -2]
_ODD_VALUES = [None, True, "", "x", "\0", "\ud800", "..", 1.5, [], {}, [[]], {"x": 1}, *_EDGES]


def times(rng):
    return range(rng.choice([1, 1, 1, 2, 3, 8]))


def damage_bytes(rng, content, *, same_size=False):
    content = bytearray(content)
    for _ in times(rng):
        if not content:
            break
        at, other = rng.randrange(len(content)), rng.randrange(len(content))
        size = min(rng.choice([1, 2, 4, 8, 64]), len(content) - max(at, other))
        match rng.randrange(4 if same_size else 7):
            case 0:
                content[at] ^= 1 << rng.randrange(8)
            case 1:
                content[at] = rng.choice([rng.randrange(256), rng.choice(b"0123456789")])
            case 2:
                content[at : at + size] = (rng.choice(_EDGES) % 256**size).to_bytes(size, "little")
            case 3:
                content[at : at + size] = content[other : other + size]
            case 4:
                del content[at : at + size]
            case 5:
                content[at:at] = content[other : other + size]
            case _:
                del content[at:]
    return bytes(content)


def damage_array(rng, array):
    """Mostly with values that the array has elsewhere, or nearly, since those pass its checks."""
    width = array.itemsize
    if len(array) == 0 or rng.random() < 0.05:
        return np.frombuffer(rng.randbytes(width * rng.randrange(5)), array.dtype)
    if rng.random() < 0.1:
        return np.resize(array, max(0, len(array) + rng.choice([-128, -2, -1, 1, 2, 128])))
    values = array.view(f"u{width}").copy()
    for _ in range(rng.choice([1, 1, 2, 8, 64, 256])):
        at = rng.randrange(min(len(values), rng.choice([128, 1024, len(values)])))
        old, other = int(values[at]), int(values[rng.randrange(len(values))])
        near = [other, other, old + 1, old - 1, old ^ 1 << rng.randrange(8 * width)]
        values[at] = rng.choice(near if rng.random() < 0.95 else _EDGES) % 256**width
    if rng.random() < 0.05:
        values[:] = values[rng.randrange(len(values))] if rng.random() < 0.5 else values[::-1]
    return values.view(array.dtype)


def damage_json(rng, value):
    """A copy in which one value, at any depth, is replaced or removed."""
    if isinstance(value, dict | list) and value and rng.random() < 0.95:
        copy = value.copy()
        key = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
        if rng.random() < 0.1:
            del copy[key]
        else:
            copy[key] = damage_json(rng, copy[key])
        return copy
    if type(value) is int and rng.random() < 0.5:
        return value + rng.choice([-8, -1, 1, 8])
    return rng.choice(_ODD_VALUES)
