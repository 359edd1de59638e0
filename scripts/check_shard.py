"""Checks that `tokenloom shard` writes the same bytes however it is run, and that they are right.

    python scripts/check_shard.py openai-community/gpt2 corpus.jsonl --shard-size 8MB

The corpus is JSON Lines with a "text" key, large enough for a dozen shards.

threads      two threads against one
ranks        two ranks at the same time
twice        the same command twice at the same time
kills        SIGKILL and Ctrl-C at random moments, each followed by the same command
full-disk    a file system that fills again and again, likewise (needs unshare)
ray-traffic  ray-private and ray, traced in a network namespace (needs unshare, ip, strace)
ray-private  the Ray instance that the command starts for itself
ray-killed   after SIGKILL no process of that instance stays, and the job continues
ray          a two-node cluster on loopback that loses a busy worker, and then a node
megatron     megatron-core's reader sees the ids of tokenizers 0.23.3, also in shards it joined
datasets     so does datasets.load_dataset, in Parquet shards
"""

import argparse
import contextlib
import hashlib
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHECKS = [
    *["threads", "ranks", "twice", "kills", "full-disk"],
    *["ray-traffic", "ray-private", "ray-killed", "ray", "megatron", "datasets"],
]
LOOPBACK = ("127.0.0.1", "::1", "::ffff:127.0.0.1")
NOTICE_DEATHS_SOON = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 200}
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
TESTS = str(Path(__file__).resolve().parents[1] / "tests")
TOKENLOOM = [sys.executable, "-c", "from tokenloom._cli import main; main()"]


def require(condition, message):
    if not condition:
        sys.exit(f"FAILED: {message}")


def checksums(folder):
    """Of everything in the folder, so that a leftover counts as a difference."""
    return {
        path.name: path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.iterdir()
    }


