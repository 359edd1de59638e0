"""Load time against tokenizers, as a Markdown table.

    python benchmarks/load.py --file llama3=PATH/tokenizer.json --file qwen=PATH/tokenizer.json

Each run is a fresh process that has imported its library. The clock runs from `load` to the ids of
a first text and one vocabulary lookup, and so includes whatever `load` itself imports. A first
load has an empty cache, and is timed once more with those imports done beforehand.
"""

import argparse
import importlib
import os
import sys
import tempfile
import time
from pathlib import Path

from harness.processes import Entrant, job, race, report, run

HUB_MODELS = {
    "bert": "google-bert/bert-base-uncased",
    "gpt2": "openai-community/gpt2",
    "xlmr": "FacebookAI/xlm-roberta-base",
}
TEXT = "The ferry left at dawn, and nobody saw it again."
# How many times as fast as the reference each kind of load should be.
TARGETS = {"First load": 1.5, "Without imports": 1.5, "Later load": 10, "`.loom` file": 30}
SMALL_MODELS = ("bert", "gpt2")  # These need only be no slower.


def measure() -> None:
    task = job()
    library = importlib.import_module(task["library"])
    for module in task.get("preload", ()):
        importlib.import_module(module)
    known = set(sys.modules)
    with tempfile.TemporaryDirectory(dir=task["folder"]) as empty:
        os.environ["TOKENLOOM_COMPILED"] = task.get("cache", empty)
        start = time.perf_counter()
        if task["library"] == "tokenloom":
            enc = library.load(task["path"])
            found = [enc.tokenize(TEXT).ids.tolist(), enc.vocab.token_to_id("the")]
        else:
            tokenizer = library.Tokenizer.from_file(task["path"])
            found = [
                tokenizer.encode(TEXT, add_special_tokens=False).ids,
                tokenizer.token_to_id("the"),
            ]
        cost = time.perf_counter() - start
        report(cost=cost, found=found, imported=[name for name in sys.modules if name not in known])


def row(model: str, path: str, repeats: int, folder: Path) -> str:
    import tokenloom

    os.environ["TOKENLOOM_COMPILED"] = cache = str(folder / "cache")
    tokenloom.load(path).save(folder / "model.loom")
    ours = {"library": "tokenloom", "path": path, "folder": folder}
    command = [sys.executable, __file__, "--measure"]
    imported = run(Entrant("untimed", command, ours))["imported"]
    jobs = [
        ours | {"library": "tokenizers"},
        ours,
        ours | {"preload": imported},
        ours | {"cache": cache},
        ours | {"path": folder / "model.loom"},
    ]
    entrants = [
        Entrant(name, command, each)
        for name, each in zip(["tokenizers", *TARGETS], jobs, strict=True)
    ]
    race(entrants, repeats=repeats, threads=1, screen=False)
    reference = entrants[0]
    cells = [model]
    for entrant in entrants:
        if entrant.error or any(run["found"] != reference.runs[0]["found"] for run in entrant.runs):
            sys.exit(f"{model}, {entrant.name}: {entrant.error or 'the ids are wrong'}")
        cell, ratio = f"{entrant.cost * 1000:.1f}", reference.cost / entrant.cost
        if entrant is not reference:
            target = 1 if model in SMALL_MODELS else TARGETS[entrant.name]
            cell += f" ({ratio:.1f}×{'' if ratio >= target else f', misses {target}×'})"
        cells.append(cell)
    return f"| {' | '.join(cells)} |"


def main() -> None:
    from huggingface_hub import hf_hub_download

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--file", action="append", default=[], metavar="NAME=PATH", help="one more tokenizer.json"
    )
    parser.add_argument(
        "--hub", nargs="*", choices=HUB_MODELS, default=HUB_MODELS, help="default: all"
    )
    parser.add_argument("--repeats", type=int, default=5, help="processes per figure (default: 5)")
    arguments = parser.parse_args()
    files = {name: hf_hub_download(HUB_MODELS[name], "tokenizer.json") for name in arguments.hub}
    files |= dict(each.split("=", 1) for each in arguments.file)
    print(f"| Model | tokenizers, ms | {' | '.join(f'{name}, ms' for name in TARGETS)} |")
    print("|---|" + "--:|" * (1 + len(TARGETS)))
    for model, path in files.items():
        with tempfile.TemporaryDirectory() as folder:
            print(row(model, path, arguments.repeats, Path(folder)), flush=True)


if __name__ == "__main__":
    measure() if sys.argv[1:] == ["--measure"] else main()
