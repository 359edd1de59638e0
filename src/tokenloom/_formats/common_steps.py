"""Steps that SentencePiece's models have, whichever kind of file they come in."""

from tokenloom._spec import decoders, normalizers

SPACE = "▁"
NO_ACCENTS = (normalizers.Plain("NFKD"), normalizers.Plain("StripAccents"))
JOIN_PIECES = (decoders.Replace(SPACE, " "), decoders.Plain("ByteFallback"), decoders.Plain("Fuse"))
DROP_PREFIX = decoders.Strip(" ", start=1, stop=0)
