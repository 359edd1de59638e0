"""tokenloom.compat.tiktoken against tiktoken, and a stream's step against DecodeStream.

    python benchmarks/serving.py
    python benchmarks/serving.py --parts load stream --repeats 3

Each figure is the median of fresh processes that are pinned to one core and take turns, and both
libraries must give the same result. It needs the outside data, and downloads no encoding.
"""

import hashlib
import importlib
import json
import os
import sys
import tempfile
from pathlib import Path
from time import perf_counter
from typing import Any

from harness import options, processes, tables
from harness.inputs import Inputs
from harness.processes import Entrant
from harness.tables import Outcome

Job = dict[str, Any]
MODULES = {"tokenloom": "tokenloom.compat.tiktoken", "tiktoken": "tiktoken"}
ENCODINGS = ["cl100k_base", "o200k_base"]
STREAMED_MODELS = ["gpt2", "mistral", "t5"]
STOPS = ["\n\nUser:", "</answer>"]


def timed(work: Any, units: int = 1) -> dict[str, Any]:
    start = perf_counter()
    result = work()
    cost = (perf_counter() - start) / units
    return {"cost": cost, "digest": hashlib.sha256(json.dumps(result).encode()).hexdigest()}


def encode(job: Job) -> dict[str, Any]:
    """The first pass of a freshly loaded encoding, one call for each text, to lists."""
    enc = importlib.import_module(MODULES[job["library"]]).get_encoding(job["encoding"])
    texts = json.loads(Path(job["texts"]).read_bytes())
    units = len(texts) if job["per_call"] else sum(len(text.encode()) for text in texts)
    return timed(lambda: list(map(getattr(enc, job["method"]), texts)), units)


def decode(job: Job) -> dict[str, Any]:
    enc = importlib.import_module(MODULES[job["library"]]).get_encoding(job["encoding"])
    rows = list(map(enc.encode, json.loads(Path(job["texts"]).read_bytes())))
    enc.decode([0])  # Keeps set-up out.
    return timed(lambda: list(map(enc.decode, rows)), sum(map(len, rows)))


def load(job: Job) -> dict[str, Any]:
    """From the encoding's name to a first text's ids. Its file is in tiktoken's cache."""

    def first_ids() -> list[int]:
        library = importlib.import_module(MODULES[job["library"]])
        return library.get_encoding(job["encoding"]).encode("The ferry left at dawn.")

    if not job["with_import"]:
        importlib.import_module(MODULES[job["library"]])
    with tempfile.TemporaryDirectory() as empty:
        if job["is_first"]:
            os.environ["TOKENLOOM_COMPILED"] = empty
        return timed(first_ids)


def stream(job: Job) -> dict[str, Any]:
    """One id at a time, with a new stream for each reply of 256."""
    import tokenloom

    enc = tokenloom.load(job["tokenizer"])
    texts = [text for text in json.loads(Path(job["texts"]).read_bytes()) if text.isascii()]
    rows = enc.tokenize(texts, max_length=256).to_list()
    enc.stream()  # Keeps set-up out.

    def ours(row: list[int]) -> str:
        reply = enc.stream(stop=job["stop"])
        return "".join([reply.push(token_id) for token_id in row]) + reply.flush()

    def theirs(row: list[int]) -> str:
        reply = tokenizers.decoders.DecodeStream(skip_special_tokens=False)
        return "".join([reply.step(tokenizer, token_id) or "" for token_id in row])

    if job["library"] != "tokenloom":
        import tokenizers

        tokenizer = tokenizers.Tokenizer.from_file(job["tokenizer"])
    decode_reply = ours if job["library"] == "tokenloom" else theirs
    return timed(lambda: list(map(decode_reply, rows)), sum(map(len, rows)))


def cells(part: str, inputs: Inputs) -> list[tuple[str, Job, float | None]]:
    """Each cell's label, job and target."""
    if part == "stream":
        job = {"task": "stream", "texts": inputs.texts("en", 1)}
        return [
            (label, job | {"tokenizer": inputs.tokenizer(model), "stop": stop}, 4)
            for model in STREAMED_MODELS
            for label, stop in ((model, None), (f"{model}, with two stop strings", STOPS))
        ]
    found = []
    for name in ENCODINGS:
        job = {"encoding": name, "task": "encode", "method": "encode", "per_call": part == "short"}
        if part == "documents":
            corpora = ("en", "code", "multi", "zh")
            found += [(f"{name}:{c}", job | {"texts": inputs.texts(c, 5)}, 5) for c in corpora]
        elif part == "short":
            job |= {"texts": inputs.texts("short", 1)}
            methods = ("encode", "encode_ordinary")
            found += [(f"{name}, {method}", job | {"method": method}, 2) for method in methods]
        elif part == "decode":
            found += [
                (f"{name}:en", job | {"task": "decode", "texts": inputs.texts("en", 2)}, None)
            ]
        else:
            job |= {"task": "load", "is_first": False, "with_import": False}
            found += [
                (name, job, 1),
                (f"{name}, with the import", job | {"with_import": True}, 1),
                (f"{name}, not yet compiled", job | {"is_first": True}, 1),
            ]
    return found


def main() -> None:
    sys.path.insert(0, str(options.ROOT / "tests"))
    from support import tiktoken_cache

    from tokenloom.compat.tiktoken import get_encoding

    units = {"documents": "MB/s", "short": "µs", "decode": "M tokens/s", "load": "ms"}
    units["stream"] = "µs"
    parser = options.parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=list(units), default=list(units))
    given = parser.parse_args()
    inputs, command = Inputs(given), [sys.executable, __file__, "--measure"]
    print(f"{tables.machine()}, one in use. Median of {given.repeats} processes.")
    results: dict[str, list[Outcome]] = {}
    with tempfile.TemporaryDirectory() as folder:
        # Both libraries find every file there, with the right checksum, and so download nothing.
        os.environ["TOKENLOOM_COMPILED"] = os.environ["TIKTOKEN_CACHE_DIR"] = folder
        tiktoken_cache.fill(folder)
        for name in ENCODINGS:
            get_encoding(name)
        for part in given.parts:
            libraries = ["tokenloom", "tokenizers" if part == "stream" else "tiktoken"]
            for label, job, target in cells(part, inputs):
                pair = [Entrant(name, command, job | {"library": name}) for name in libraries]
                pair[0].ours = True
                processes.race(pair, repeats=given.repeats, threads=1, screen=False)
                if errors := [entrant.error for entrant in pair if entrant.error]:
                    sys.exit(f"{label}: {errors[0]}")
                if len({run["digest"] for entrant in pair for run in entrant.runs}) > 1:
                    sys.exit(f"{label}: the two libraries gave different results")
                results.setdefault(part, []).append(Outcome(label, pair, units[part], target))
            print(f"\n### {part}\n\n{tables.comparison(results[part])}", flush=True)
    if given.json:
        tables.write_json(given.json, results)


def measure() -> None:
    def refuse_network(event: str, arguments: object) -> None:
        if event in ("socket.getaddrinfo", "socket.connect"):
            raise RuntimeError("a measurement must not use the network")

    sys.addaudithook(refuse_network)
    job = processes.job()
    processes.report(**globals()[job["task"]](job))


if __name__ == "__main__":
    measure() if sys.argv[1:] == ["--measure"] else main()
