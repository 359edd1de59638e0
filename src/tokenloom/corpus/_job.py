"""`shard`: plan what is asked, claim the folder, run the tasks, finish."""

import dataclasses
import functools
import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Literal

from tokenloom._arrays.texts import annotate
from tokenloom._encoder.text_encoder import TextEncoder, check_encoder, runtime_of
from tokenloom._errors import Option, warn
from tokenloom._files import NO_ROOM, PathLike
from tokenloom._options import count, suggesting_options
from tokenloom._progress import Progress, progress_bar
from tokenloom._reading import ReadOptions
from tokenloom._runtime.threads import default_threads
from tokenloom.corpus import _manifest, _megatron
from tokenloom.corpus._arguments import (
    check_chat,
    check_engine,
    check_output,
    output_path,
    resumable_sources,
    size_in_bytes,
    tasks_of_rank,
)
from tokenloom.corpus._folder import OutputFolder
from tokenloom.corpus._manifest import Json
from tokenloom.corpus._plan import Plan, Task, make_plan
from tokenloom.corpus._rows import Tokenizing, on_one_thread
from tokenloom.corpus._worker import Job, OnProgress, run_tasks

Runner = Callable[[Job, list[Task], OnProgress], None]


@suggesting_options
def shard(
    enc: TextEncoder,
    files: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    format: Literal["megatron", "parquet"] = "megatron",
    shard_size: int | str = "256MB",
    add_special_tokens: bool = False,
    append_eos: bool = False,
    split_special_tokens: bool = True,
    chat: bool = False,
    variables: Mapping[str, Any] | None = None,
    allowed_special: Collection[str] | Literal["all"] = (),
    pack: int | None = None,
    keep: str | Sequence[str] = (),
    column: str | None = None,
    encoding: str = "utf-8",
    delimiter: str | None = None,
    quotes: bool | None = None,
    input_format: str | None = None,
    skip_bad_rows: bool = False,
    engine: Literal["local", "ray"] = "local",
    ray_address: str | None = None,
    rank: int | None = None,
    world_size: int | None = None,
    progress: bool | None = None,
) -> dict[str, Any] | None:
    r"""Tokenize `files`, which may be folders, globs or URIs, with `enc` into the folder `out`.

    Returns the manifest, or None if this rank is done and others are not. Called again after any
    interruption, it continues, and writes the same bytes.

    What is written:

    - `format`: `"megatron"` or `"parquet"`.
    - `shard_size`: about how much input goes into one shard, in bytes or as in `"1GiB"`.
    - `add_special_tokens`: apply the model's template.
    - `append_eos`: end each document with the end token.
    - `split_special_tokens`: the text of a special token inside a document stays text.
    - `pack`: join documents and divide them into sequences of this many tokens. Each shard's
      remainder is dropped and counted. Conversations are not divided, and a longer one is
      truncated.
    - `keep`: columns to copy to Parquet shards.
    - `chat`: rows are conversations. Apply the chat template, and store labels.
    - `variables`, `allowed_special`: with `chat`, as in `enc.chat`.

    How files are read:

    - `input_format`: `"text"`, `"whole"`, `"jsonl"`, `"csv"`, `"tsv"`, `"parquet"` or `"arrow"`.
      By default, each file's name tells.
    - `column`: the column or field that holds the text. By default `text`, or the only one.
    - `encoding`: any Python codec.
    - `delimiter`, `quotes`: what separates the cells of a table, and whether `"` encloses them.
      By default, the file shows both.
    - `skip_bad_rows`: list rows that cannot be read in `rejects.jsonl`, and go on.

    Where it runs:

    - `engine`, `ray_address`: `"local"`, or `"ray"` and perhaps the address of a cluster.
    - `rank`, `world_size`: this process's number, and how many processes share the job.
    - `progress`: whether to draw a bar. By default, if standard error is a terminal.

    >>> from pathlib import Path
    >>> from tokenloom.corpus import shard
    >>> _ = Path("notes.txt").write_text("red fox\nowl\n")
    >>> manifest = shard(enc, "notes.txt", "shards")
    >>> manifest["documents"], manifest["tokens"]
    (2, 3)
    """
    check_encoder(enc)
    keep = (keep,) if isinstance(keep, str) else tuple(dict.fromkeys(keep))
    pack = None if pack is None else count("pack", pack)
    check_output(format, pack, keep)
    check_chat(
        chat,
        keep,
        variables=variables,
        allowed_special=allowed_special,
        add_special_tokens=add_special_tokens,
        append_eos=append_eos,
    )
    check_engine(engine, ray_address)
    own_tasks = tasks_of_rank(rank, world_size)
    reading = ReadOptions(
        column=column,
        keep=keep,
        encoding=encoding,
        delimiter=delimiter,
        quotes=quotes,
        input_format=input_format,
        chat=bool(chat),
    )
    chatting = None
    if chat:
        from tokenloom.corpus._chats import Chatting

        allowed = allowed_special if split_special_tokens else "all"
        chatting = Chatting.checked(enc, column, variables, allowed)
    tokenizing = Tokenizing(
        add_special_tokens=bool(add_special_tokens),
        split_special_tokens=bool(split_special_tokens),
        eos_id=enc.vocab.eos_id if append_eos else None,
    )
    path, size = output_path(out), size_in_bytes(shard_size)
    plan = make_plan(resumable_sources(files, reading, path), reading, size)
    dtype = _megatron.id_type(len(enc.vocab)) if format == "megatron" else "int32"

    # Everything that decides the shards' bytes, and nothing else.
    request: Json = {
        **_manifest.heading(has_more_than_ids=bool(chat or pack)),
        "tokenizer": _described(enc),
        "options": {
            "format": format,
            "dtype": dtype,
            "shard_size": size,
            "pack": pack,
            "append_eos": bool(append_eos),
            **dataclasses.asdict(tokenizing),
            **dataclasses.asdict(reading),
            "keep": list(keep),
        },
        "inputs": plan.inputs,
    }
    del request["options"]["chat"]  # A job on texts is described as release 0.1 did.
    if chatting:
        request["options"]["chat"] = chatting.described(enc)
    # A user's own function may not expect several threads at once, and a GPU takes one batch.
    runtime = runtime_of(enc)
    is_thread_safe = not request["tokenizer"]["functions"] and runtime.device == "cpu"
    shared = on_one_thread(enc) if is_thread_safe or engine == "ray" else enc
    job = Job(
        encoder=shared,
        encoder_for_long_texts=shared if engine == "ray" else enc,
        threads=1 if engine == "ray" else runtime.threads or default_threads(),
        is_thread_safe=is_thread_safe,
        reading=reading,
        tokenizing=tokenizing,
        chatting=chatting,
        folder=OutputFolder(path, request),
        format=format,
        dtype=dtype,
        kept=plan.kept,
        shard_size=size,
        pack=pack,
        skip_bad_rows=skip_bad_rows,
    )
    run: Runner = run_tasks
    if engine == "ray":
        from tokenloom.corpus._ray import run_on_ray

        run = functools.partial(run_on_ray, ray_address)
    try:
        with progress_bar(progress, in_bytes=True) as show:
            manifest = _run(job, plan, request, own_tasks, run, show)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise OSError(
            error.errno,
            f"cannot write to {out}: {error.strerror}. Make room; the same command then continues.",
        ) from None
    if manifest and manifest["first_empty"]:
        _warn_of_empty_documents(manifest)
    if manifest and chat:
        _warn_of_conversations(manifest)
    return manifest


