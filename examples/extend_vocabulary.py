"""Extends BERT and GPT-2 to another language, and saves folders that transformers loads.

    python examples/extend_vocabulary.py greek.txt --scripts Greek --output_dir extended

Every twentieth text is held out. On those it prints the tokens per word before and after, and the
loss that training would start from, with adapted and with random rows for the new tokens.
Needs torch and transformers, for the models.
"""

import argparse
import sys
from pathlib import Path

import text_files
import torch
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM

import tokenloom
from tokenloom.training import MaskedLM, causal_labels
from tokenloom.vocabulary import adapt_embeddings, compare, extend

MODELS = ["google-bert/bert-base-multilingual-cased", "openai-community/gpt2"]


def per_token_tables(model) -> list[torch.Tensor]:
    """The input embeddings, and the output layer's weight and bias. Tied ones come once."""
    output = model.get_output_embeddings()
    tables = [model.get_input_embeddings().weight, output.weight, output.bias]
    return list({id(table): table for table in tables if table is not None}.values())


def held_out_batch(enc, texts: list[str], is_masked: bool, length: int) -> dict:
    if is_masked:
        return MaskedLM(enc, max_length=length, seed=0, return_tensors="pt")(texts)
    batch = enc(texts, max_length=length, return_tensors="pt")
    return {**batch, "labels": causal_labels(batch)}


@torch.no_grad()
def adapt(name: str, training: list[str], held_out: list[str], given: argparse.Namespace) -> None:
    old = tokenloom.load(name)
    new = extend(old, training, new_tokens=given.new_tokens, scripts=given.scripts)
    before, after = compare([old, new], held_out).rows

    is_masked = "mask" in old.vocab.special_tokens
    kind = AutoModelForMaskedLM if is_masked else AutoModelForCausalLM
    model = kind.from_pretrained(name).eval()
    adapted = [adapt_embeddings(table, old, new) for table in per_token_tables(model)]
    batch = held_out_batch(new, held_out[: given.loss_texts], is_masked, given.max_length)

    torch.manual_seed(0)
    model.resize_token_embeddings(len(new.vocab), mean_resizing=False)
    with_random_rows = model(**batch).loss.item()
    for table, rows in zip(per_token_tables(model), adapted, strict=True):
        table.copy_(rows)
    with_adapted_rows = model(**batch).loss.item()

    folder = given.output_dir / Path(name).name
    model.save_pretrained(folder)
    new.save(folder)
    print(
        f"{folder}: {before.tokens_per_word:.2f} tokens per word, now {after.tokens_per_word:.2f}; "
        f"loss {with_random_rows:.2f} with random rows, {with_adapted_rows:.2f} with adapted ones"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path, help="text, JSON Lines, CSV, TSV, Parquet or Arrow")
    parser.add_argument("--column", help="the one with the text (default: text)")
    parser.add_argument("--models", nargs="+", default=MODELS, help="hub names or folders")
    parser.add_argument("--scripts", nargs="+", default=[], help="default: those of the text")
    parser.add_argument("--new_tokens", type=int, default=8000)
    parser.add_argument("--loss_texts", type=int, default=32, help="how many give the loss")
    parser.add_argument("--max_length", type=int, default=64, help="of those, in tokens")
    parser.add_argument("--output_dir", type=Path, default=Path("extended"))
    text_files.add_options(parser)
    given = parser.parse_args()
    try:
        reading = {"encoding": given.encoding, "quotes": given.quotes}
        rows = text_files.read_rows(given.file, given.column, [], **reading)
        texts = [text for _, text in rows if text.strip()]
        held_out = texts[::20]
        del texts[::20]
        for name in given.models:
            adapt(name, texts, held_out, given)
    except (OSError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
