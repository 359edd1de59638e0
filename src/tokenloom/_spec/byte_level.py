"""GPT-2's spelling of bytes as printable characters, and its split pattern."""

_PRINTABLE = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
_SHIFTED = [byte for byte in range(256) if byte not in _PRINTABLE]

# ALPHABET[b] stands for the byte b: itself if printable, else the next character from U+0100.
ALPHABET = "".join(chr(b if b in _PRINTABLE else 0x100 + _SHIFTED.index(b)) for b in range(256))

SPLIT_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
