"""vLLM's tokenizer mode `tokenloom`: the tokenizer of its mode `hf`, run on tokenloom."""

from pathlib import Path
from typing import Any

from vllm.tokenizers import get_tokenizer
from vllm.tokenizers.hf import get_cached_tokenizer

from _tokenloom_vllm import register_renderer
from tokenloom.compat.transformers import wrap

register_renderer()  # vLLM loads a mode's tokenizer before it looks for its renderer.


class Tokenizer:
    @classmethod
    def from_pretrained(cls, path_or_repo_id: str | Path, *arguments: Any, **options: Any) -> Any:
        """vLLM does the loading, so that all its corrections for particular models still apply."""
        cached = get_tokenizer(path_or_repo_id, *arguments, tokenizer_mode="hf", **options)
        # That is an instance of a local class, which only vLLM can copy and pickle. So the
        # tokenizer that it was made from is wrapped, and then given such a class in turn.
        _, (loaded,) = cached.__reduce__()
        loaded.name_or_path = cached.name_or_path
        return get_cached_tokenizer(wrap(loaded))
