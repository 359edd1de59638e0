"""Makes the characters visible that a terminal or a browser would obey or hide."""


def printable(text: str) -> str:
    """With every control or invisible character as its escape."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def token_escape(char: str) -> str:
    """Like `printable`, but a byte of an incomplete character is spelled as in SentencePiece."""
    return f"<0x{ord(char) - 0xDC00:02X}>" if "\udc80" <= char <= "\udcff" else printable(char)
