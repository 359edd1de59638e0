"""`shard`: check what is asked, plan it, claim the folder, run the tasks, finish."""

import contextlib
import dataclasses
import errno
import functools
import operator
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

from tokenloom._arrays.texts import annotate
from tokenloom._encoder.text_encoder import TextEncoder
from tokenloom._errors import refuse_unknown_options
from tokenloom.corpus import _manifest, _megatron
from tokenloom.corpus._folder import OutputFolder
from tokenloom.corpus._manifest import Json
from tokenloom.corpus._plan import Plan, Task, make_plan
from tokenloom.corpus._progress import progress_bar
from tokenloom.corpus._reader import ReadOptions, Source, find_sources
from tokenloom.corpus._rows import Tokenizing
from tokenloom.corpus._worker import Job, run_task

PathLike = str | os.PathLike[str]
OnProgress = Callable[[float], None]  # Told how many input bytes are done.
_LARGEST_SHARD_SIZE = 1 << 50


def shard(
    encoder: TextEncoder,
    files: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    format: Literal["megatron", "parquet"] = "megatron",
    shard_size: int | str = "256MB",
    add_special_tokens: bool = False,
    append_eos: bool = False,
    split_special_tokens: bool = True,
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
    **unknown: Any,
) -> dict[str, Any] | None:
    """Tokenize files, folders, globs or URIs into training shards in the folder `out`.

    Returns the manifest, or None if this rank is done and others are not. Called again after any
    interruption, it continues, and writes the same bytes. docs/corpus.md describes each option.

        manifest = shard(tokenloom.load("openai-community/gpt2"), "data/*.jsonl", "out")
    """
    refuse_unknown_options(unknown, shard.__kwdefaults__ or (), where="shard")
    if not isinstance(encoder, TextEncoder):
        raise TypeError(f"shard takes what tokenloom.load gives, not {type(encoder).__name__}")
    keep = (keep,) if isinstance(keep, str) else tuple(dict.fromkeys(keep))
    pack = None if pack is None else operator.index(pack)
    _check_output(format, pack, keep)
    _check_engine(engine, ray_address)
    own_tasks = _own_tasks(rank, world_size)
    reading = ReadOptions(
        column=column,
        keep=keep,
        encoding=encoding,
        delimiter=delimiter,
        quotes=quotes,
        input_format=input_format,
    )
    tokenizing = Tokenizing(
        add_special_tokens=bool(add_special_tokens),
        split_special_tokens=bool(split_special_tokens),
        eos_id=encoder.vocab.eos_id if append_eos else None,
    )
    path, size = _output_path(out), _bytes(shard_size)
    plan = make_plan(_sources(files, reading, path), reading, size)
    dtype = _megatron.id_type(len(encoder.vocab)) if format == "megatron" else "int32"

    # Everything that decides the shards' bytes, and nothing else.
    request = {
        **_manifest.HEADING,
        "tokenizer": _described(encoder),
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
    job = Job(
        encoder=encoder,
        reading=reading,
        tokenizing=tokenizing,
        folder=OutputFolder(path, request),
        format=format,
        dtype=dtype,
        kept=plan.kept,
        shard_size=size,
        pack=pack,
        skip_bad_rows=skip_bad_rows,
    )
    run_tasks = functools.partial(_run_on_ray, ray_address) if engine == "ray" else _run_here
    show = sys.stderr.isatty() if progress is None else progress
    try:
        manifest = _run(job, plan, request, own_tasks, run_tasks, show)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(
            error.errno,
            f"cannot write to {out}: {error.strerror}. Make room; the same command then continues.",
        ) from None
    if manifest and manifest["first_empty"]:
        _warn_of_empty_documents(manifest)
    return manifest


def _run(
    job: Job,
    plan: Plan,
    request: Json,
    own_tasks: slice,
    run_tasks: Callable[[Job, list[Task], OnProgress], None],
    show_progress: bool,
) -> Json | None:
    folder = job.folder
    if manifest := folder.claim(request):
        _refuse_earlier_rejects(job, [manifest])
        return manifest
    receipts = {task.name: folder.task_receipt(task) for task in plan.tasks}
    _refuse_earlier_rejects(job, receipts.values())
    tasks = plan.tasks[own_tasks]
    to_do = [task for task in tasks if not receipts[task.name]]
    total = sum(task.size for task in tasks)
    done = total - sum(task.size for task in to_do)
    try:
        with (
            folder.unless_finished(),
            progress_bar(done=done, total=total, show=show_progress) as update,
        ):
            if to_do:
                run_tasks(job, to_do, lambda size: update(done + size))
    except BaseException:
        if own_tasks.step == 1:
            folder.release_if_unused()
        raise
    return folder.finish(request, plan.tasks)


def _run_here(job: Job, tasks: list[Task], on_progress: OnProgress) -> None:
    done = 0
    for task in tasks:
        run_task(job, task, lambda size: on_progress(done + size))  # noqa: B023
        done += task.size


def _run_on_ray(address: str | None, job: Job, tasks: list[Task], on_progress: OnProgress) -> None:
    from tokenloom.corpus._ray import run_tasks

    done = 0
    with contextlib.closing(run_tasks(job, tasks, address)) as finished:
        for task in finished:
            done += task.size
            on_progress(done)


def _described(encoder: TextEncoder) -> Json:
    """The digest cannot cover a user's own functions, so their names stand in for them."""
    functions = [encoder.stages.annotate, encoder._tokenizer.split]
    own = [function for function in functions if function not in (annotate, None)]
    return {
        "digest": encoder._tokenizer.compiled.digest(),
        "vocab_size": len(encoder.vocab),
        "functions": [getattr(one, "__qualname__", type(one).__qualname__) for one in own],
    }


def _warn_of_empty_documents(manifest: Json) -> None:
    first = manifest["first_empty"]
    unit = "line" if "line" in first else "row"
    warnings.warn(
        f"{first['file']}, {unit} {first[unit]}: the text is empty or only white space. Such "
        f"documents are kept: {manifest['empty_documents']:,} of {manifest['documents']:,}.",
        stacklevel=3,
    )


def _refuse_earlier_rejects(job: Job, receipts: Iterable[Json | None]) -> None:
    """Skipping may be turned on midway, as it changes nothing before the first bad row."""
    if not job.skip_bad_rows and any(receipt and receipt["rejected_rows"] for receipt in receipts):
        raise FileExistsError(
            f"{job.folder.path} holds a job that skipped bad rows. Give --skip-bad-rows again, "
            "or another output folder."
        )


def _check_output(format: str, pack: int | None, keep: Sequence[str]) -> None:
    if format not in ("megatron", "parquet"):
        raise ValueError(f"the format must be 'megatron' or 'parquet', not {format!r}")
    if pack is not None and not 0 < pack < 2**31:
        raise ValueError(f"--pack is a number of tokens from 1 to 2**31 - 1, not {pack}")
    if keep and format != "parquet":
        raise ValueError("Megatron shards hold only ids. To keep columns, give --format parquet.")
    if keep and pack:
        raise ValueError("--pack joins documents, so their columns cannot be kept with --keep")
    if "input_ids" in keep:
        raise ValueError("the column 'input_ids' cannot be kept, since the new ids have that name")


def _check_engine(engine: str, ray_address: str | None) -> None:
    if engine not in ("local", "ray"):
        raise ValueError(f"the engine must be 'local' or 'ray', not {engine!r}")
    if ray_address is not None and engine != "ray":
        raise ValueError("--ray-address needs --engine ray")


def _own_tasks(rank: int | None, world_size: int | None) -> slice:
    if rank is None and world_size in (None, 1):
        return slice(0, None, 1)
    if rank is None or world_size is None or not 0 <= rank < world_size:
        raise ValueError(
            "give both --rank and --world-size, with the rank from 0 to the world size less one; "
            f"got rank {rank} and world size {world_size}"
        )
    return slice(rank, None, world_size)


def _bytes(size: int | str) -> int:
    spelled = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])(I?))?B?", str(size).strip().upper())
    if spelled:
        number, prefix, binary = spelled.groups()
        unit: int = (1024 if binary else 1000) ** " KMGT".index(prefix or " ")
        if 1 <= float(number) * unit <= _LARGEST_SHARD_SIZE:
            return round(float(number) * unit)
    raise ValueError(f"the shard size must be like 500000, '256MB' or '1GiB', not {size!r}")


def _output_path(out: PathLike) -> Path:
    if "://" in os.fspath(out) or not os.fspath(out):
        raise ValueError(
            f"the output must be a folder on a local or mounted file system, not {os.fspath(out)!r}"
        )
    return Path(os.path.abspath(Path(out).expanduser()))  # noqa: PTH100


def _sources(files: PathLike | Iterable[PathLike], reading: ReadOptions, out: Path) -> list[Source]:
    files = [files] if isinstance(files, str | os.PathLike) else files
    sources = find_sources(files, any_name=reading.input_format is not None, without=out)
    if not sources:
        raise ValueError("no input files were given")
    for source in sources:
        if source.is_pipe:
            raise ValueError(
                f"{source.name} can be read only once, so a job on it could not be resumed. "
                "Save it to a file first."
            )
    if empty := [source.name for source in sources if not source.size]:
        warnings.warn(f"{empty[0]} is an empty file ({len(empty):,} in all).", stacklevel=3)
    return sources
