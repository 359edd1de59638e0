"""Speed and memory on a GPU, beside the CPU on all of this machine's cores, as Markdown.

    python benchmarks/gpu.py

A call runs from text to padded int64 ids, type ids and mask, and includes waiting for the GPU. Each
batch is compared with the CPU's before it is timed.
"""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple
from unittest import mock

import cupy
import numpy as np
import pyarrow as pa
from gpu_inputs import SHORT_BYTES, WINDOWS, Inputs, buffers, median_seconds, parser, seconds
from harness import tables

from tokenloom._arrays.tensors import on_host
from tokenloom._arrays.texts import as_column
from tokenloom._core import TextPacker
from tokenloom._encoder.text_encoder import runtime_of
from tokenloom._runtime.cuda.device import Device

FROM_DEVICE, FROM_ARROW = "From device memory", "From Arrow"
HARD_ROW = "a\U0001d16d\U0001d165"  # Two marks that NFD swaps, which the kernels leave to the CPU.
BATCH_SIZES = [1, 32, 256, 2048, 16384]


class Cell(NamedTuple):
    label: str
    column: pa.LargeStringArray
    options: dict[str, Any]

    @property
    def size(self) -> int:
        return len(buffers(self.column)[1])

    def on_device(self) -> tuple[Any, ...]:
        return tuple(map(cupy.asarray, buffers(self.column)))


