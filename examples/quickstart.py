"""Turns the sample's lines into a padded batch, and the batch back into text.

python examples/quickstart.py                                # the sample's tiny vocabulary
python examples/quickstart.py google-bert/bert-base-uncased  # or a folder, or tokenizer.json
"""

import argparse
from pathlib import Path

import tokenloom

SAMPLE = Path(__file__).parent / "sample"


def main(model: str | None = None) -> None:
    enc = tokenloom.load(model) if model else tokenloom.load(SAMPLE / "vocab.txt", lowercase=True)
    texts = (SAMPLE / "texts.txt").read_text(encoding="utf-8").splitlines()
    batch = enc(texts, round_to=8)
    for name, array in batch.items():
        print(f"{name}:\n{array}")
    print("decoded:", *enc.decode_text(batch), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", nargs="?", help="a hub name, a folder or a tokenizer.json")
    main(parser.parse_args().model)
