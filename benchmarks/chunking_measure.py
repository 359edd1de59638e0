"""One measurement for chunking.py, in a process of its own."""

import base64
import gc
import json
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

from harness import processes

Job = dict[str, Any]
Chunker = Callable[[str], list[Any]]


def our_encoder(job: Job) -> Any:
    import tokenloom

    return tokenloom.load(job["loom"], threads=1)


def tiktoken_encoding(job: Job) -> Any:
    import tiktoken

    lines = map(bytes.split, Path(job["ranks"]).read_bytes().splitlines())
    ranks = {base64.b64decode(token): int(rank) for token, rank in lines}
    split = json.loads(Path(job["json"]).read_bytes())["pre_tokenizer"]["pretokenizers"][0]
    pattern = split["pattern"]["Regex"]
    return tiktoken.Encoding("o200k", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})


def counter(job: Job, name: str) -> Callable[[str], int]:
    if name == "tokenloom":
        return our_encoder(job).count
    if name == "tokie":
        return tokie_tokenizer(job).count_tokens
    encode = tiktoken_encoding(job).encode_ordinary
    return lambda text: len(encode(text))


def tokie_tokenizer(job: Job) -> Any:
    import tokie

    return tokie.Tokenizer.from_json(job["json"])


def with_tokenloom(job: Job, _: str) -> Chunker:
    enc = our_encoder(job)
    return lambda text: enc.chunk(text, job["limit"])


def with_semantic_text_splitter(job: Job, counted_by: str) -> Chunker:
    from semantic_text_splitter import TextSplitter

    if counted_by == "its own tiktoken":
        return TextSplitter.from_tiktoken_model("gpt-4o", job["limit"]).chunks
    return TextSplitter.from_callback(counter(job, counted_by), job["limit"]).chunks


def with_semchunk(job: Job, counted_by: str) -> Chunker:
    import semchunk

    return semchunk.chunkerify(counter(job, counted_by), job["limit"])


def with_chonkie(job: Job, counted_by: str) -> Chunker:
    """It also encodes and decodes, where a word does not fit, so a bare counter will not do."""
    from chonkie import RecursiveChunker

    if counted_by != "tokenloom":
        tokenizer = (tokie_tokenizer if counted_by == "tokie" else tiktoken_encoding)(job)
        return RecursiveChunker(tokenizer, job["limit"]).chunk
    enc = our_encoder(job)
    chunker = RecursiveChunker(enc.count, job["limit"])
    chunker.tokenizer.encode = lambda text: enc.tokenize(text).ids.tolist()
    chunker.tokenizer.decode_batch = enc.decode_text
    return chunker.chunk


CHUNKERS = {
    "tokenloom": with_tokenloom,
    "semantic-text-splitter, its own tiktoken": with_semantic_text_splitter,
    "semantic-text-splitter, tiktoken": with_semantic_text_splitter,
    "semantic-text-splitter, tokenloom": with_semantic_text_splitter,
    "semchunk, tiktoken": with_semchunk,
    "semchunk, tokenloom": with_semchunk,
    "chonkie, tiktoken": with_chonkie,
    "chonkie, tokie": with_chonkie,
    "chonkie, tokenloom": with_chonkie,
}


def measure(job: Job) -> dict[str, Any]:
    chunk = CHUNKERS[job["chunker"]](job, job["chunker"].partition(", ")[2])
    chunk("Whatever is loaded on first use. " * 100)
    gc.collect()
    gc.freeze()
    rates, chunks = {}, []
    for corpus, path in job["corpora"].items():
        texts = json.loads(Path(path).read_bytes())
        start = perf_counter()
        results = [chunk(text) for text in texts]
        seconds = perf_counter() - start
        rates[corpus] = sum(len(text.encode()) for text in texts) / seconds / 1e6
        chunks += [getattr(each, "text", each) for result in results for each in result]
    counts = our_encoder(job).count(chunks)
    totals = {"rows": len(chunks), "tokens": int(counts.sum())}
    cost = sum(1 / rate for rate in rates.values())
    return {"cost": cost, "rates": rates, "wrong": int((counts > job["limit"]).sum()), **totals}


if __name__ == "__main__":
    processes.report(**measure(processes.job()))
