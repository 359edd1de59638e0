"""The replacements, in order, that take out the spaces which splitting put into English text."""

_PUNCTUATION = ((" .", "."), (" ?", "?"), (" !", "!"), (" ,", ","), (" ' ", "'"))
_CONTRACTIONS = tuple((f" {ending}", ending) for ending in ("n't", "'m", "'s", "'ve", "'re"))

# What transformers does to a whole text under clean_up_tokenization_spaces.
TEXT_CLEAN_UP = _PUNCTUATION + _CONTRACTIONS

# What the WordPiece and CTC decoders do to each token under `cleanup`.
TOKEN_CLEAN_UP = (*_PUNCTUATION, *_CONTRACTIONS[:2], (" do not", " don't"), *_CONTRACTIONS[2:])
