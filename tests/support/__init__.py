"""What the tests share: real tokenizers, outside data and hard texts."""

import functools
import json
import lzma
from itertools import islice
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT.parent / "shared" / "data"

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

with (Path(__file__).parent / "hard-texts.jsonl").open(encoding="utf-8") as _lines:
    HARD_TEXTS = [json.loads(line)["text"] for line in _lines]


def data(relative):
    """A file of the outside data; skips the test where that is absent."""
    path = DATA / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/data/{relative}")
    return path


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
    return data(f"tokenizers/{DATA_MODELS[model]}")


@functools.cache
def reference(model):
    """tokenizers 0.23.3 without stored padding or truncation. Shared: do not change it."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(tokenizer_json(model)))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def corpus(name, documents=None):
    """The first documents of en, zh, multi or short, which are a fair sample."""
    with lzma.open(data(f"corpus/{name}.jsonl.xz"), "rt", encoding="utf-8") as lines:
        return [json.loads(line)["text"] for line in islice(lines, documents)]
