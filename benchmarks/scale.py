"""Memory and speed on one very long string, and speed over gigabytes of changing text. Linux only.

python benchmarks/scale.py --corpus FOLDER
"""

import random
import re
import statistics
import string
import sys
from pathlib import Path
from time import perf_counter
from typing import Any

from harness import options, processes, tables
from harness.inputs import Inputs, read_corpus

import tokenloom

MODELS = ["llama3", "bert", "t5"]
LONG_STRING = 10**8
PASSES_PER_DIALECT = 3


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1e3


def long_string(job: dict[str, Any]) -> dict[str, Any]:
    """The memory is the peak during the call, less the output and what was there before."""
    enc = tokenloom.load(job["tokenizer"], threads=job["threads"])
    text = "\n".join(read_corpus(Path(job["corpus"]), "en"))
    text = (text * (1 + LONG_STRING // len(text)))[:LONG_STRING]
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, start = megabytes("VmRSS"), perf_counter()
    tokens = enc.tokenize(text)
    seconds = perf_counter() - start
    workspace = megabytes("VmHWM") - before - tokens.ids.nbytes / 1e6
    return {"speed": len(text) / seconds / 1e6, "workspace": workspace}


def changing_text(job: dict[str, Any]) -> dict[str, Any]:
    """Each dialect is the corpus with its letters permuted, so it shares no word with the others.

    A cache that keeps its hit rate is as fast on the last dialects as on the first, and as fast as
    a fresh encoder, which is timed in turn with it so that the machine's moods cancel.
    """
    documents = [text.encode() for text in read_corpus(Path(job["corpus"]), "en")]
    size, letters = sum(map(len, documents)), string.ascii_lowercase.encode()
    used, rng, ratios = tokenloom.load(job["tokenizer"], threads=1), random.Random(0), []
    for _ in range(round(job["gigabytes"] * 1e9 / size / PASSES_PER_DIALECT)):
        table = bytes.maketrans(letters, bytes(rng.sample(letters, len(letters))))
        texts = [document.translate(table).decode() for document in documents]
        seconds = []
        for enc in (tokenloom.load(job["tokenizer"], threads=1), used):
            start = perf_counter()
            for _ in range(PASSES_PER_DIALECT):
                enc.tokenize(texts)
            seconds.append(perf_counter() - start)
        ratios.append(seconds[0] / seconds[1])
    quarter = max(len(ratios) // 4, 1)
    return {
        "early": statistics.median(ratios[:quarter]),
        "late": statistics.median(ratios[-quarter:]),
    }


def main() -> None:
    parser = options.parser(__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--gigabytes", type=float, default=2, help="of changing text (default: 2)")
    given = parser.parse_args()
    inputs = Inputs(given)

    def run(task: str, model: str, threads: int) -> dict[str, Any]:
        job = {"task": task, "tokenizer": inputs.tokenizer(model), "corpus": given.corpus}
        command = [sys.executable, __file__, "--measure"]
        entrant = processes.Entrant("tokenloom", command, job | {"gigabytes": given.gigabytes})
        return processes.run(entrant, threads=threads)

    print(f"{tables.machine()}.\n")
    print("| Model | One string of 100 MB, 1 thread | 2 threads | Used ÷ fresh, early | Late |")
    print("|---" * 5 + "|")
    for model in given.models:
        runs = [run("long_string", model, threads) for threads in (1, 2)]
        cells = [f"{r['speed']:.0f} MB/s, {r['workspace']:.0f} MB" for r in runs]
        cells += [f"{ratio:.2f}×" for ratio in run("changing_text", model, 1).values()]
        print("|", " | ".join([model, *cells]), "|", flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["--measure"]:
        job = processes.job()
        processes.report(**globals()[job["task"]](job))
    else:
        main()
