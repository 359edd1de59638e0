"""Fine-tune BERT or XLNet to classify sentences or sentence pairs.

    python examples/finetune_classifier.py --model google-bert/bert-base-uncased \\
        --train train.tsv --dev dev.tsv --max_len 128 --round_to 8

A file is CSV, TSV, JSON or Parquet, with a column named label and one text column or two.
XLNet gets its own layout: padding on the left, the class token last, and segment ids 0, 1 and 2.

Needs torch and transformers.
"""

import argparse

import finetuning
import text_files
import torch
from labelled_data import Table, read_table
from tqdm import tqdm
from transformers import AutoConfig, AutoModelForSequenceClassification

import tokenloom


def batches(enc, table: Table, classes: list[str], options, *, shuffle: bool):
    numbers = {name: number for number, name in enumerate(classes)}
    for label, place in zip(table.labels, table.places, strict=True):
        if label not in numbers:
            raise ValueError(f"{place}: {label!r} is none of {classes}")
    labels = torch.tensor([numbers[label] for label in table.labels])
    rows = enc.tokenize(*table.texts.values(), add_special_tokens=True, max_length=options.max_len)
    pad = tokenloom.Pad(max_length=options.max_len, round_to=options.round_to, return_tensors="pt")

    def collate(chosen: list[int]) -> tokenloom.Batch:
        batch = pad(rows[chosen])
        batch["labels"] = labels[chosen]
        return batch

    return finetuning.batches(rows, collate, options, shuffle=shuffle)


@torch.inference_mode()
def accuracy(model, loader, device: str) -> float:
    model.eval()
    right = 0
    for batch in tqdm(loader, "scoring"):
        batch = batch.to(device)
        right += (model(**batch).logits.argmax(-1) == batch["labels"]).sum().item()
    return right / len(loader.dataset)


def class_names(train: Table | None, dev: Table | None, options) -> list[str]:
    """Those of the training file. With nothing to train on, the model's own, by name or number."""
    if train or options.random_model:
        table = train or dev
        names = sorted(set(table.labels))
        if len(names) < 2:
            raise ValueError(f"{table.path} has only the label {names[0]!r}; give two")
        if len({name.casefold() for name in names}) < len(names):
            raise ValueError(f"{table.path} spells one label in two letter cases: {names!r:.200}")
        return names
    names = [name for _, name in sorted(AutoConfig.from_pretrained(options.model).id2label.items())]
    numbers = [str(number) for number in range(len(names))]
    return numbers if dev.labels[0] in numbers and dev.labels[0] not in names else names


def main(options: argparse.Namespace) -> None:
    reading = {"encoding": options.encoding, "quotes": options.quotes}
    train, dev = (
        path and read_table(path, options.text_columns, options.label_column, **reading)
        for path in (options.train, options.dev)
    )
    classes = class_names(train, dev, options)
    print(f"From {list((train or dev).texts)} to {len(classes)} classes: {classes!r:.200}")
    enc, model = finetuning.load(
        options,
        AutoModelForSequenceClassification,
        id2label=dict(enumerate(classes)),
        label2id={name: number for number, name in enumerate(classes)},
    )
    train_batches = train and batches(enc, train, classes, options, shuffle=True)
    dev_batches = dev and batches(enc, dev, classes, options, shuffle=False)
    if train:
        finetuning.train(model, train_batches, train_batches.batch_sampler.set_epoch, options)
    if options.output_dir:
        finetuning.save(enc, model, options.output_dir)
    if dev:
        print(f"accuracy {accuracy(model, dev_batches, options.device):.1%}")


def parser() -> argparse.ArgumentParser:
    options = finetuning.parser(__doc__, max_len=128, batch_size=32)
    options.add_argument(
        "--text_columns",
        nargs="+",
        help="one or two (default: the only other column, or usual names such as sentence1)",
    )
    options.add_argument("--label_column", default="label", help="(default: %(default)s)")
    text_files.add_options(options)
    return options


if __name__ == "__main__":
    finetuning.run(main, parser())
