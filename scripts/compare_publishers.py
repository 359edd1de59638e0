"""Compares tekken.json with mistral-common, and Llama's rank files with Meta's llama-models.

    pip install mistral-common==1.13.1 llama-models==0.3.0
    python scripts/compare_publishers.py

Each package holds its vocabularies. It exits with 1 if anything differs.
"""

import argparse
import sys
from importlib import import_module
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import mistral_common
from mistral_common.tokens.tokenizers.tekken import Tekkenizer
from support import HARD_TEXTS, corpus

import tokenloom


def report(name: str, found: list[list[int]], expected: list[list[int]], is_alike: bool) -> bool:
    differing = sum(ours != theirs for ours, theirs in zip(found, expected, strict=True))
    special = "equal" if is_alike else "differ"
    print(f"{name}: {differing} of {len(found):,} texts differ; the special tokens {special}")
    return is_alike and not differing


def compare_tekken(path: Path, texts: list[str]) -> bool:
    enc, theirs = tokenloom.load(path), Tekkenizer.from_file(path)
    found = enc.tokenize(texts, add_special_tokens=True).to_list()
    expected = [theirs.encode(text, bos=True, eos=False) for text in texts]
    special = {each: enc.vocab.id_to_token(each) for each in enc.vocab.special_ids}
    is_alike = special == {each: theirs.id_to_piece(each) for each in theirs.special_ids}
    return report(path.name, found, expected, is_alike and len(enc.vocab) == theirs.n_words)


def compare_llama(name: str, texts: list[str]) -> bool:
    module = import_module(f"llama_models.{name}.tokenizer")
    path = Path(module.__file__ or "").with_name("tokenizer.model")
    enc, theirs = tokenloom.load(path), module.Tokenizer(path)
    found = enc.tokenize(texts, add_special_tokens=True).to_list()
    expected = [theirs.encode(text, bos=True, eos=False, allowed_special="all") for text in texts]
    special = {enc.vocab.id_to_token(each): each for each in enc.vocab.special_ids}
    has_roles = (enc.vocab.eos_id, enc.vocab.pad_id) == (theirs.eos_id, theirs.pad_id)
    return report(name, found, expected, has_roles and special == theirs.special_tokens)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--documents", type=int, default=200, help="of each part of the corpus")
    parts = [corpus(name, parser.parse_args().documents) for name in ("en", "zh", "multi", "wide")]
    texts = [*HARD_TEXTS, *(text for part in parts for text in part)]
    tekken_files = sorted(Path(mistral_common.__file__).parent.glob("data/tekken*.json"))
    results = [compare_tekken(path, texts) for path in tekken_files]
    results += [compare_llama(name, texts) for name in ("llama3", "llama4")]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
