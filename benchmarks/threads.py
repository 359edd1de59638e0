"""What more threads gain and cost. Linux only.

    python benchmarks/threads.py

Threads beyond the machine's cores still show the processor time and the memory that they take.
"""

import contextlib
import json
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import inputs, options, processes, tables

import tokenloom

MODELS = ["llama3", "gpt2", "bert"]
MID_SIZED_MEGABYTES = 0.05
SECONDS_UNTIL_IDLE = 2


def resident_megabytes() -> float:
    return int(re.findall(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1e3


def timed(call: Callable[[], object]) -> dict[str, float]:
    wall, processor = time.perf_counter(), time.process_time()
    _result = call()  # Freeing it is not timed.
    return {"wall": time.perf_counter() - wall, "processor": time.process_time() - processor}


def first_pass(enc: Any, texts: list[str]) -> dict[str, float]:
    return timed(lambda: enc.tokenize(texts))


def mid_sized(enc: Any, texts: list[str]) -> dict[str, float]:
    paragraphs = [part for text in texts[:2000] for part in text.split("\n\n")]
    rows = len(inputs.prefix(paragraphs, MID_SIZED_MEGABYTES))
    calls = [paragraphs[at : at + rows] for at in range(0, len(paragraphs), rows)]
    return timed(lambda: [len(enc.tokenize(call)) for call in calls])


def pad_alone(enc: Any, texts: list[str]) -> dict[str, float]:
    tokens = enc.tokenize(texts)
    return timed(lambda: tokenloom.Pad(max_length=512)(tokens))


def memory(enc: Any, texts: list[str]) -> dict[str, float]:
    before = resident_megabytes()
    enc.tokenize(texts)
    enc.tokenize(texts, align=True)
    kept = resident_megabytes() - before
    time.sleep(SECONDS_UNTIL_IDLE)
    return {"kept": kept, "idle": resident_megabytes() - before}


def serial_share(enc: Any, texts: list[str]) -> dict[str, float]:
    """The share of a second pass that the calling thread does alone.

    A call whose first row is bad takes in all the strings, plans the jobs and reserves the output,
    and then stops. Growing the output is a remapping, and the workers touch its pages.
    """
    enc.tokenize(texts)
    whole = timed(lambda: enc.tokenize(texts))["processor"]
    spoiled, start = ["\ud800", *texts], time.perf_counter()
    with contextlib.suppress(ValueError):
        enc.tokenize(spoiled)
    return {"share": (time.perf_counter() - start) / whole}


def main() -> None:
    parser = options.parser(__doc__)
    parser.add_argument("--models", nargs="+", default=MODELS)
    given = parser.parse_args()
    prepared = inputs.Inputs(given)

    def run(task: str, model: str, threads: int, corpus: str = "wide") -> dict[str, float]:
        job = {"task": task, "tokenizer": prepared.tokenizer(model), "workers": threads}
        job["texts"] = prepared.texts(corpus)
        entrant = processes.Entrant("tokenloom", [sys.executable, __file__, "--measure"], job)
        entrant.variables["TOKENLOOM_COMPILED"] = str(prepared.cache / "compiled")
        return processes.run(entrant)

    def against_one(task: str, model: str, threads: int, clock: str = "wall") -> float:
        pairs = ([run(task, model, n)[clock] for n in (1, threads)] for _ in range(given.repeats))
        return statistics.median(many / one for one, many in pairs)

    def amdahl(model: str, corpus: str) -> str:
        share = run("serial_share", model, 2, corpus)["share"]
        limits = (f"{1 / (share + (1 - share) / cores):.0f}×" for cores in (16, 64))
        return f"{share:.1%}: {' and '.join(limits)}"

    rows: dict[str, Callable[[str], str]] = {
        "Two threads' speed-up, wide": lambda m: f"{1 / against_one('first_pass', m, 2):.2f}×",
        "The same, in calls of 50 KB": lambda m: f"{1 / against_one('mid_sized', m, 2):.2f}×",
        "The same, `Pad` alone": lambda m: f"{1 / against_one('pad_alone', m, 2):.2f}×",
        "Processor time of 16 threads ÷ one": (
            lambda m: f"{against_one('first_pass', m, 16, 'processor'):.2f}×"
        ),
        "MB kept by 64 threads after a plain and an aligned call; once idle": (
            lambda m: "{kept:.0f}; {idle:.0f}".format(**run("memory", m, 64))
        ),
        "Serial share on wide, and the limit on 16 and 64 cores": lambda m: amdahl(m, "wide"),
        "The same on short strings": lambda m: amdahl(m, "short"),
    }
    print(f"{tables.machine()}. Ratios are medians of {given.repeats} pairs of processes.\n")
    cells = ([name, *map(measure, given.models)] for name, measure in rows.items())
    print(tables.markdown(["", *given.models], cells))


if __name__ == "__main__":
    if sys.argv[1:] == ["--measure"]:
        job = processes.job()
        enc = tokenloom.load(job["tokenizer"], threads=job["workers"])
        texts = json.loads(Path(job["texts"]).read_bytes())
        processes.report(**globals()[job["task"]](enc, texts))
    else:
        main()
