"""The entry point that offers vLLM `--tokenizer-mode tokenloom`.

vLLM runs it in every process, for all its users. So it lies outside the package `tokenloom`, and
only writes down where the mode is. Nothing of ours is imported until somebody chooses that mode.
"""

import logging
import sys

MODE = "tokenloom"


def register() -> None:
    """It never raises, because vLLM would then not start."""
    try:
        from vllm.tokenizers.registry import TokenizerRegistry

        if MODE not in TokenizerRegistry.tokenizers:
            TokenizerRegistry.register(MODE, f"{__name__}.mode", "Tokenizer")
        # Importing the renderers takes seconds, and some processes never need them.
        if "vllm.renderers.registry" in sys.modules:
            register_renderer()
    except Exception:
        logging.getLogger("vllm.plugins").debug("Cannot offer the mode %s", MODE, exc_info=True)


def register_renderer() -> None:
    """vLLM wants a renderer under the name of each tokenizer mode."""
    from vllm.renderers.registry import RENDERER_REGISTRY

    if MODE not in RENDERER_REGISTRY.renderers:
        RENDERER_REGISTRY.register(MODE, *RENDERER_REGISTRY.renderers["hf"])
