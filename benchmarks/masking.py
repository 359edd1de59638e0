"""Text to a masked batch of 32 × 128, against transformers' tokenizer and collator.

    python benchmarks/masking.py --corpus FOLDER

For Chinese words, transformers also runs jieba, which this needs: pip install jieba
Every text is new to the process, and is cut beforehand to the 126 tokens that fill a row, so that
neither side gains from skipping the rest. Each figure is the median of fresh, pinned processes.
"""

import argparse
import json
import sys
from pathlib import Path

from harness import options, processes, tables
from harness.inputs import HUB_MODELS, Inputs, read_corpus
from harness.processes import Entrant
from harness.tables import Outcome
from masking_measure import ROWS, WARM_UP_BATCHES, WIDTH

MEASURE = str(Path(__file__).with_name("masking_measure.py"))
CELLS = {  # The model, the corpus, whether words are whole, and the target.
    "English tokens": ("bert", "en", False, 20),
    "English words": ("bert", "en", True, 20),
    "Chinese words": ("bert-chinese", "zh", True, 8),
}


def store_texts(given: argparse.Namespace, inputs: Inputs, model: str, corpus: str) -> Path:
    """Texts that fill a row exactly, with the ids that the reference gives them."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(inputs.tokenizer(model)))
    wanted = (given.batches + WARM_UP_BATCHES) * ROWS
    texts, rows = [], []
    for document in read_corpus(given.corpus, corpus, given.megabytes):
        offsets = tokenizer.encode(document).offsets
        if len(offsets) < WIDTH:
            continue
        text = document[: offsets[WIDTH - 2][1]]
        if len(ids := tokenizer.encode(text).ids) == WIDTH:
            texts.append(text)
            rows.append(ids)
        if len(texts) == wanted:
            path = inputs.cache / f"masking-{model}-{corpus}.json"
            path.write_text(json.dumps({"texts": texts, "rows": rows}))
            return path
    sys.exit(f"{corpus} has {len(texts)} long texts, but {wanted} are needed; lower --batches")


def main() -> None:
    parser = options.parser(__doc__)
    parser.add_argument("--batches", type=int, default=100, help="in each process (default: 100)")
    given = parser.parse_args()
    inputs = Inputs(given)

    outcomes = []
    for label, (model, corpus, whole_word, target) in CELLS.items():
        texts = store_texts(given, inputs, model, corpus)
        job = {"model": HUB_MODELS[model], "texts": texts, "whole_word": whole_word}
        peer = "transformers with jieba" if corpus == "zh" else "transformers"
        entrants = [
            Entrant(name, [sys.executable, MEASURE], job | {"library": name}, ours=name != peer)
            for name in ("tokenloom", peer)
        ]
        processes.race(entrants, repeats=given.repeats, threads=1)
        outcomes.append(Outcome(label, entrants, "µs", target=target))

    print(f"{tables.machine()}, 1 in use. Median of {given.repeats} processes.")
    print(f"\n### Text to a masked batch of {ROWS} × {WIDTH}\n\n{tables.comparison(outcomes)}")
    if given.json:
        tables.write_json(given.json, {"masking": outcomes}, batches=given.batches)
    if not all(entrant.correct for outcome in outcomes for entrant in outcome.entrants):
        sys.exit("A library failed, or its labels did not restore the reference's ids.")


if __name__ == "__main__":
    main()
