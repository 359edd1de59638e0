"""What a tokenizer holds beyond its JSON, and copies of a wrapped one."""

import copy
import importlib
import pickle

import pytest

import tokenloom

transformers = pytest.importorskip("transformers")

from support.tokenizer_classes import build  # noqa: E402

from tokenloom.compat.transformers import _original, _wrapped, wrap  # noqa: E402


@pytest.mark.parametrize("before_wrapping", [False, True])
def test_a_special_token_that_is_added_again_stays_special(before_wrapping):
    plain = build("GPT2")
    plain.add_tokens(["<x>"], special_tokens=True)
    wrapped = wrap(plain)
    plain.add_tokens(["<x>"])
    if before_wrapping:
        wrapped = wrap(plain)
    else:
        wrapped.add_tokens(["<x>"])
    enc = tokenloom.load(plain)
    for text in ("red<x>", "red<x>" * 40):
        ids, split = plain.encode(text), plain.encode(text, split_special_tokens=True)
        assert "<x>" not in plain.decode(ids, True) and ids != split
        assert wrapped.decode(ids, True) == plain.decode(ids, True)
        assert enc.decode_text(ids, skip_special_tokens=True) == plain.decode(ids, True)
        assert wrapped.encode(text, split_special_tokens=True) == split
        assert enc.tokenize(text, split_special_tokens=True).ids.tolist() == split


def test_clip_decodes_words():
    wrapped = wrap(build("CLIP"))
    for text in ("a ox", " ".join(["a ox"] * 40)):
        assert wrapped.decode(wrapped.encode(text), skip_special_tokens=True) == text


def with_own_reduce(tokenizer):
    """A server's way to cache properties: a shallow copy, given a subclass."""

    class Cached(type(tokenizer)):
        def __reduce__(self):
            return with_own_reduce, (tokenizer,)

    cached = copy.copy(tokenizer)
    cached.__class__ = Cached
    return cached


def test_copies_work_and_share_the_tables():
    wrapped = wrap(build("Bert"))
    copies = [copy.copy(wrapped), copy.deepcopy(wrapped), pickle.loads(pickle.dumps(wrapped))]
    copies.append(copy.deepcopy(with_own_reduce(wrapped)))
    assert type(copies[-1]).__name__ == "Cached"
    for each in copies:
        assert each("red fox") == wrapped("red fox")
        assert _wrapped._engine(each) is _wrapped._engine(wrapped) is not None
    copies[1].add_tokens(["red fox"])
    assert copies[1].tokenize("red fox") == ["red fox"] != wrapped.tokenize("red fox")


@pytest.mark.parametrize("version", ["4.57.6", "5.0.0", "6.0.0.dev0"])
def test_another_version_of_transformers_is_named(version, monkeypatch):
    monkeypatch.setattr("transformers.__version__", version)
    spec = importlib.util.spec_from_file_location("again", _original.__file__)
    with pytest.raises(ImportError, match=rf"this is {version}.*tokenloom\.load"):
        spec.loader.exec_module(importlib.util.module_from_spec(spec))
