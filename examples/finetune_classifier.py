"""Fine-tune BERT or XLNet to classify or score sentences or sentence pairs.

    python examples/finetune_classifier.py --model google-bert/bert-base-uncased \\
        --train train.tsv --dev dev.tsv --max_len 128 --round_to 8

A file is CSV, TSV, JSON or Parquet, with a column named label and one text column or two.
Labels are classes, unless they are numbers with fractions, such as similarities from 0 to 5.
XLNet gets its own layout: padding on the left, the class token last, and segment ids 0, 1 and 2.

Needs torch and transformers.
"""

import argparse
import math
from pathlib import Path

import finetuning
import numpy as np
import predictions
import text_files
import torch
from labelled_data import Table, read_table, read_unlabelled
from tqdm import tqdm
from transformers import AutoConfig, AutoModelForSequenceClassification

import tokenloom


class Classification:
    def __init__(self, classes: list[str]) -> None:
        self.classes = classes
        self.numbers = {name: number for number, name in enumerate(classes)}
        self.description = f"{len(classes)} classes: {classes!r:.200}"
        self.settings = {"id2label": dict(enumerate(classes)), "label2id": self.numbers}

    def targets(self, table: Table) -> torch.Tensor:
        for label, place in zip(table.labels, table.places, strict=True):
            if label not in self.numbers:
                raise ValueError(f"{place}: {label!r} is none of {self.classes}")
        return torch.tensor([self.numbers[label] for label in table.labels])

    def score(self, logits: torch.Tensor, targets: torch.Tensor) -> str:
        return f"accuracy {(logits.argmax(-1) == targets).sum().item() / len(targets):.1%}"

    def predictions(self, logits: torch.Tensor) -> list[dict]:
        chances, numbers = logits.softmax(-1).max(-1)
        return [
            {"prediction": self.classes[number], "probability": round(chance, 6)}
            for number, chance in zip(numbers.tolist(), chances.tolist(), strict=True)
        ]


class Regression:
    def __init__(self) -> None:
        self.description = "a number (regression)"
        self.settings = {"num_labels": 1, "problem_type": "regression"}

    def targets(self, table: Table) -> torch.Tensor:
        values = list(map(as_number, table.labels))
        for value, label, place in zip(values, table.labels, table.places, strict=True):
            if value is None:
                raise ValueError(f"{place}: {label!r} is not a number such as 3.5")
        return torch.tensor(values, dtype=torch.float32)

    def score(self, logits: torch.Tensor, targets: torch.Tensor) -> str:
        found, true = logits[:, 0].double().numpy(), targets.double().numpy()
        return (
            f"mean squared error {np.mean((found - true) ** 2):.4f}, "
            f"Pearson {correlation(found, true):.3f}, "
            f"Spearman {correlation(ranks(found), ranks(true)):.3f}"
        )

    def predictions(self, logits: torch.Tensor) -> list[dict]:
        return [{"prediction": float(f"{value:.7g}")} for value in logits[:, 0].tolist()]


def as_number(label: str) -> float | None:
    try:
        return float(label) if math.isfinite(float(label)) else None
    except ValueError:
        return None


def correlation(one: np.ndarray, other: np.ndarray) -> float:
    return np.corrcoef(one, other)[0, 1] if one.std() and other.std() else math.nan


def ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share the mean of their ranks."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[places]


def choose_task(train: Table | None, dev: Table | None, options) -> Classification | Regression:
    """The training file decides. With nothing to train on, the model does."""
    table = train or (dev if options.random_model else None)
    if options.regression:
        return Regression()
    if table:
        if options.regression is None and has_scores(table):
            return Regression()
        return Classification(classes_of(table))
    if options.random_model:
        raise ValueError("a random model has no classes; give --train or --dev")
    names = [name for _, name in sorted(AutoConfig.from_pretrained(options.model).id2label.items())]
    if len(names) == 1:
        return Regression()
    numbers = [str(number) for number in range(len(names))]
    by_number = dev and dev.labels[0] in numbers and dev.labels[0] not in names
    return Classification(numbers if by_number else names)


