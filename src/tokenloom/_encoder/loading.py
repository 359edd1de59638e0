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
    """Read a tokenizer and compile it into an encoder.

    - `source`: a Hugging Face name, a folder, a file or a live tokenizer.
    - `threads`: the most that one call uses; by default, every processor. Small calls use one.
    - `device`: `"cuda"` runs a WordPiece tokenizer on CuPy's current GPU.

    The other keywords say what the files do not. One that does not apply to the source is a
    `ValueError`, and `None` counts as not given.

    - `revision`: a branch, tag or commit on the hub.
    - `filename`: one file of a repository or folder to read alone, such as a `.gguf`.
    - `model_type`: as in `config.json`, such as `"bert"`.
    - `lowercase`: whether the model is uncased, for files that do not say, such as `vocab.txt`.
    - `add_prefix_space`: whether a text gets a leading space.
    - `sentencepiece_ids`: give a `.model` file SentencePiece's own ids, not those of transformers.
    - `source_language`, `target_language`: a translation model's codes for texts and for targets.
    - `pattern`, `special_tokens`: for a tiktoken rank file, the name or regular expression of its
      pattern, and the id of each special token.
    - `bos_token`, `eos_token`, `unk_token`, `sep_token`, `pad_token`, `cls_token`, `mask_token`:
      the token for each role, which must be in the vocabulary.
    - `padding_side`, `truncation_side`: `"left"` or `"right"`.
    - `model_inputs`: a batch's keys: `"input_ids"`, and any of `"token_type_ids"` and
      `"attention_mask"`.
    - `model_max_length`: the most tokens that the model takes.
    - `chat_template`: the text of a Jinja template.

    >>> gpt2 = tokenloom.load("openai-community/gpt2", padding_side="left")
    >>> gpt2(["Hello world", "Hello"])["attention_mask"].tolist()
    [[1, 1], [0, 1]]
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

    - `words`: they take the ids from 0.
    - `split`: a function from a text to its words. By default, white space separates them.
    - `pad_token`, `unk_token`, `bos_token`, `eos_token`: those that are not among the words take
      the next ids, in this order. The last two start and end each row, and may be `None`.

    >>> small = tokenloom.from_words(["red", "fox"])
    >>> small("red hen")["input_ids"].tolist()
    [[4, 0, 3, 5]]
    """
    from tokenloom._formats.readers.word_list import read_word_list
    from tokenloom._runtime.compiled import Compiled

    if split is not None and not callable(split):
        raise TypeError(f"split must be a function from a text to its words, not {split!r:.80}")
    roles = {"pad": pad_token, "unk": unk_token, "bos": bos_token, "eos": eos_token}
    spec = read_word_list(words, roles, splits_at_spaces=split is None)
    return TextEncoder(Runtime(Compiled.of_spec(spec), split=split))
