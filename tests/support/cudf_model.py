"""cuDF's hash lookup and its rows, written plainly from their description and apart from ours."""

from pathlib import Path


def key_of(token):
    key = 0
    for char in token:
        key = (key * 65599 + ord(char)) % 2**48
    return key


def _spread(key, a, b, n):
    return (a * key + b) % 2**64 % 281474976710677 % n


class HashFile:
    """As strict as cuDF: one space in a bin's line, and 16 bits for counts of bins and offsets."""

    def __init__(self, path):
        *lines, rest = Path(path).read_bytes().decode("ascii").split("\n")
        assert rest == ""
        self.a, self.b, count = map(int, lines[:3])
        self.bins = [tuple(map(int, line.split(" "))) for line in lines[3 : 3 + count]]
        slot_count, *self.slots, self.unknown, self.first, self.separator = map(
            int, lines[3 + count :]
        )
        assert slot_count == len(self.slots)
        assert max(self.a, self.b) < 2**31
        assert max(count, *(offset for _, offset in self.bins)) < 2**16

    def place(self, token):
        """The token's bin, that bin's offset and size, and the position in it."""
        key = key_of(token)
        number = _spread(key, self.a, self.b, len(self.bins))
        coefficient, offset = self.bins[number]
        size = coefficient & 255
        position = _spread(key, coefficient >> 16, coefficient >> 9 & 127, size) if size else None
        return number, offset, size, position

    def find(self, token):
        _, offset, size, position = self.place(token)
        if size and (slot := self.slots[offset + position]) >> 16 == key_of(token):
            return slot & 65535
        return None


def windows(ids, length, step):
    """One string's rows of ids, not yet padded."""
    rows = [ids[:length]]
    while (len(rows) - 1) * step + length < len(ids):
        rows.append(ids[len(rows) * step :][:length])
    return rows
