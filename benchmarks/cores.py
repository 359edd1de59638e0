"""The CPU's speed on one to all of this machine's cores, as a Markdown table. It needs no GPU.

    python benchmarks/cores.py

The first two rows are those of gpu.py. The others are a new encoder's first pass over text that
does not repeat, so its cache starts empty.
"""

import lzma
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from gpu_inputs import SHORT_BYTES, WINDOWS, Inputs, buffers, median_seconds, parser, seconds
from harness import tables
from harness.inputs import LOCAL_MODELS
from outside_data import DATA

import tokenloom
from tokenloom._runtime.threads import default_threads

Loader = Callable[..., tokenloom.TextEncoder]


def thread_counts() -> list[int]:
    cores = default_threads()
    return sorted({cores, *(2**power for power in range(cores.bit_length()))})


def first_pass_models(inputs: Inputs, folder: Path) -> dict[str, Loader]:
    models: dict[str, Loader] = {"BERT": inputs.bert}
    if (packed := DATA / "tokenizers" / LOCAL_MODELS["llama3"]).exists():
        (folder / "llama3.json").write_bytes(lzma.decompress(packed.read_bytes()))
        tokenloom.load(folder / "llama3.json").save(folder / "llama3.loom")
        models["Llama 3"] = partial(tokenloom.load, folder / "llama3.loom")
    return models


def main(folder: Path) -> None:
    given = parser(__doc__).parse_args()
    inputs, counts, rows = Inputs(given), thread_counts(), []

    def add_row(label: str, size: int, times: list[float]) -> None:
        figures = (f"{tables.number(size / each / 1e6)} ({times[0] / each:.1f}×)" for each in times)
        rows.append([label, *figures])

    short = f"{given.strings:,} strings of {SHORT_BYTES} bytes"
    for label, column, options in [
        ("English, every window of 512", inputs.repeated(inputs.english), WINDOWS),
        (short, inputs.short_strings(), {}),
    ]:
        calls = (partial(inputs.bert(threads=count), column, **options) for count in counts)
        times = [median_seconds(call, given.repeats) for call in calls]
        add_row(f"{label}, padded", len(buffers(column)[1]), times)

    if inputs.has_data:
        texts = inputs.corpus("wide")
        size = sum(len(text.encode()) for text in texts)
        for name, load in first_pass_models(inputs, folder).items():
            times = []
            for count in counts:
                calls = (partial(load(threads=count).tokenize, texts) for _ in range(given.repeats))
                times.append(statistics.median(map(seconds, calls)))
            add_row(f"{name}, first pass over {size / 1e6:.0f} MB of wide, ragged", size, times)

    print(f"{tables.machine()}. {inputs.description}. Medians of {given.repeats} runs.\n")
    print(tables.markdown(["MB/s, by threads", *map(str, counts)], rows))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
