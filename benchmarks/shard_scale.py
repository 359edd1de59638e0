"""What limits a very large job: listing and planning many files, the manifest, and Ray.

    python benchmarks/shard_scale.py --files 100000 --shards 400000
    python benchmarks/shard_scale.py --ray CORPUS.jsonl

The files are small and in the page cache, so the first shows the cost in processor time, to which
a network file system adds its latency. The second compares a cluster of two nodes on loopback, of
one core each, with the local engine.
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter, process_time

import tokenloom
from tokenloom._reading import ReadOptions, find_sources
from tokenloom.corpus import _manifest, shard
from tokenloom.corpus._plan import make_plan
from tokenloom.corpus._ray_connection import on_loopback
from tokenloom.corpus._staging import write_json


@contextmanager
def timed(label: str) -> Iterator[None]:
    start = process_time()
    yield
    print(f"{label}: {process_time() - start:.1f} s of processor time", flush=True)


def many_files(enc: tokenloom.TextEncoder, scratch: Path, files: int, shards: int) -> None:
    content = (json.dumps({"text": "The ferry left at dawn. " * 20}) + "\n") * 4
    for number in range(files):
        path = scratch / "in" / f"{number // 1000:03}" / f"{number:06}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    with timed(f"Listing {files:,} files"):
        sources = find_sources([scratch / "in"])
    with timed("Planning them"):
        plan = make_plan(sources, ReadOptions(), 256_000_000)
    assert sum(len(task.parts) for task in plan.tasks) == files

    manifest = shard(enc, sources[0].path, scratch / "out")
    [one] = manifest["shards"]
    manifest |= {"inputs": plan.inputs, "shards": [one] * shards}
    manifest["sequences"] *= shards
    path = scratch / "out" / _manifest.NAME
    with timed(f"Writing a manifest of {shards:,} shards"):
        write_json(path, manifest, scratch)
    with timed(f"Reading its {path.stat().st_size / 1e6:.0f} MB and checking each file's size"):
        assert not _manifest.first_fault(path.parent, _manifest.read(path.parent)["shards"])


def on_ray(enc: tokenloom.TextEncoder, scratch: Path, corpus: Path) -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    import ray
    from ray.cluster_utils import Cluster
    from support.ray_nodes import patient_nodes

    with on_loopback(), patient_nodes():
        cluster = Cluster(enable_token_auth=False)
        try:
            cluster.add_node(include_dashboard=False)
            cluster.add_node()
            ray.init(cluster.address, logging_level="error")
            seconds: dict[str, list[float]] = {"ray": [], "local": []}
            manifests = []
            for engine in [*seconds] * 3:
                shutil.rmtree(scratch / "out", ignore_errors=True)
                start = perf_counter()
                manifests.append(shard(enc, corpus, scratch / "out", engine=engine, progress=False))
                seconds[engine].append(perf_counter() - start)
        finally:
            ray.shutdown()
            cluster.shutdown()
    assert all(manifest == manifests[0] for manifest in manifests)
    for engine, times in seconds.items():
        rate = corpus.stat().st_size / statistics.median(times) / 1e6
        print(f"{engine}: {rate:.0f} MB/s; the runs took {', '.join(f'{t:.1f}' for t in times)} s")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", default="openai-community/gpt2")
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--shards", type=int, default=400_000)
    parser.add_argument("--ray", type=Path, metavar="CORPUS.jsonl")
    given = parser.parse_args()
    enc = tokenloom.load(given.model)
    with tempfile.TemporaryDirectory() as scratch:
        if given.ray:
            on_ray(enc, Path(scratch), given.ray)
        else:
            many_files(enc, Path(scratch), given.files, given.shards)


if __name__ == "__main__":
    main()
