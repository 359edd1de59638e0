"""Chunking speed against semantic-text-splitter, semchunk and chonkie, each with several counters.

    python benchmarks/chunking.py --corpus FOLDER

Every library counts with o200k_base, on one core, and meets each document for the first time. Each
figure is the median of fresh processes. Every chunk is counted again afterwards.
"""

import statistics
import sys
from pathlib import Path

from chunking_measure import CHUNKERS
from harness import environments, options, processes, tables
from harness.inputs import Inputs
from harness.processes import Entrant

import tokenloom

MEASURE = str(Path(__file__).with_name("chunking_measure.py"))
REQUIREMENTS = [
    "chonkie==1.7.0",
    "numpy",
    "semantic-text-splitter==0.33.1",
    "semchunk==4.1.1",
    "tiktoken==0.14.0",
    "tokie==0.1.4",
    "xxhash",
]
CORPORA = ["en", "wide", "code", "zh", "multi"]


def main() -> None:
    parser = options.parser(__doc__)
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    parser.add_argument("--chunkers", nargs="+", choices=list(CHUNKERS), default=list(CHUNKERS))
    parser.add_argument("--max-tokens", type=int, default=256)
    parser.set_defaults(megabytes=1, repeats=3)
    given = parser.parse_args()
    inputs = Inputs(given)
    python = environments.python(given.environments, "chunkers", REQUIREMENTS)
    tokenizer = inputs.tokenizer("o200k")
    tokenloom.load(tokenizer).save(compiled := inputs.cache / "o200k.loom")

    job = {"ranks": inputs.published_tokenizer("o200k"), "json": tokenizer, "loom": compiled}
    job |= {"limit": given.max_tokens, "corpora": {c: inputs.texts(c) for c in given.corpora}}
    # The peers count with the tokenloom that is running, which needs NumPy and xxhash for that.
    variables = {"PYTHONPATH": str(Path(tokenloom.__file__).parents[1])}
    entrants = [
        Entrant(name, [python, MEASURE], job | {"chunker": name}, variables, name == "tokenloom")
        for name in given.chunkers
    ]
    processes.race(entrants, repeats=given.repeats, threads=1, screen=False)

    print(f"{tables.machine()}, 1 in use. MB/s at {given.max_tokens} tokens.\n")
    header = ["Chunker and counter", *given.corpora, "Mean tokens", "Over the limit"]
    print(tables.markdown(header, (row(entrant, given.corpora) for entrant in entrants)))
    if any(entrant.ours and not entrant.correct for entrant in entrants):
        sys.exit("tokenloom failed, or a chunk was over the limit.")


def row(entrant: Entrant, corpora: list[str]) -> list[str]:
    if entrant.error:
        return [entrant.name, f"failed: {entrant.error}", *[""] * (len(corpora) + 1)]
    rates = [statistics.median(run["rates"][corpus] for run in entrant.runs) for corpus in corpora]
    last = entrant.runs[-1]
    figures = [*map(tables.number, rates), tables.number(last["tokens"] / last["rows"])]
    return [entrant.name, *figures, f"{last['wrong']:,} of {last['rows']:,}"]


if __name__ == "__main__":
    main()
