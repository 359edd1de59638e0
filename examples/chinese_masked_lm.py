"""Trains a masked language model on Chinese text, hiding whole words.

    python examples/chinese_masked_lm.py --train news.txt --dev held-out.txt --output_dir model
    python examples/chinese_masked_lm.py --train news.jsonl --small --lr 1e-3 --max_steps 200

A file has a text on each line, or is a table with a column "text". If its rows also have "words",
those are used in place of the segmenter's. A long text is cut into as many rows as it needs.

Needs torch and transformers.
"""

import argparse
import sys
from pathlib import Path

import finetuning
import text_files
import torch
import transformers
from finetuning import positive
from torch.utils.data import DataLoader
from tqdm import tqdm

import tokenloom
from tokenloom.training import MaskedLM


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add, default = parser.add_argument, " (default: %(default)s)"
    add("--train", type=Path, required=True, help="the file to train on")
    add("--dev", type=Path, help="a file to score on, before and after")
    add("--model", default="google-bert/bert-base-chinese", help="a name or a folder" + default)
    add("--small", action="store_true", help="train a small BERT from scratch, on that vocabulary")
    add("--max_len", type=positive, default=128, help="the most tokens in a row" + default)
    add(
        "--round_to",
        type=positive,
        help="round each batch's width up to a multiple of this; the width can pass max_len",
    )
    add("--rate", type=float, default=0.15, help="the share of tokens to predict" + default)
    add("--spans", type=float, nargs="+", help="weights of spans of 1, 2... words, as in 4 3 2 1")
    add("--batch_size", type=positive, default=32, help="texts in a step" + default)
    add("--epochs", type=positive, default=3, help=default)
    add("--max_steps", type=positive, help="stop after this many steps")
    add("--lr", type=float, default=5e-5, help="the peak learning rate" + default)
    add("--workers", type=int, default=0, help="processes that make batches" + default)
    add("--seed", type=int, default=0, help=default)
    add("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    add("--output_dir", type=Path, help="save the model and its tokenizer here")
    text_files.add_options(parser)
    return parser.parse_args()


def read_rows(path: Path, options: argparse.Namespace) -> list[dict]:
    reading = {"encoding": options.encoding, "quotes": options.quotes}
    kept = ["words"] if "words" in text_files.column_names(path, **reading) else []
    rows = [
        {"text": text} | ({"words": words[0]} if words and words[0] is not None else {})
        for _, text, *words in text_files.read_rows(path, None, kept, **reading)
        if text.strip()
    ]
    if not rows:
        raise ValueError(f"{path} has no text")
    return rows


def load_model(enc: tokenloom.TextEncoder, options: argparse.Namespace):
    torch.manual_seed(options.seed)
    if not options.small:
        return transformers.AutoModelForMaskedLM.from_pretrained(options.model)
    config = transformers.BertConfig(
        vocab_size=len(enc.vocab), pad_token_id=enc.vocab.pad_id, **finetuning.SMALL_MODELS["bert"]
    )
    return transformers.BertForMaskedLM(config)


def train(model, masker: MaskedLM, rows: list[dict], options: argparse.Namespace) -> None:
    loader = DataLoader(
        rows,
        batch_size=options.batch_size,
        shuffle=True,
        generator=torch.Generator().manual_seed(options.seed),
        collate_fn=masker,
        num_workers=options.workers,
        persistent_workers=options.workers > 0,
    )
    finetuning.train(model, loader, masker.set_epoch, options)


@torch.no_grad()
def score(model, masker: MaskedLM, rows: list[dict], options: argparse.Namespace) -> str:
    model.eval()
    masker.set_epoch(0)  # The same masks each time, so that scores compare.
    loss = right = count = 0
    for batch in tqdm(DataLoader(rows, options.batch_size, collate_fn=masker), "scoring"):
        batch = batch.to(options.device)
        labels = batch.pop("labels")
        logits, labels = model(**batch).logits[labels != -100], labels[labels != -100]
        loss += torch.nn.functional.cross_entropy(logits, labels, reduction="sum").item()
        right += (logits.argmax(-1) == labels).sum().item()
        count += len(labels)
    return (
        f"loss {loss / max(count, 1):.3f}, accuracy {right / max(count, 1):.1%} of {count} tokens"
    )


def main(options: argparse.Namespace) -> None:
    finetuning.prepare_output(options.output_dir)
    train_rows, dev_rows = (p and read_rows(p, options) for p in (options.train, options.dev))
    enc = tokenloom.load(options.model)
    masker = MaskedLM(
        enc,
        whole_word=True,
        rate=options.rate,
        spans=options.spans,
        seed=options.seed,
        max_length=options.max_len,
        overlap=0,
        round_to=options.round_to,
        return_tensors="pt",
    )
    model = load_model(enc, options).to(options.device)
    if dev_rows:
        print("before:", score(model, masker, dev_rows, options))
    train(model, masker, train_rows, options)
    if dev_rows:
        print("after:", score(model, masker, dev_rows, options))
    if options.output_dir:
        finetuning.save(enc, model, options.output_dir)


if __name__ == "__main__":
    try:
        main(parse_options())
    except (OSError, ValueError) as error:
        sys.exit(f"{Path(__file__).name}: {error}")
