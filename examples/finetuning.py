"""What the training scripts share: their options, the model and the training loop."""

import argparse
import sys
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import torch
import transformers
from torch.utils.data import DataLoader
from tqdm import tqdm

import tokenloom
from tokenloom.training import BucketSampler

SMALL_MODELS = {
    "bert": {
        "hidden_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 128,
    },
    "xlnet": {"d_model": 64, "n_layer": 2, "n_head": 2, "d_inner": 128},
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
    return int(text)


def parser(description: str, *, max_len: int, batch_size: int) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = options.add_argument
    model = options.add_mutually_exclusive_group(required=True)
    model.add_argument("--model", help="a Hugging Face name or a folder, such as a BERT or XLNet")
    model.add_argument(
        "--random_model",
        choices=SMALL_MODELS,
        help="a small model with random weights, to try the pipeline; needs --tokenizer",
    )
    add("--tokenizer", help="a name, folder or file such as spiece.model (default: the model's)")
    add("--train", type=Path, help="the file to train on")
    add("--dev", type=Path, help="the file to score on")
    add(
        "--max_len",
        type=positive,
        default=max_len,
        help="cut each row to this many tokens, special ones included (default: %(default)s)",
    )
    add(
        "--round_to",
        type=positive,
        help="round each batch's width up to a multiple of this. It never cuts, so the width can "
        "pass max_len: a longest row of 100 becomes 160 with --round_to 80",
    )
    add("--batch_size", type=positive, default=batch_size, help="(default: %(default)s)")
    add("--epochs", type=positive, default=3, help="(default: %(default)s)")
    add("--max_steps", type=positive, help="stop training after this many steps")
    add("--lr", type=float, default=3e-5, help="the peak learning rate (default: %(default)s)")
    add("--seed", type=int, default=0, help="(default: %(default)s)")
    add("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    add("--output_dir", type=Path, help="save the model and its tokenizer here")
    return options


def run(main: Callable[[argparse.Namespace], None], options: argparse.ArgumentParser) -> None:
    given = options.parse_args()
    if not (given.train or given.dev or getattr(given, "test", None)):
        options.error("give --train, --dev or both")
    if given.random_model and not given.tokenizer:
        options.error("--random_model needs --tokenizer")
    try:
        prepare_output(given.output_dir)
        main(given)
    except (OSError, ValueError) as error:
        sys.exit(f"{options.prog}: {error}")


def prepare_output(folder: Path | None) -> None:
    """A folder that cannot be made must stop the script before it trains, not after."""
    try:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OSError(f"cannot make {folder} ({error.strerror}); change --output_dir") from None


def load(options: argparse.Namespace, auto_class: type, **settings):
    """The encoder and the model. The encoder knows the layout, so no caller asks which it is."""
    torch.manual_seed(options.seed)
    if options.random_model:
        settings |= SMALL_MODELS[options.random_model]
        config = transformers.AutoConfig.for_model(options.random_model, **settings)
        enc = load_encoder(options.tokenizer, config)
        config.vocab_size = len(enc.vocab)
        model = auto_class.from_config(config)
        print(f"This is a small {options.random_model} with random weights; expect low scores.")
    else:
        model = auto_class.from_pretrained(options.model, **settings)
        enc = load_encoder(options.tokenizer or options.model, model.config)
    if options.max_len > (enc.model_max_length or options.max_len):
        raise ValueError(f"this model takes {enc.model_max_length} tokens; lower --max_len")
    return enc, model.to(options.device)


def load_encoder(source: str, config) -> tokenloom.TextEncoder:
    """A lone tokenizer file says neither its model's type nor its limit; a compiled one does."""
    known = {} if source.endswith(".loom") else {"model_type": config.model_type}
    if getattr(config, "max_position_embeddings", -1) > 0:  # XLNet has no limit, and says -1.
        known["model_max_length"] = config.max_position_embeddings
    return tokenloom.load(source, **known)


def batches(rows: tokenloom.Tokens, collate, options, *, shuffle: bool) -> DataLoader:
    """`collate` gets the numbers of a batch's rows."""
    sampler = BucketSampler(
        rows,
        batch_size=options.batch_size,
        round_to=options.round_to,
        shuffle=shuffle,
        seed=options.seed,
    )
    print(f"{len(rows)} rows in {len(sampler)} batches, {sampler.padding_waste:.1%} padding")
    return DataLoader(range(len(rows)), batch_sampler=sampler, collate_fn=collate)


def train(
    model, loader: DataLoader, set_epoch: Callable[[int], None], options: argparse.Namespace
) -> None:
    steps = min(len(loader) * options.epochs, options.max_steps or sys.maxsize)
    optimizer = torch.optim.AdamW(model.parameters(), lr=options.lr)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 10, steps)

    def every_epoch():
        for epoch in range(options.epochs):
            set_epoch(epoch)
            yield from loader

    model.train()
    progress = tqdm(islice(every_epoch(), steps), "training", steps)
    for batch in progress:
        if "labels" in batch and (batch["labels"] == -100).all():  # Its loss would be NaN.
            continue
        loss = model(**batch.to(options.device)).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        width = batch["input_ids"].shape[1]
        progress.set_postfix(loss=f"{loss.item():.3f}", width=width, refresh=False)


def save(enc: tokenloom.TextEncoder, model, folder: Path) -> None:
    """A folder that both tokenloom and transformers load."""
    model.save_pretrained(folder)
    enc.save(folder)
