"""Builds real xgrammar and llguidance tokenizers from `token_bytes`, as docs/serving.md shows.

    pip install xgrammar llguidance
    python scripts/check_grammars.py [MODEL...]

At each step of a JSON reply, an engine must allow the tokens that it allows when it has read the
tokenizer itself. The models are those of tests/support.
"""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import llguidance
import numpy as np
import xgrammar
from support import tokenizer_json
from transformers import TokenizersBackend

import tokenloom

END_TOKENS = {"gpt2": "<|endoftext|>", "mistral": "</s>", "qwen": "<|im_end|>"}
SCHEMA = json.dumps(
    {
        "type": "object",
        "properties": {"bird": {"type": "string"}, "legs": {"type": "integer"}},
        "required": ["bird", "legs"],
        "additionalProperties": False,
    }
)
REPLY = '{"bird": "a café\'s 🦩 火烈鸟", "legs": 12}'
PADDING = 40  # The model has this many more outputs than tokens.


def xgrammar_masks(info, ids):
    matcher = xgrammar.GrammarMatcher(xgrammar.GrammarCompiler(info).compile_json_schema(SCHEMA))
    for token_id in ids:
        mask = xgrammar.allocate_token_bitmask(1, info.vocab_size)
        matcher.fill_next_token_bitmask(mask)
        yield mask.numpy().tobytes()
        assert matcher.accept_token(token_id)
    assert matcher.is_terminated()


def llguidance_masks(tokenizer, ids):
    matcher = llguidance.LLMatcher(tokenizer, llguidance.LLMatcher.grammar_from_json_schema(SCHEMA))
    for token_id in ids:
        yield matcher.compute_bitmask()
        assert matcher.consume_token(token_id), matcher.get_error()
    assert matcher.is_accepting()


def allowed(mask):
    return set(np.flatnonzero(np.unpackbits(np.frombuffer(mask, np.uint8), bitorder="little")))


def from_the_manual(enc, width):
    """Runs the example of docs/serving.md."""
    page = (Path(__file__).parents[1] / "docs" / "serving.md").read_text(encoding="utf-8")
    names = {"enc": enc, "width": width}
    exec(page.split("```py\n")[1].split("```")[0], names)
    return names["info"], names["tokenizer"]


def check(model):
    path = str(tokenizer_json(model))
    enc = tokenloom.load(path, eos_token=END_TOKENS[model])
    width, end, special = len(enc.vocab) + PADDING, enc.vocab.eos_id, enc.vocab.special_ids
    # After a line feed, a reply has no leading space in any model.
    ids = enc.tokenize(f"\n{REPLY}").ids.tolist()[len(enc.tokenize("\n").ids) :]
    assert enc.stream(prompt=[end]).push(ids) == REPLY

    info, tokenizer = from_the_manual(enc, width)
    assert tokenizer.decode_bytes(tokenizer.tokenize_str(REPLY)) == REPLY.encode()
    own_info = xgrammar.TokenizerInfo.from_huggingface(
        TokenizersBackend(tokenizer_file=path), vocab_size=width, stop_token_ids=[end]
    )
    own_tokenizer = llguidance.LLTokenizer(path, n_vocab=width, eos_token=end)
    engines = [
        ("xgrammar", xgrammar_masks, info, own_info),
        ("llguidance", llguidance_masks, tokenizer, own_tokenizer),
    ]
    for name, masks, *pair in engines:
        for ours, own in zip(*(masks(each, [*ids, end]) for each in pair), strict=True):
            # By itself, xgrammar lets a special token's text be part of a JSON string.
            assert allowed(ours) == allowed(own) - (special - {end}), (
                name,
                allowed(ours) ^ allowed(own),
            )
        print(f"{model}, {name}: the same {len(ids) + 1} masks of {width:,} ids", flush=True)


if __name__ == "__main__":
    for model in sys.argv[1:] or END_TOKENS:
        check(model)
