"""Decoding speed against every peer, as Markdown tables.

    python benchmarks/decode.py --corpus FOLDER
    python benchmarks/decode.py --corpus FOLDER --cells 'gpt2:*' --forms lists

Each figure is the median of fresh processes that are pinned to their cores and take turns, and the
text of every run is checked against tokenizers 0.23.3.
"""

import argparse
import sys
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from harness import environments, options, processes, tables
from harness.inputs import Inputs
from harness.libraries import LIBRARIES, PEERS, REFERENCE
from harness.processes import Entrant
from harness.tables import Outcome

MEASURE = str(Path(__file__).with_name("decode_measure.py"))
CELLS = [
    *["bert:en", "bert:short", "bert-chinese:zh"],
    *["gpt2:en", "gpt2:code", "qwen:zh", "mistral:en"],
    *["t5:en", "t5:short", "xlmr:multi"],
]
FORMS = {
    "lists": "Python lists of ids to a list of str",
    "array": "A 2-D int64 array, 128 ids wide, to a list of str",
}


def entrant(given: argparse.Namespace, name: str, job: dict[str, Any]) -> Entrant:
    python = environments.python(given.environments, LIBRARIES[name].environment)
    return Entrant(name, [python, MEASURE], {**job, "library": name}, ours=name == "tokenloom")


def measure(given: argparse.Namespace, inputs: Inputs, cell: str, form: str) -> Outcome:
    model, corpus = cell.split(":")
    tokenizer, texts = inputs.tokenizer(model), inputs.texts(corpus)
    expected = inputs.cache / f"{tokenizer.stem}-{texts.stem}-decode-{form}.json"
    job = {"tokenizer": tokenizer, "texts": texts, "expected": expected, "form": form}
    if not expected.exists():
        processes.run(entrant(given, REFERENCE, {**job, "task": "store_expected"}))
    names = ["tokenloom", *given.peers]
    entrants = [entrant(given, name, {**job, "task": "decode"}) for name in names]
    processes.race(entrants, repeats=given.repeats, threads=given.threads)
    return Outcome(cell, entrants, "M tokens/s", target=1)


def main() -> None:
    parser = options.parser(__doc__)
    parser.add_argument("--cells", nargs="+", default=["*"], help="patterns, as in: t5:en '*:zh'")
    parser.add_argument("--forms", nargs="+", choices=list(FORMS), default=list(FORMS))
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    parser.add_argument("--threads", type=int, default=1, help="cores per process (default: 1)")
    given = parser.parse_args()
    inputs = Inputs(given)

    cells = []
    for cell in CELLS:
        if any(fnmatch(cell, pattern) for pattern in given.cells):
            if (path := inputs.published_tokenizer(cell.partition(":")[0])).exists():
                cells.append(cell)
            else:
                print(f"{cell}: left out, since there is no {path}", file=sys.stderr)
    if not cells:
        sys.exit(f"No cell matches. The cells are: {', '.join(CELLS)}.")

    print(f"{tables.machine()}, {given.threads} in use. Median of {given.repeats} processes.")
    if given.megabytes:
        print(f"Only the first {given.megabytes:g} MB of each corpus were used.")
    results = {}
    for form in given.forms:
        results[form] = [measure(given, inputs, cell, form) for cell in cells]
        print(f"\n### {FORMS[form]}\n\n{tables.comparison(results[form])}", flush=True)
    if given.json:
        tables.write_json(given.json, results, threads=given.threads, megabytes=given.megabytes)
    if not all(cell.entrants[0].correct for cells in results.values() for cell in cells):
        sys.exit("tokenloom failed, or gave other text than the reference, in at least one cell.")


if __name__ == "__main__":
    main()
