"""Generates text for a batch of prompts. The same lines serve a decoder and an encoder-decoder.

    python examples/generate.py
    python examples/generate.py --model google-t5/t5-small "translate English to French: Thank you."

Needs torch and transformers, for the models.
"""

import argparse
import sys

from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

import tokenloom

PROMPTS = {
    "distilbert/distilgpt2": ["The ferry left", "When the rain had stopped, we walked down to the"],
    "google-t5/t5-small": [
        "translate English to German: The tea is ready.",
        "translate English to French: The ferry leaves at six in the morning.",
    ],
}


def generate(name: str, prompts: list[str], new_tokens: int) -> list[str]:
    has_encoder = AutoConfig.from_pretrained(name).is_encoder_decoder
    model = (AutoModelForSeq2SeqLM if has_encoder else AutoModelForCausalLM).from_pretrained(name)

    # A decoder goes on from the last column, so its padding belongs on the left.
    enc = tokenloom.load(name, padding_side="right" if has_encoder else "left")
    ids = model.generate(**enc(prompts, return_tensors="pt"), max_new_tokens=new_tokens)
    return enc.decode_text(ids, skip_special_tokens=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("prompts", nargs="*", help="default: two for each model")
    parser.add_argument(
        "--model", help="a hub name or a folder (default: distilgpt2, then t5-small)"
    )
    parser.add_argument("--new_tokens", type=int, default=16)
    given = parser.parse_args()
    if given.model and given.model not in PROMPTS and not given.prompts:
        parser.error(f"give at least one prompt for {given.model}")
    if "" in given.prompts:
        parser.error("a prompt cannot be empty")
    for name in [given.model] if given.model else PROMPTS:
        print(name)
        try:
            texts = generate(name, given.prompts or PROMPTS[name], given.new_tokens)
        except (OSError, ValueError) as error:
            sys.exit(f"{parser.prog}: {error}")
        for text in texts:
            print(f"  {text!r}")


if __name__ == "__main__":
    main()
