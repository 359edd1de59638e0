"""A small tekken.json."""

import base64


def tekken_document(**changes):
    """Ids 0 to 29 are special, the bytes follow, and then ab and abc. The rank of cd has no id."""
    tokens = [*(bytes([byte]) for byte in range(256)), b"ab", b"abc", b"cd"]
    return {
        "config": {
            "pattern": r"\p{L}+|\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))|[^\p{L}\p{N}]",
            "default_vocab_size": 288,
            "default_num_special_tokens": 30,
            "version": "v3",
        },
        "vocab": [
            {
                "rank": rank,
                "token_bytes": base64.b64encode(token).decode(),
                "token_str": token.decode() if token.isascii() else None,
            }
            for rank, token in enumerate(tokens)
        ],
    } | changes
