"""Fine-tunes a chat model: from a file of conversations to packed shards to training steps.

    python examples/finetune_chat.py
    python examples/finetune_chat.py chats.jsonl --length 2048 --steps 500 --save tuned

The file is any that `tokenloom shard --chat` reads. Without one, a few made-up conversations are
used. Needs torch and transformers, for the model.
"""

import argparse
import itertools
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader
from transformers import AutoModelForCausalLM

import tokenloom
from tokenloom.corpus import Shards, shard
from tokenloom.training import PackedCollator

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def write_sample(path: Path) -> None:
    with path.open("w", encoding="utf-8") as lines:
        for a, b in itertools.product(range(2, 10), repeat=2):
            question, answer = f"What is {a} times {b}?", f"Arr, that be {a * b}."
            row = {"system": "Talk like a pirate.", "prompt": question, "completion": answer}
            lines.write(json.dumps(row) + "\n")


@torch.no_grad()
def packed_and_apart(model: Any, batch: tokenloom.Batch) -> tuple[float, float]:
    """The loss of a packed batch, and that of its conversations when each is run alone."""
    total, count = 0.0, 0
    for start, end in itertools.pairwise(batch["cu_seq_lens_q"].tolist()):
        ids, labels = batch["input_ids"][:, start:end], batch["labels"][:, start:end]
        if targets := int((labels != -100).sum()):
            total += model(input_ids=ids, labels=labels).loss.item() * targets
            count += targets
    return model(**batch).loss.item(), total / count


def finetune(given: argparse.Namespace, work: Path) -> None:
    if not given.files:
        write_sample(work / "chats.jsonl")
    enc = tokenloom.load(given.model)
    folder = given.shards or work / "shards"
    manifest = shard(enc, given.files or work / "chats.jsonl", folder, chat=True, pack=given.length)
    rows = Shards(folder, columns=["input_ids", "labels"])
    if not manifest or not manifest["labelled_tokens"]:
        raise ValueError("no token is labelled, so there is nothing to learn")
    print(f"{manifest['documents']:,} conversations in {len(rows):,} packed rows")

    torch.manual_seed(0)
    collator = PackedCollator(enc, return_tensors="pt")
    loader = DataLoader(rows, batch_size=given.rows, shuffle=True, collate_fn=collator)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = AutoModelForCausalLM.from_pretrained(given.model, dtype=torch.float32).to(device)
    # A batch without any label, which truncation can leave, would have a loss of NaN.
    epochs = itertools.chain.from_iterable(itertools.repeat(loader))
    batches = (batch.to(device) for batch in epochs if (batch["labels"] != -100).any())
    packed, apart = packed_and_apart(model.eval(), next(batches))
    print(f"loss of one batch: {packed:.6f} packed, {apart:.6f} apart")

    optimizer = torch.optim.AdamW(model.train().parameters(), lr=given.learning_rate, fused=True)
    for step, batch in enumerate(itertools.islice(batches, given.steps), 1):
        loss = model(**batch).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        print(f"step {step}: loss {loss.item():.4f}")
    if given.save:
        model.save_pretrained(given.save)
        enc.save(f"{given.save}/")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="*", help="JSON Lines or Parquet files of conversations")
    parser.add_argument("--model", default=MODEL, help=f"a hub name or a folder (default: {MODEL})")
    parser.add_argument("--length", type=int, default=256, help="tokens in a packed row")
    parser.add_argument("--rows", type=int, default=1, help="packed rows in a batch")
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--learning_rate", type=float, default=1e-4)
    parser.add_argument("--shards", help="a folder in which to keep the shards")
    parser.add_argument("--save", help="a folder for the tuned model and its tokenizer")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        try:
            finetune(given, Path(work))
        except (OSError, ValueError) as error:
            sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
