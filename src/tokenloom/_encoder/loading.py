"""The two ways to make an encoder: from a model's files, and from a list of words."""

import os
from collections.abc import Iterable
from typing import Literal, Unpack

from tokenloom._encoder.text_encoder import TextEncoder
from tokenloom._errors import InputError, Option, warn
from tokenloom._formats.options import SourceOptions
from tokenloom._options import count, refuse_unknown_options, suggesting_options
from tokenloom._runtime.runtime import Runtime, Splitter


def load(
    source: str | os.PathLike[str] | object,
    *,
    threads: int | None = None,
    device: Literal["cpu", "cuda"] = "cpu",
    **options: Unpack[SourceOptions],
) -> TextEncoder:
    """Read a tokenizer once, from a Hugging Face name, a folder, a file or a live tokenizer.

    >>> enc = tokenloom.load("google-bert/bert-base-uncased")
    >>> enc = tokenloom.load("vocab.txt", lowercase=True)

    threads: the most that one call uses; by default, every processor. Small calls use one.
    device: "cuda" runs a WordPiece tokenizer on CuPy's current GPU; see docs/gpu.md.
    The other keywords say what the files do not; docs/loading.md lists them.
    """
    known = ["threads", "device", *SourceOptions.__annotations__]
    refuse_unknown_options(options, known, where="load()")
    threads = None if threads is None else count("threads", threads)
    if device not in ("cpu", "cuda"):
        raise InputError(
            Option("device", text="device"), f" must be 'cpu' or 'cuda', not {device!r}"
        )

    from tokenloom._encoder.opening import open_runtime

    runtime = open_runtime(source, options, threads, device)
    if dropout := runtime.compiled.settings.dropout:
        warn(
            f"this tokenizer sets a BPE dropout of {dropout}, which is applied only on request: "
            f"pass sampling=tokenloom.Sampling(dropout={dropout}, seed=...) to a call"
        )
    return TextEncoder(runtime)


@suggesting_options
def from_words(
    words: Iterable[str],
    split: Splitter | None = None,
    *,
    bos_token: str | None = "<s>",
    eos_token: str | None = "</s>",
    unk_token: str = "<unk>",
    pad_token: str = "<pad>",
) -> TextEncoder:
    """An encoder with one id for each word, for training a small model from nothing.

    >>> enc = tokenloom.from_words(["red", "fox"])
    >>> enc("red hen")["input_ids"].tolist()
    [[4, 0, 3, 5]]

    The words take the ids from 0, and missing symbols follow: pad, unknown, start, end.
    `split` turns a text into words; by default, white space separates them.
    """
    from tokenloom._formats.readers.word_list import read_word_list
    from tokenloom._runtime.compiled import Compiled

    if split is not None and not callable(split):
        raise TypeError(f"split must be a function from a text to its words, not {split!r:.80}")
    roles = {"pad": pad_token, "unk": unk_token, "bos": bos_token, "eos": eos_token}
    spec = read_word_list(words, roles, splits_at_spaces=split is None)
    return TextEncoder(Runtime(Compiled.of_spec(spec), split=split))