def _run(
    job: Job,
    plan: Plan,
    request: Json,
    own_tasks: slice,
    run: Runner,
    progress: Progress,
) -> Json | None:
    folder = job.folder
    if manifest := folder.claim(request):
        _refuse_earlier_rejects(job, [manifest])
        return manifest
    tasks = plan.tasks[own_tasks]
    receipts = [folder.task_receipt(task) for task in tasks]
    _refuse_earlier_rejects(job, receipts)
    to_do = [task for task, receipt in zip(tasks, receipts, strict=True) if not receipt]
    total = sum(task.size for task in tasks)
    done, lock = float(total - sum(task.size for task in to_do)), threading.Lock()

    def advance(size: float) -> None:
        nonlocal done
        with lock:
            done += size
            progress("Tokenizing", done, total)

    try:
        with folder.unless_finished():
            if to_do:
                run(job, to_do, advance)
    except BaseException:
        if own_tasks.step == 1:
            folder.release_if_unused()
        raise
    manifest = folder.finish(request, plan.tasks)
    _refuse_earlier_rejects(job, [manifest])
    return manifest


def _described(enc: TextEncoder) -> Json:
    """The digest cannot cover a user's own functions, so their names stand in for them."""
    functions = [enc.stages.annotate, runtime_of(enc).split]
    own = [function for function in functions if function not in (annotate, None)]
    return {
        "digest": runtime_of(enc).compiled.digest(),
        "vocab_size": len(enc.vocab),
        "functions": [getattr(one, "__qualname__", type(one).__qualname__) for one in own],
    }


def _warn_of_empty_documents(manifest: Json) -> None:
    warn(
        f"{_where(manifest['first_empty'])}: the text is empty or only white space. Such "
        f"documents are kept: {manifest['empty_documents']:,} of {manifest['documents']:,}."
    )


def _warn_of_conversations(manifest: Json) -> None:
    for each in manifest["warnings"]:
        share = f"{each['rows']:,} of {manifest['documents']:,}"
        warn(f"{_where(each)}: {each['message']}. Such conversations are kept: {share}.")
    if manifest["dropped_tokens"]:
        warn(
            "conversations longer than ",
            Option("pack", manifest["options"]["pack"]),
            f" have lost their ends: {manifest['dropped_tokens']:,} tokens in all.",
        )


def _where(row: Json) -> str:
    unit = "line" if "line" in row else "row"
    return f"{row['file']}, {unit} {row[unit]}"


def _refuse_earlier_rejects(job: Job, receipts: Iterable[Json | None]) -> None:
    """Skipping may be turned on midway, as it changes nothing before the first bad row."""
    if not job.skip_bad_rows and any(receipt and receipt["rejected_rows"] for receipt in receipts):
        raise FileExistsError(
            f"{job.folder.path} holds a job that skipped bad rows. Give --skip-bad-rows again, "
            "or another output folder."
        )
