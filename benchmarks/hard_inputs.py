"""The cost of long runs without ordinary words, against the reference and against their own size.

    python benchmarks/hard_inputs.py --corpus FOLDER

Each figure is one call in a fresh process on one core. The ids are checked against the reference
wherever it gives any.
"""

import hashlib
import random
import sys
from time import perf_counter
from typing import Any

import numpy as np
from harness import environments, options, processes, tables
from harness.inputs import Inputs
from harness.libraries import LIBRARIES, REFERENCE

MODELS = ["bert", "gpt2", "qwen", "mistral", "t5", "xlmr"]
SMALL, LARGE = 10**6, 10**7
REGEX_GIVES_UP = "retry-limit-in-match"  # The reference's one known failure: docs/differences.md.


def unspaced_chinese(size: int) -> str:
    return "".join(map(chr, random.Random(0).choices(range(0x4E00, 0x5E00), k=size // 3)))


TEXTS = {
    "one letter": lambda size: "a" * size,
    "spaces": lambda size: " " * size,
    "spaces, then a letter": lambda size: " " * (size - 1) + "a",
    "digits": lambda size: "1234567890" * (size // 10),
    "newlines": lambda size: "\n" * size,
    "combining marks": lambda size: "a" + "\u0301\u0323" * (size // 4),
    "unspaced Chinese": unspaced_chinese,
}


def measure(job: dict[str, Any]) -> dict[str, Any]:
    library = LIBRARIES[job["library"]](job["tokenizer"], threads=1, template=False)
    text = TEXTS[job["text"]](job["size"])
    start = perf_counter()
    output = library.batch([text])
    seconds = perf_counter() - start
    ids = np.asarray(library.flatten(output)[0], np.int32)
    return {"cost": seconds, "ids": hashlib.sha256(ids.tobytes()).hexdigest()}


def main() -> None:
    parser = options.parser(__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--quick", action="store_true", help="run the reference on 1 MB only")
    given = parser.parse_args()
    inputs = Inputs(given)

    def run(name: str, **job: Any) -> dict[str, Any]:
        python = environments.python(given.environments, LIBRARIES[name].environment)
        entrant = processes.Entrant(name, [python, __file__, "--measure"], job | {"library": name})
        return processes.run(entrant, threads=1)

    print(f"{tables.machine()}.\n")
    print("| Model | Text | 1 MB, ms | 10 MB, ms | Growth | Reference ÷ ours, 1 MB | 10 MB |")
    print("|---" * 7 + "|")
    for model in given.models:
        for text in TEXTS:
            job = {"tokenizer": inputs.tokenizer(model), "text": text}
            ours = {size: run("tokenloom", size=size, **job) for size in (SMALL, LARGE)}
            ratios = dict.fromkeys(ours, "not run")
            for size in [SMALL] if given.quick else ours:
                try:
                    theirs = run(REFERENCE, size=size, **job)
                except ChildProcessError as error:
                    if REGEX_GIVES_UP not in str(error):
                        raise
                    ratios[size] = f"the reference fails: {error}"
                    continue
                if theirs["ids"] != ours[size]["ids"]:
                    sys.exit(f"{model}, {text}, {size} bytes: the ids differ from the reference's")
                ratios[size] = f"{theirs['cost'] / ours[size]['cost']:.1f}×"
            small, large = (1000 * each["cost"] for each in ours.values())
            cells = [model, text, f"{small:.0f}", f"{large:.0f}", f"{large / small:.1f}×"]
            print("|", " | ".join([*cells, *ratios.values()]), "|", flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["--measure"]:
        processes.report(**measure(processes.job()))
    else:
        main()
