import json
import warnings
from pathlib import Path

import pytest
from support import HARD_TEXTS

import tokenloom


@pytest.fixture(scope="session")
def reference():
    """A small byte-level BPE with a template, trained here so that these tests need no hub."""
    from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(
        vocab_size=600,
        special_tokens=["<s>", "<|endoftext|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(HARD_TEXTS, trainer)
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A", pair="<s> $A $B", special_tokens=[("<s>", 0)]
    )
    tokenizer.encode_special_tokens = True
    return tokenizer


@pytest.fixture(scope="session")
def model(reference, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "tokenizer.json"
    reference.save(str(path))
    return str(path)


@pytest.fixture(scope="session")
def enc(model):
    return tokenloom.load(model)


@pytest.fixture(scope="session")
def expected(reference):
    """The reference's ids for each hard text."""
    return [row.ids for row in reference.encode_batch(HARD_TEXTS, add_special_tokens=False)]


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    """The hard texts as JSON Lines, in the working folder."""
    monkeypatch.chdir(tmp_path)
    warnings.filterwarnings("ignore", ".*empty")  # Some of them are. pytest restores the filters.
    rows = [json.dumps({"n": n, "text": text}) + "\n" for n, text in enumerate(HARD_TEXTS)]
    Path("corpus.jsonl").write_text("".join(rows))
    return Path("corpus.jsonl")


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file in the working folder, and gives its name."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write
