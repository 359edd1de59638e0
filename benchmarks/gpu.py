"""Speed on a GPU beside the CPU path on all of this machine's cores, as a Markdown table.

    python benchmarks/gpu.py --vocabulary bert-base-uncased-vocab.txt

Every figure runs from text to padded int64 ids, type ids and mask, and includes waiting for the
GPU. Each batch is compared with the CPU's before it is timed. It needs no network.
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cupy
import numpy as np
import pyarrow as pa
from harness import tables
from harness.inputs import read_corpus
from outside_data import DATA

import tokenloom

# Windows keep every token, where truncation would drop most of a long document.
WINDOWS = {"max_length": 512, "overlap": 0}
SHORT_BYTES = 15


@dataclass
class Cell:
    label: str
    column: pa.LargeStringArray
    options: dict[str, Any] = field(default_factory=dict)
    least_rate: float | None = None  # Bytes a second.
    most_seconds: float | None = None

    @property
    def buffers(self) -> tuple[np.ndarray, np.ndarray]:
        _, index, data = self.column.buffers()
        offsets = np.frombuffer(index, np.int64, len(self.column) + 1)
        return offsets, np.frombuffer(data, np.uint8, offsets[-1])

    def verdict(self, seconds: float) -> str:
        if self.least_rate:
            target, met = f"{self.least_rate / 1e9:g} GB/s", self.size / seconds >= self.least_rate
        elif self.most_seconds:
            target, met = f"{self.most_seconds * 1e3:g} ms", seconds < self.most_seconds
        else:
            return ""
        return f"{target}, {'met' if met else '**missed**'}"

    @property
    def size(self) -> int:
        return len(self.buffers[1])


def repeated(texts: list[str], megabytes: float) -> pa.LargeStringArray:
    """The GPU keeps no cache of words, so repetition can only help the CPU."""
    column = pa.array(texts, pa.large_string())
    return pa.concat_arrays([column] * max(round(megabytes * 1e6 / column.nbytes), 1))


def short_strings(texts: list[str], count: int) -> pa.LargeStringArray:
    """Consecutive stretches of the texts' ASCII."""
    data = np.frombuffer(" ".join(texts).encode("ascii", "ignore"), np.uint8)
    buffers = np.arange(count + 1) * SHORT_BYTES, np.resize(data, count * SHORT_BYTES)
    return pa.LargeStringArray.from_buffers(count, *map(pa.py_buffer, buffers))


def cells(given: argparse.Namespace) -> list[Cell]:
    english, chinese = (read_corpus(given.corpus, name, given.megabytes) for name in ("en", "zh"))
    documents = repeated(english, given.megabytes)
    strings = short_strings(english, given.strings)
    return [
        Cell("English, every window of 512", documents, WINDOWS, least_rate=10e9),
        Cell("English, cut to 512", documents, {"max_length": 512}),
        Cell("Chinese, every window of 512", repeated(chinese, given.megabytes), WINDOWS),
        Cell(
            f"{given.strings:,} strings of {SHORT_BYTES} bytes",
            strings,
            most_seconds=2e-3 if given.strings == 10**6 else None,
        ),
        Cell(f"32 strings of {SHORT_BYTES} bytes", short_strings(english[:9], 32)),
    ]


def median_seconds(call: Callable[[], object], repeats: int) -> float:
    """The first run, which fills the memory pools, is not counted."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        call()
        cupy.cuda.get_current_stream().synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def measure(cell: Cell, gpu: Any, cpu: Any, repeats: int) -> dict[str, float]:
    on_device = tuple(map(cupy.asarray, cell.buffers))
    calls = {
        "GPU, from device memory": lambda: gpu(on_device, **cell.options),
        "GPU, from Arrow on the host": lambda: gpu(cell.column, **cell.options),
        "CPU, all cores": lambda: cpu(cell.column, **cell.options),
    }
    *ours, expected = calls.values()
    for name, array in expected().items():
        if not all(np.array_equal(call()[name].get(), array) for call in ours):
            sys.exit(f"{cell.label}: the GPU's {name} differ from the CPU's")
    return {name: median_seconds(call, repeats) for name, call in calls.items()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--corpus", type=Path, default=DATA / "corpus", help="folder with en and zh"
    )
    parser.add_argument("--vocabulary", required=True, help="an uncased vocab.txt or hash file")
    parser.add_argument("--megabytes", type=float, default=256, help="of documents (default: 256)")
    parser.add_argument("--strings", type=int, default=10**6, help="short ones (default: 1000000)")
    parser.add_argument("--repeats", type=int, default=9, help="runs per figure (default: 9)")
    parser.add_argument("--json", type=Path, help="also write the seconds to this file")
    given = parser.parse_args()

    gpu, cpu = (tokenloom.load(given.vocabulary, lowercase=True, device=d) for d in ("cuda", "cpu"))
    card = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    machine = f"{card}; {tables.machine()}"
    results, rows = {}, []
    for cell in cells(given):
        seconds = results[cell.label] = measure(cell, gpu, cpu, given.repeats)
        figures = [
            f"{tables.number(each * 1e3)} ms, {tables.number(cell.size / each / 1e9)} GB/s"
            for each in seconds.values()
        ]
        rows.append([cell.label, *figures, cell.verdict(seconds["GPU, from device memory"])])
    print(f"{machine}. Median of {given.repeats} runs.\n")
    print(tables.markdown(["Cell", *seconds, "Target, from device memory"], rows))
    if given.json:
        given.json.write_text(json.dumps({"machine": machine, "seconds": results}, indent=1))


if __name__ == "__main__":
    main()
