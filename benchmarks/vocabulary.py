"""Training and sampling, against gigabpe, `tokenizers` and SentencePiece.

    python benchmarks/vocabulary.py --corpus FOLDER [--cells 'bpe:*' unigram:en]

Training is timed from a text file to a vocabulary of 32,000 tokens, in a fresh, pinned process,
after imports. For tokenloom that includes compiling the new encoder. SentencePiece gets a prefix
of the corpus, and so does tokenloom beside it. Bytes per token are on the corpus's last 2 MB,
which that prefix does not reach. Sampling is at a dropout or alpha of 0.1.
"""

import argparse
import fnmatch
import json
import statistics
import sys
from pathlib import Path

from harness import environments, options, processes, tables
from harness.inputs import Inputs, prefix, read_corpus
from harness.processes import Entrant
from harness.tables import Outcome

MEASURE = str(Path(__file__).with_name("vocabulary_measure.py"))
VOCAB_SIZE = 32_000
# The model to follow, the peer, the megabytes of text, and the target.
CELLS = {
    "bpe:en": ("gpt2", "gigabpe", None, 2),
    "bpe:wide": ("gpt2", "gigabpe", None, 2),
    "bpe:zh": ("gpt2", "gigabpe", None, 1.5),
    "wordpiece:en": ("bert", "tokenizers", None, 20),
    "unigram:en": (None, "sentencepiece", 8, 5),
    "unigram:zh": (None, "sentencepiece", 2, 5),
    "dropout:en": ("gpt2", "tokenizers", 2, 10),
    "alpha:en": ("t5", "tokenizers", 1, 10),
}
# SentencePiece's own handling of spaces, for a vocabulary that is yet to be trained.
LIKE_SENTENCEPIECE = {
    "added_tokens": [
        {"id": at, "content": token, "special": True}
        for at, token in enumerate(["<unk>", "<s>", "</s>"])
    ],
    "pre_tokenizer": {
        "type": "Sequence",
        "pretokenizers": [
            {"type": "CharDelimiterSplit", "delimiter": " "},
            {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"},
        ],
    },
    "model": {"type": "Unigram", "vocab": [["<unk>", 0.0]], "unk_id": 0},
}
FURTHER = {
    "with_imports": "With imports, s",
    "peak": "Peak, MB",
    "growth": "Of that in the call",
    "bytes_per_token": "Bytes per token",
}


def job_for(cell: str, given: argparse.Namespace, inputs: Inputs) -> dict:
    (model, corpus), (like, _, megabytes, _) = cell.split(":"), CELLS[cell]
    if model in ("dropout", "alpha"):
        texts = inputs.texts(corpus, megabytes)
        return {"option": model, "like": inputs.tokenizer(like), "texts": texts}

    def stored(name: str, text: str) -> Path:
        (inputs.cache / name).write_text(text, encoding="utf-8")
        return inputs.cache / name

    documents = read_corpus(given.corpus, corpus)
    file = stored("training.txt", "\n".join(prefix(documents, given.megabytes or megabytes)))
    job = {"size": VOCAB_SIZE, "file": file}
    if like:
        return job | {"like": inputs.tokenizer(like)}
    return job | {
        "like": stored("like-sentencepiece.json", json.dumps(LIKE_SENTENCEPIECE)),
        "held_out": stored("held-out.txt", "\n".join(prefix(documents[::-1], 2))),
    }


def further_figures(outcome: Outcome) -> list[str]:
    def medians(key: str) -> str:
        runs = [entrant.runs for entrant in outcome.entrants if key in entrant.runs[0]]
        return " against ".join(f"{statistics.median(r[key] for r in own):.4g}" for own in runs)

    return [outcome.label, *map(medians, FURTHER)]


def main() -> None:
    parser = options.parser(__doc__)
    parser.add_argument("--cells", nargs="+", default=["*"], help=f"of: {', '.join(CELLS)}")
    parser.add_argument("--threads", type=int, default=1)
    given = parser.parse_args()
    inputs = Inputs(given)

    suites = {"Training": [], "Sampling": []}
    for cell, (_, peer, _, target) in CELLS.items():
        if not any(fnmatch.fnmatch(cell, pattern) for pattern in given.cells):
            continue
        job, python = job_for(cell, given, inputs), sys.executable
        if peer == "gigabpe":
            python = environments.python(given.environments, peer, ["gigabpe==0.1.0"])
        entrants = [
            Entrant(
                "tokenloom", [sys.executable, MEASURE], job | {"library": "tokenloom"}, ours=True
            ),
            Entrant(peer, [python, MEASURE], job | {"library": peer}),
        ]
        processes.race(entrants, repeats=given.repeats, threads=given.threads)
        for entrant in filter(lambda each: each.error, entrants):
            sys.exit(f"{entrant.name} failed on {cell}: {entrant.error}")
        suite, unit = ("Sampling", "MB/s") if "option" in job else ("Training", "s")
        suites[suite].append(Outcome(cell, entrants, unit, target=target))

    print(f"{tables.machine()}, {given.threads} in use. Median of {given.repeats} processes.")
    for title, outcomes in filter(lambda item: item[1], suites.items()):
        print(f"\n### {title}\n\n{tables.comparison(outcomes)}")
    if training := suites["Training"]:
        print("\n" + tables.markdown(["Cell", *FURTHER.values()], map(further_figures, training)))
    if given.json:
        tables.write_json(given.json, suites, threads=given.threads)


if __name__ == "__main__":
    main()