def finished(call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    result = call(*arguments, **options)
    cupy.cuda.Device().synchronize()
    return result


def milliseconds(time: float) -> str:
    return f"{tables.number(time * 1e3)} ms"


def speed(time: float, size: int) -> str:
    return f"{milliseconds(time)}, {tables.number(size / time / 1e9)} GB/s"


def show(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{tables.markdown(header, rows)}", flush=True)


def has_torch() -> bool:
    return bool(find_spec("torch")) and import_module("torch").cuda.is_available()


class Benchmark:
    def __init__(self, given: argparse.Namespace) -> None:
        self.inputs, self.repeats = Inputs(given), given.repeats
        self.cpu, self.gpu = self.inputs.bert(), self.inputs.bert(device="cuda")
        documents = self.inputs.repeated(self.inputs.english)
        self.english = Cell("English, every window of 512", documents, WINDOWS)
        label = f"{given.strings:,} strings of {SHORT_BYTES} bytes"
        self.short = Cell(label, self.inputs.short_strings(), {})

    def time(self, call: Callable[..., Any], *arguments: Any, **options: Any) -> float:
        return median_seconds(partial(finished, call, *arguments, **options), self.repeats)

    def start(self) -> None:
        loading = seconds(partial(self.inputs.bert, device="cuda"))
        first_call = seconds(partial(finished, self.gpu, ["a"]))
        rows = {"`load`": loading, "The first call, which compiles": first_call}
        show(["Once", "Time"], ([name, milliseconds(time)] for name, time in rows.items()))

    def calls(self) -> None:
        cells = [
            self.english,
            Cell("English, cut to 512", self.english.column, {"max_length": 512}),
        ]
        if self.inputs.has_data:
            chinese = self.inputs.repeated(self.inputs.corpus("zh"))
            cells.append(Cell("Chinese, every window of 512", chinese, WINDOWS))
        cells.append(self.short)
        times = [self.times_of(cell) for cell in cells]
        rows = (
            [cell.label, *(speed(time, cell.size) for time in each.values())]
            for cell, each in zip(cells, times, strict=True)
        )
        show(["Text", *times[0]], rows)

        size, short = self.english.size, self.short.size / (10**6 * SHORT_BYTES)
        targets = [
            ("25 GB/s of English from device memory", size / 25e9, times[0][FROM_DEVICE]),
            ("10 GB/s of English from Arrow", size / 10e9, times[0][FROM_ARROW]),
            ("A million short strings in 2 ms", short * 2e-3, times[-1][FROM_DEVICE]),
        ]
        verdicts = (
            [name, f"{most / time:.2f}, {'met' if time <= most else '**missed**'}"]
            for name, most, time in targets
        )
        show(["Target, on an H100", "Speed ÷ target"], verdicts)

    def times_of(self, cell: Cell) -> dict[str, float]:
        on_device, gpu = cell.on_device(), partial(self.gpu, **cell.options)
        calls = {FROM_DEVICE: partial(gpu, on_device)}
        if has_torch():
            calls["The same, to torch"] = partial(gpu, on_device, return_tensors="pt")
        calls[FROM_ARROW] = partial(gpu, cell.column)
        calls["From a list"] = partial(gpu, cell.column.to_pylist())
        expected = self.cpu(cell.column, **cell.options)
        for source, call in calls.items():
            for name, array in call().items():
                if not np.array_equal(on_host(array), expected[name]):
                    sys.exit(f"{cell.label}, {source}: the GPU's {name} differ from the CPU's")
        calls["CPU, from Arrow"] = partial(self.cpu, cell.column, **cell.options)
        return {name: self.time(call) for name, call in calls.items()}

    def small_batches(self) -> None:
        """The CPU's side includes the copy that a model on the GPU would need."""

        def cpu_then_copy(texts: list[str]) -> list[Any]:
            return [cupy.asarray(array) for array in self.cpu(texts).values()]

        text = " ".join(self.inputs.english)
        lines = [text[at : at + 200] for at in range(0, len(text), 200)]
        batches = [lines[:count] for count in BATCH_SIZES if count <= len(lines)]
        rows = (
            [name, *(milliseconds(self.time(call, texts)) for texts in batches)]
            for name, call in {"GPU": self.gpu, "CPU, then a copy": cpu_then_copy}.items()
        )
        show(["Strings of 200 characters", *(f"{len(texts):,}" for texts in batches)], rows)

    def kernels(self) -> None:
        """Waiting around each launch adds some microseconds to it."""
        cells, launch = [self.english, self.short], Device.launch
        totals: list[Counter[str]] = []

        def timed_launch(device: Device, kernel: str, threads: int, /, **fields: Any) -> None:
            cupy.cuda.Device().synchronize()
            totals[-1][kernel] += seconds(
                partial(finished, launch, device, kernel, threads, **fields)
            )

        for cell in cells:
            column = cell.on_device()
            self.gpu(column, **cell.options)
            totals.append(Counter())
            with mock.patch.object(Device, "launch", timed_launch):
                self.gpu(column, **cell.options)
        rows = ([f"`{name}`", *(milliseconds(each[name]) for each in totals)] for name in totals[0])
        show(["Kernel", *(cell.label for cell in cells)], rows)

    def overlap(self) -> None:
        """If the three stages overlap, the whole takes less than their sum."""
        runtime, cell = runtime_of(self.gpu), self.english
        device, threads = runtime.backend.device, runtime.rules.threads
        offsets = device.pinned(len(cell.column) + 1, np.int64)
        text = device.pinned(cell.size, np.uint8)

        def pack() -> None:
            packer = TextPacker(as_column(cell.column), threads)
            packer.measure(offsets)
            packer.pack(0, text)

        times = {
            "Packing into pinned memory": self.time(pack),
            "Copying": self.time(cupy.empty(cell.size, np.uint8).set, text),
            "A call from device memory": self.time(self.gpu, cell.on_device(), **cell.options),
        }
        times["Their sum"] = sum(times.values())
        times["A call from Arrow"] = self.time(self.gpu, cell.column, **cell.options)
        rows = ([name, speed(time, cell.size)] for name, time in times.items())
        show(["English from the host, by stage", "Time"], rows)

    def other_work(self) -> None:
        cell, gpu = self.english, partial(self.gpu, **WINDOWS)
        column = cell.on_device()
        hard = pa.concat_arrays([cell.column, pa.array([HARD_ROW], pa.large_string())])
        times = {
            "Plain": self.time(gpu, column),
            "With one row for the CPU": self.time(gpu, cell._replace(column=hard).on_device()),
            "With `align=True`": self.time(gpu, column, align=True),
            "`tokenize`, to the host": self.time(self.gpu.tokenize, column),
            "`decode_text` of the batch": self.time(self.gpu.decode_text, gpu(column)),
        }
        rows = ([name, speed(time, cell.size)] for name, time in times.items())
        show(["English from device memory", "Time"], rows)

    def memory(self) -> None:
        pool, cell = cupy.get_default_memory_pool(), self.english
        column = cell.on_device()

        def growth(*arguments: Any, **options: Any) -> str:
            pool.free_all_blocks()
            before = pool.total_bytes()
            finished(self.gpu, *arguments, **WINDOWS, **options)
            return tables.number((pool.total_bytes() - before) / 1e6)

        rows = {FROM_DEVICE: growth(column), "With `align=True`": growth(column, align=True)}
        rows[FROM_ARROW] = growth(cell.column)
        if has_torch():
            rows["To torch"] = growth(column, return_tensors="pt")
        header = [
            f"{cell.size / 1e6:.0f} MB of English",
            "MB that CuPy's pool takes, with the batch",
        ]
        show(header, rows.items())


def main() -> None:
    benchmark = Benchmark(parser(__doc__).parse_args())
    card = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    print(f"{card}; {tables.machine()}. {benchmark.inputs.description}.", end=" ")
    print(f"Medians of {benchmark.repeats} runs.")
    benchmark.start()
    benchmark.calls()
    benchmark.small_batches()
    benchmark.kernels()
    benchmark.overlap()
    benchmark.other_work()
    benchmark.memory()


if __name__ == "__main__":
    os.environ["CUPY_CACHE_IN_MEMORY"] = "1"  # So that the first call has to compile.
    main()
