"""What the tests share: real tokenizers, outside data and hard texts."""

import atexit
import functools
import json
import lzma
import os
import tempfile
from itertools import islice
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("TOKENLOOM_TEST_DATA") or ROOT.parent / "shared" / "data").absolute()

HUB_MODELS = {
    "bert": "google-bert/bert-base-uncased",
    "bert-cased": "google-bert/bert-base-cased",
    "bert-chinese": "google-bert/bert-base-chinese",
    "bert-multi": "google-bert/bert-base-multilingual-cased",
    "mpnet": "sentence-transformers/all-mpnet-base-v2",
    "gpt2": "openai-community/gpt2",
    "roberta": "FacebookAI/roberta-base",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "modernbert": "answerdotai/ModernBERT-base",
    "t5": "google-t5/t5-small",
    "xlmr": "FacebookAI/xlm-roberta-base",
}
DATA_MODELS = {
    "albert": "albert-base-v2/tokenizer.json",
    "clip": "derived/clip.json",
    "dolma2": "olmo/allenai_dolma2.json",
    "mistral": "derived/mistral-v1-metaspace.json",
    "mistral-legacy": "derived/mistral-v1-legacy.json",
    "neox": "olmo/allenai_gpt-neox-olmo-dolma-v1_5.json",
    "pythia": "pythia-70m/tokenizer.json",
    "qwen": "derived/qwen.json",
    "tekken": "derived/tekken.json",
    "xlnet": "derived/xlnet.json",
}
MODELS = [*HUB_MODELS, *DATA_MODELS]
# These take seconds to load into the reference, so only tests/parity uses them.
LARGE_MODELS = {name: f"today/{name}.json.xz" for name in ("llama3", "gemma4", "deepseek-v4")}

# Files of the outside data that the hub has too, under their repository and name.
ON_THE_HUB = {
    "cudf/clx/bert-base-cased-vocab.txt": (HUB_MODELS["bert-cased"], "vocab.txt"),
    "cudf/clx/bert-base-uncased-vocab.txt": (HUB_MODELS["bert"], "vocab.txt"),
    "tasks/bert-base-chinese-vocab.txt": (HUB_MODELS["bert-chinese"], "vocab.txt"),
    "tokenizers/albert-base-v2/spiece.model": ("albert/albert-base-v2", "spiece.model"),
    "tokenizers/albert-base-v2/tokenizer.json": ("albert/albert-base-v2", "tokenizer.json"),
    "tokenizers/pythia-70m/tokenizer.json": ("EleutherAI/pythia-70m", "tokenizer.json"),
}

with (Path(__file__).parent / "hard-texts.jsonl").open(encoding="utf-8") as _lines:
    HARD_TEXTS = [json.loads(line)["text"] for line in _lines]


def data(relative):
    """A file of the outside data; skips the test where that is absent."""
    path = DATA / relative
    if path.exists():
        return path
    if relative in ON_THE_HUB:
        return hub_file(*ON_THE_HUB[relative])
    pytest.skip(f"needs {relative} in $TOKENLOOM_TEST_DATA (see docs/testing.md)")


@functools.cache
def hub_file(repo, filename):
    """A file from the Hugging Face hub; skips the test where it cannot be had."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repo, filename))
    except OSError as error:
        pytest.skip(f"needs {repo} from the Hugging Face hub ({type(error).__name__})")


def hub_name(repo):
    """The name itself, once it is known to be reachable."""
    hub_file(repo, "config.json")
    return repo


def tokenizer_json(model):
    if model in HUB_MODELS:
        return hub_file(HUB_MODELS[model], "tokenizer.json")
    if model in LARGE_MODELS:
        return _decompressed(data(f"tokenizers/{LARGE_MODELS[model]}"))
    return data(f"tokenizers/{DATA_MODELS[model]}")


@functools.cache
def _decompressed(path):
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    copy = Path(folder.name) / path.stem
    copy.write_bytes(lzma.decompress(path.read_bytes()))
    return copy


@functools.cache
def reference(model):
    """tokenizers 0.23.3 without stored padding or truncation. Shared: do not change it."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(tokenizer_json(model)))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def corpus(name, documents=None):
    """The first documents of en, zh, multi, wide or short, which are a fair sample."""
    with lzma.open(data(f"corpus/{name}.jsonl.xz"), "rt", encoding="utf-8") as lines:
        return [json.loads(line)["text"] for line in islice(lines, documents)]


def corpus_if_present(name, documents):
    """For a test that has other text too, and so need not skip."""
    return corpus(name, documents) if (DATA / "corpus").is_dir() else []
