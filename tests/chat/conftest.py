import pytest
from support import HUB_MODELS, hub_name

import tokenloom


@pytest.fixture(scope="session")
def smol():
    return tokenloom.load(hub_name(HUB_MODELS["smollm2"]))


@pytest.fixture(scope="session")
def with_template():
    """A small encoder whose tokens are the words of its text."""
    tokenizers = pytest.importorskip("tokenizers")

    def build(template, words=(), special=(), normalizer=None):
        vocabulary = {word: i for i, word in enumerate(["?", *words])}
        tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "?"))
        tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
        tokenizer.normalizer = normalizer
        tokenizer.add_special_tokens(list(special))
        return tokenloom.load(tokenizer, chat_template=template)

    return build