class Checks:
    def __init__(self, given, scratch):
        self.given, self.scratch = given, scratch
        self.plain = scratch / "plain"
        self.finish(self.start(self.plain, "--threads", "1"))
        self.expected = checksums(self.plain)

    def command(self, out, *options):
        given = self.given
        fixed = ["--out", str(out), "--append-eos", "--shard-size", given.shard_size]
        return [*TOKENLOOM, "shard", given.model, str(given.corpus), *fixed, *options]

    def start(self, out, *options):
        return subprocess.Popen(self.command(out, *options), **PIPES)

    def finish(self, process):
        output, _ = process.communicate()
        require(process.returncode == 0, output)

    def compare(self, out):
        found = checksums(out)
        differing = sorted({name for name, _ in found.items() ^ self.expected.items()})
        require(not differing, f"unlike the output of one thread: {differing}")
        return f"{len(found)} files are identical"

    def threads(self):
        self.finish(self.start(self.scratch / "threads", "--threads", "2"))
        return self.compare(self.scratch / "threads")

    def ranks(self):
        out = self.scratch / "ranks"
        for process in [self.start(out, "--rank", rank, "--world-size", "2") for rank in "01"]:
            self.finish(process)
        return self.compare(out)

    def twice(self):
        for process in [self.start(self.scratch / "twice") for _ in range(2)]:
            self.finish(process)
        return self.compare(self.scratch / "twice")

    def kills(self):
        """Moments are counted from the first change to the folder, so few fall in start-up."""
        rng, kills = random.Random(self.given.seed), 0
        signals = [signal.SIGKILL, signal.SIGINT]
        for attempt in range(100):
            out = self.scratch / f"kills-{attempt}"
            out.mkdir()
            while kills < self.given.kills:
                before = out.stat().st_mtime_ns
                process = self.start(out)
                while process.poll() is None and out.stat().st_mtime_ns == before:
                    time.sleep(0.001)
                time.sleep(rng.uniform(0, self.given.longest_wait))
                process.send_signal(signals[kills % 2])
                output, _ = process.communicate()
                if (out / "manifest.json").exists():
                    break
                require(process.returncode == [-signal.SIGKILL, 130][kills % 2], output)
                require("Traceback" not in output, output)
                kills += 1
            self.finish(self.start(out))
            result = self.compare(out)
            if kills == self.given.kills:
                return f"{kills} stops, half by Ctrl-C, over {attempt + 1} jobs; each time {result}"
        require(False, "the jobs end before they can be killed; give a larger corpus")

    def full_disk(self):
        """The disk grows a little after each failure, so that it fills at many different steps."""
        if not self.given.isolated:
            return self.isolated("full-disk", "--mount")
        disk, rng = self.scratch / "disk", random.Random(self.given.seed)
        needed = sum(path.stat().st_size for path in self.plain.iterdir())
        size, failures = 4096, 0
        disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", disk], check=True)
        try:
            while (process := self.start(disk / "out")).wait():
                output = process.stdout.read()
                require("Make room" in output and "Traceback" not in output, output)
                size, failures = size + rng.randrange(needed // 3), failures + 1
                subprocess.run(["mount", "-o", f"remount,size={size}", disk], check=True)
            require(failures, "the disk was never full")
            return f"the disk filled {failures} times; {self.compare(disk / 'out')}"
        finally:
            subprocess.run(["umount", disk], check=True)

    def ray(self):
        """The victim is frozen first, so the job cannot end before the kill however small it is."""
        sys.path.insert(0, TESTS)
        from ray.cluster_utils import Cluster
        from support.ray_nodes import patient_nodes

        from tokenloom.corpus._ray_connection import on_loopback

        out = self.scratch / "ray"
        with on_loopback(), patient_nodes(), contextlib.ExitStack() as stack:
            cluster = Cluster(enable_token_auth=False)
            stack.callback(cluster.shutdown)
            head = cluster.add_node(include_dashboard=False, _system_config=NOTICE_DEATHS_SOON)
            nodes = [head, cluster.add_node()]  # One CPU each.
            raylets = [node.all_processes["raylet"][0].process.pid for node in nodes]
            process = self.start(out, "--engine", "ray", "--ray-address", cluster.address)
            stack.callback(process.kill)
            victim = wait_for(process, lambda: freeze_a_writer(out, raylets))
            try:
                written = len(list(out.glob("*.bin")))
                wait_for(process, lambda: len(list(out.glob("*.bin"))) > written + 1)
            finally:
                os.kill(victim, signal.SIGKILL)
            cluster.remove_node(nodes[1], allow_graceful=False)
            self.finish(process)
        return f"a worker was killed in mid-write, and then a node; {self.compare(out)}"

    def ray_private(self):
        self.finish(self.start(self.scratch / "ray-private", "--engine", "ray"))
        return self.compare(self.scratch / "ray-private")

    def ray_killed(self):
        out = self.scratch / "ray-killed"
        _, _, main, *arguments = self.command(out, "--engine", "ray")
        patient = f"from support.ray_nodes import patient_nodes\nwith patient_nodes(): {main}"
        code = f"import sys; sys.path.insert(0, {TESTS!r})\n{patient}"
        process = subprocess.Popen([sys.executable, "-c", code, *arguments], **PIPES)
        wait_for(process, lambda: any(out.glob("*.bin")))
        started = list(descendants(process.pid))
        process.kill()
        process.wait()
        deadline = time.monotonic() + 20
        while (left := list(filter(is_running, started))) and time.monotonic() < deadline:
            time.sleep(0.1)
        for process_id in left:
            os.kill(process_id, signal.SIGKILL)
        require(not left, f"{len(left)} of Ray's processes stayed")
        self.finish(self.start(out))
        return f"all {len(started)} processes ended with the job; {self.compare(out)}"

    def ray_traffic(self):
        log = self.scratch / "trace"
        calls = "trace=bind,connect,sendto,sendmsg,sendmmsg"
        traced = ["strace", "-f", "--seccomp-bpf", "-qq", "-s0", "-e", calls, "-o", log]
        with_loopback = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        for check in ["ray-private", "ray"]:
            self.isolated(check, "--net", *with_loopback, *traced)
            pattern = r'(bind|connect|send\w+)\(.*?(?:inet_addr\(|AF_INET6, )"([^"]+)"'
            used = set(re.findall(pattern, log.read_text()))
            require(used, "the trace shows no address at all")
            others = sorted(use for use in used if use[1] not in LOOPBACK)
            require(not others, f"{check} used addresses other than loopback: {others}")
        return "the private instance and the cluster used only loopback addresses"

    def isolated(self, check, *unshare_arguments):
        """The result of one check, run by this script in a namespace of its own."""
        again = [sys.executable, *sys.argv, "--isolated", "--checks", check]
        command = ["unshare", "--map-root-user", *unshare_arguments, *again]
        offline = {**os.environ, "HF_HUB_OFFLINE": "1"}
        done = subprocess.run(command, env=offline, capture_output=True, text=True)
        require(done.returncode == 0, done.stderr)
        return done.stdout.partition(f"{check}: ")[2].strip()

    def megatron(self):
        from megatron.core.datasets.indexed_dataset import IndexedDataset, IndexedDatasetBuilder

        prefixes = [str(path.with_suffix("")) for path in sorted(self.plain.glob("*.idx"))]
        shards, joined = list(map(IndexedDataset, prefixes)), self.scratch / "joined"
        builder = IndexedDatasetBuilder(f"{joined}.bin", dtype=shards[0].index.dtype)
        for prefix in prefixes:
            builder.add_index(prefix)
        builder.finalize(f"{joined}.idx")
        self.finish(self.start(self.scratch / "one", "--shard-size", "1000TB"))
        for suffix in [".bin", ".idx"]:
            [one] = (self.scratch / "one").glob(f"*{suffix}")
            is_same = one.read_bytes() == joined.with_suffix(suffix).read_bytes()
            require(is_same, f"one large {suffix} is unlike the shards that megatron-core joined")
        return self.against_reference(row.tolist() for shard in shards for row in shard[:])

    def datasets(self):
        os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"  # Or loading a local folder calls home.
        from datasets import load_dataset

        out = self.scratch / "parquet"
        self.finish(self.start(out, "--format", "parquet"))
        dataset = load_dataset(str(out), split="train", cache_dir=str(self.scratch / "cache"))
        return self.against_reference(row["input_ids"] for row in dataset)

    def against_reference(self, rows):
        from huggingface_hub import hf_hub_download
        from tokenizers import Tokenizer

        model = self.given.model
        path = model if Path(model).is_file() else hf_hub_download(model, "tokenizer.json")
        reference = Tokenizer.from_file(path)
        reference.no_padding()
        reference.no_truncation()
        reference.encode_special_tokens = True
        eos_id = json.loads((self.plain / "manifest.json").read_bytes())["options"]["eos_id"]
        with self.given.corpus.open("rb") as lines:
            for number, (line, row) in enumerate(zip(lines, rows, strict=True), 1):
                ids = reference.encode(json.loads(line)["text"], add_special_tokens=False).ids
                require(row == [*ids, eos_id], f"line {number} has other ids than the reference's")
        return f"{number:,} documents have the reference's ids"


def wait_for(process, condition):
    deadline = time.monotonic() + 600  # Only a hang takes this long, even on a busy machine.
    while not (result := condition()):
        if process.poll() is not None:
            require(False, f"the job ended before the kill: {process.stdout.read()}")
        require(time.monotonic() < deadline, "the job makes no progress")
        time.sleep(0.002)
    return result


def freeze_a_writer(folder, parents):
    """Stop a child of one of `parents` while it has a file in `folder` open, and give its id."""
    for child in (child for parent in parents for child in children(parent)):
        if has_file_open(child, folder):
            os.kill(child, signal.SIGSTOP)
            if has_file_open(child, folder):
                return child
            os.kill(child, signal.SIGCONT)
    return None


def children(parent):
    return map(int, Path(f"/proc/{parent}/task/{parent}/children").read_text().split())


def descendants(parent):
    for listing in Path(f"/proc/{parent}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in map(int, listing.read_text().split()):
                yield from [child, *descendants(child)]


def is_running(process_id):
    with contextlib.suppress(OSError):
        return "State:\tZ" not in Path(f"/proc/{process_id}/status").read_text()
    return False


def has_file_open(process_id, folder):
    with contextlib.suppress(OSError):
        files = Path(f"/proc/{process_id}/fd").iterdir()
        return any(file.readlink().is_relative_to(folder) for file in files)
    return False


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--checks", nargs="+", choices=CHECKS, default=CHECKS)
    parser.add_argument("--shard-size", default="8MB")
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--longest-wait", type=float, default=0.3, help="seconds before a kill")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    # A background job ignores Ctrl-C, and its children would too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as scratch:
        checks = Checks(given, Path(scratch).resolve())
        for name in given.checks:
            print(f"{name}: {getattr(checks, name.replace('-', '_'))()}", flush=True)


if __name__ == "__main__":
    main()