def has_scores(table: Table) -> bool:
    """Most labels are enough, so that a stray NA among scores is reported, not made a class."""
    values = [value for value in map(as_number, table.labels) if value is not None]
    return 2 * len(values) > len(table.labels) and not all(value.is_integer() for value in values)


def classes_of(table: Table) -> list[str]:
    names = sorted(set(table.labels))
    if len(names) < 2:
        raise ValueError(f"{table.path} has only the label {names[0]!r}; give two")
    if len({name.casefold() for name in names}) < len(names):
        raise ValueError(f"{table.path} spells one label in two letter cases: {names!r:.200}")
    return names


def batches(enc, table: Table, targets: torch.Tensor | None, options):
    """With `targets`, batches to train on. Without, batches in a fixed order."""
    rows = enc.tokenize(*table.texts.values(), add_special_tokens=True, max_length=options.max_len)
    pad = tokenloom.Pad(max_length=options.max_len, round_to=options.round_to, return_tensors="pt")

    def collate(chosen: list[int]) -> tokenloom.Batch:
        batch = pad(rows[chosen])
        if targets is not None:
            batch["labels"] = targets[chosen]
        return batch

    return finetuning.batches(rows, collate, options, shuffle=targets is not None)


@torch.inference_mode()
def logits_of(model, loader, device: str) -> torch.Tensor:
    """In the order of the file's rows, which the batches do not keep."""
    model.eval()
    logits = [model(**batch.to(device)).logits.float().cpu() for batch in tqdm(loader, "scoring")]
    order = torch.tensor([row for rows in loader.batch_sampler for row in rows])
    return torch.cat(logits)[order.argsort()]


def read_files(options: argparse.Namespace) -> tuple[Table | None, Table | None, Table | None]:
    reading = {"encoding": options.encoding, "quotes": options.quotes}
    train, dev = (
        path and read_table(path, options.text_columns, options.label_column, **reading)
        for path in (options.train, options.dev)
    )
    columns = list((train or dev).texts) if train or dev else options.text_columns
    return train, dev, options.test and read_unlabelled(options.test, columns, **reading)


def main(options: argparse.Namespace) -> None:
    if options.predictions:
        if not options.dev and not options.test:
            raise ValueError("--predictions needs rows to predict; give --dev or --test")
        predictions.check_path(options.predictions, [options.train, options.dev, options.test])
    elif options.test:
        raise ValueError("--test needs a file for its results; give --predictions")
    train, dev, test = read_files(options)
    task = choose_task(train, dev, options)
    print(f"From {list((train or dev or test).texts)} to {task.description}")
    train_targets, dev_targets = (table and task.targets(table) for table in (train, dev))
    enc, model = finetuning.load(options, AutoModelForSequenceClassification, **task.settings)
    dev_batches, test_batches = (
        table and batches(enc, table, None, options) for table in (dev, test)
    )
    if train:
        loader = batches(enc, train, train_targets, options)
        finetuning.train(model, loader, loader.batch_sampler.set_epoch, options)
    if options.output_dir:
        finetuning.save(enc, model, options.output_dir)
    if dev:
        logits = logits_of(model, dev_batches, options.device)
        print(task.score(logits, dev_targets))
    if test:
        logits = logits_of(model, test_batches, options.device)
    if options.predictions:
        rows = [{"index": at} | row for at, row in enumerate(task.predictions(logits))]
        predictions.write(options.predictions, rows)


def parser() -> argparse.ArgumentParser:
    options = finetuning.parser(__doc__, max_len=128, batch_size=32)
    add = options.add_argument
    add("--test", type=Path, help="a file to predict, which needs no labels")
    add(
        "--predictions",
        type=Path,
        help="write the predictions for --test, or else --dev, to this .tsv, .csv, .json or .jsonl",
    )
    add(
        "--regression",
        action=argparse.BooleanOptionalAction,
        help="whether labels are numbers to predict (default: if any has a fraction)",
    )
    add(
        "--text_columns",
        nargs="+",
        help="one or two (default: the only other column, or usual names such as sentence1)",
    )
    add("--label_column", default="label", help="(default: %(default)s)")
    text_files.add_options(options)
    return options


if __name__ == "__main__":
    finetuning.run(main, parser())
