"""Builds our decoder from a reference tokenizer, without the encoding engine."""

import dataclasses
import functools

from support import reference
from tokenloom._compiler.decoding import compile_decoding
from tokenloom._formats.readers.tokenizer_json import parse
from tokenloom._runtime.decoding import Decoding
from tokenloom._spec.settings import Settings


def tables_of(tokenizer, *, clean_up=False):
    spec = parse(tokenizer.to_str(), origin="test")
    spec = dataclasses.replace(spec, settings=Settings(clean_up_spaces=clean_up))
    forms = {token: token.content for token in spec.added_tokens}
    for token in spec.added_tokens:
        if token.normalized and tokenizer.normalizer:
            forms[token] = tokenizer.normalizer.normalize_str(token.content)
    return compile_decoding(spec, forms)


def decoding_of(tokenizer, *, clean_up=False, threads=1):
    tables = tables_of(tokenizer, clean_up=clean_up)
    return Decoding(lambda: tables, threads)


@functools.cache
def model_decoding(model):
    return decoding_of(reference(model))


def toy(tokens, decoder, *, added=(), special=()):
    """A reference tokenizer whose ids number `tokens`, then `added`, then `special`."""
    from tokenizers import Tokenizer, models

    tokenizer = Tokenizer(models.WordLevel({token: i for i, token in enumerate(tokens)}, "?"))
    if decoder is not None:
        tokenizer.decoder = decoder
    tokenizer.add_tokens(list(added))
    tokenizer.add_special_tokens(list(special))
    return tokenizer


def streamed(decoding, ids, **options):
    stream = decoding.stream(**options)
    return [*map(stream.push, ids), stream.flush()]
