"""Runs one fuzz target on seed after seed, and reports the first seed of each kind of fault.

A target is a module with `prepare(folder)`, which makes what all cases share, and
`run(rng, prepared)`, which returns a word for what happened and raises only on a fault.
Cases run in a child process, so that the campaign outlives a crash or a hang.
"""

import argparse
import faulthandler
import importlib
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

TARGETS = [
    "arrow",
    "budgets",
    "character_map",
    "columnar",
    "configuration",
    "conversations",
    "gguf",
    "hash_file",
    "json_entries",
    "json_lines",
    "loom",
    "paths",
    "rank_file",
    "regex",
    "sampling",
    "shards",
    "stream",
    "tekken",
    "text_files",
    "tokenizer_json",
    "trainers",
]
HANG_SECONDS = 30  # Of processor time, so that a busy machine raises no false alarm.


def kind_of(error):
    """Its type, and the last line of the package (or else of the target) that it passed."""
    frames = traceback.extract_tb(error.__traceback__)
    frame = ([each for each in frames if "/tokenloom/" in each.filename] or frames)[-1]
    return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"


def run_cases(target, prepared, seeds, deadline, pipe):
    faulthandler.register(signal.SIGPROF, chain=True)
    for seed in seeds:
        if time.monotonic() > deadline:
            break
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
        try:
            pipe.send((target.run(random.Random(seed), prepared), None))
        except Exception as error:
            pipe.send((kind_of(error), f"{error!s:.300}"))


def results(target, prepared, seeds, seconds):
    """For each seed, its outcome and, if that is a fault, a description."""
    context, deadline = multiprocessing.get_context("fork"), time.monotonic() + seconds
    while seeds and time.monotonic() < deadline:
        reader, writer = context.Pipe(duplex=False)
        child = context.Process(target=run_cases, args=(target, prepared, seeds, deadline, writer))
        child.start()
        writer.close()
        try:
            while True:
                result = reader.recv()
                yield seeds[0], *result
                seeds = seeds[1:]
        except EOFError:
            child.join()
        if child.exitcode and seeds:
            kind = "hang" if child.exitcode == -signal.SIGPROF else "crash"
            yield seeds[0], f"{kind} on seed {seeds[0]}", "see the report above"
            seeds = seeds[1:]


def main():
    parser = argparse.ArgumentParser(prog="scripts/fuzz", description=__doc__.splitlines()[0])
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=float, default=300, help="default: %(default)s")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=sys.maxsize // 2, help="the most seeds")
    arguments = parser.parse_args()
    os.environ["TOKENLOOM_COMPILED"] = "0"
    sys.path[0] = str(Path(__file__).resolve().parents[1])
    target = importlib.import_module(f"fuzz.{arguments.target}")
    seeds = range(arguments.first, arguments.first + arguments.count)

    outcomes, faults = Counter(), 0
    with tempfile.TemporaryDirectory() as folder:
        prepared = target.prepare(Path(folder))
        start = os.times()
        for seed, outcome, fault in results(target, prepared, seeds, arguments.seconds):
            if fault is not None and outcome not in outcomes:
                print(f"seed {seed}: {outcome}: {fault!a}", flush=True)
                faults += 1
            outcomes[outcome] += 1
    end = os.times()
    busy = end.children_user + end.children_system - start.children_user - start.children_system
    print(
        f"{arguments.target}: {faults} faults in {outcomes.total():,} cases, "
        f"{end.elapsed - start.elapsed:.0f} s ({busy:.0f} s of processor time)"
    )
    for outcome, count in outcomes.most_common():
        print(f"{count:>12,}  {outcome}")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
