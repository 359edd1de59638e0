"""The benchmarks' texts and tokenizers, and files of them that any interpreter reads quickly."""

import argparse
import functools
import hashlib
import json
import lzma
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

HUB_MODELS = {
    "bert": "google-bert/bert-base-uncased",
    "bert-chinese": "google-bert/bert-base-chinese",
    "bert-multi": "google-bert/bert-base-multilingual-cased",
    "gpt2": "openai-community/gpt2",
    "t5": "google-t5/t5-small",
    "xlmr": "FacebookAI/xlm-roberta-base",
}
LOCAL_MODELS = {
    "deepseek": "today/deepseek-v4.json.xz",
    "gemma": "today/gemma4.json.xz",
    "llama3": "today/llama3.json.xz",
    "mistral": "derived/mistral-v1-metaspace.json",
    "o200k": "tiktoken/o200k_base.tiktoken",
    "qwen": "derived/qwen.json",
}


def read_corpus(folder: Path, name: str, megabytes: float | None = None) -> list[str]:
    """The documents of en, wide, short, zh, multi or code (this interpreter's standard library)."""
    documents = _standard_library() if name == "code" else _json_lines(folder, name)
    return prefix(documents, megabytes)


def prefix(texts: Iterable[str], megabytes: float | None) -> list[str]:
    """The first texts that together reach this size."""
    if megabytes is None:
        return list(texts)
    taken, size = [], 0
    for text in texts:
        taken.append(text)
        size += len(text.encode())
        if size >= megabytes * 1e6:
            break
    return taken


def _json_lines(folder: Path, name: str) -> Iterator[str]:
    plain = folder / f"{name}.jsonl"
    with plain.open("rb") if plain.exists() else lzma.open(f"{plain}.xz") as lines:
        for line in lines:
            yield json.loads(line)["text"]


def _standard_library() -> Iterator[str]:
    root = Path(sysconfig.get_path("stdlib"))
    left_out = {"test", "tests", "idle_test", "site-packages"}
    for path in sorted(root.rglob("*.py")):
        if left_out.isdisjoint(path.relative_to(root).parts):
            yield path.read_text(encoding="utf-8", errors="replace")


class Inputs:
    """Prepared inputs, named for their content, so that later runs reuse them."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._corpus = options.corpus
        self._megabytes = options.megabytes
        self._tokenizers = options.tokenizers or options.corpus.parent / "tokenizers"
        self.cache = options.environments.absolute() / "cache"
        self.cache.mkdir(parents=True, exist_ok=True)
        self.texts = functools.cache(self._texts)
        self.tokenizer = functools.cache(self._tokenizer)

    def published_tokenizer(self, model: str) -> Path:
        """The model's tokenizer file as it was published."""
        if model in LOCAL_MODELS:
            return self._tokenizers / LOCAL_MODELS[model]
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(HUB_MODELS[model], "tokenizer.json"))

    def _tokenizer(self, model: str) -> Path:
        """A tokenizer.json without stored padding or truncation, which only some peers apply."""
        path = self.published_tokenizer(model)
        if path.suffix == ".tiktoken":
            import tokenloom

            tokenloom.load(path).save(converted := self.cache / "converted.json")
            path = converted
        content = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        parsed = json.loads(content)
        if parsed.get("padding") or parsed.get("truncation"):
            parsed.update(padding=None, truncation=None)
            content = json.dumps(parsed, ensure_ascii=False).encode()
        return self._store(model, content)

    def _texts(self, name: str, megabytes: float | None = None) -> Path:
        """A file with one JSON list of the corpus's documents."""
        documents = read_corpus(self._corpus, name, self._megabytes or megabytes)
        return self._store(name, json.dumps(documents, ensure_ascii=False).encode())

    def _store(self, name: str, content: bytes) -> Path:
        path = self.cache / f"{name}-{hashlib.sha256(content).hexdigest()[:12]}.json"
        if not path.exists():
            partial = path.with_suffix(".partial")
            partial.write_bytes(content)
            partial.replace(path)
        return path
