"""Seeded text that is dense in what trips tokenizers."""

import random

FRAGMENTS = [
    *"aabbcdeisStxZ0129",
    *"      \n\n\t\r",
    *".,'-_<>[]|#\"`=/$",
    *["'s", "'ll", "ing", "the", "ab", "  ", "\r\n", "``", "''", "##", "123"],
    *"\x00\x01\x0b\x1c\x7f\x85\xa0\xad\u2003\u200b\u200d\u2028\u3000\ufeff\ufffd",
    *"éßÅİſΣςЖяё²½ﬁａ´▁Ġ€…",
    *"\u0301\u0308\u0316\u0323\u0338\u0344\u034f\u0600\u093c\u093e\u094d\u0e31\u0e33\ufe0f",
    *"中文一的，。かーカ한\u1100\u1161\u11a8कกع",
    *"😀🇫🇷\U0001d165\U0001d16d\U00020000\U000e0001",
]


def random_text(rng, extra=(), most=14):
    parts = []
    for _ in range(rng.randrange(most + 1)):
        draw = rng.random()
        if draw < 0.1 and extra:
            parts.append(rng.choice(extra))
        elif draw > 0.96:
            parts.append(random_char(rng))
        else:
            parts.append(rng.choice(FRAGMENTS) * rng.choice([1, 1, 1, 1, 2, 3]))
    return "".join(parts)


def random_texts(seed, count, extra=(), most=14):
    rng = random.Random(seed)
    return [random_text(rng, extra, most) for _ in range(count)]


def random_char(rng):
    code = rng.randrange(rng.choice([0x800, 0x3400, 0x10000, 0x20000, 0x110000]))
    return "?" if 0xD800 <= code < 0xE000 else chr(code)
