"""Checks and interprets the arguments of `shard`."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from tokenloom._errors import InputError, Option
from tokenloom._files import PathLike, user_path
from tokenloom._options import count
from tokenloom._reading import ReadOptions, Source, find_sources

_LARGEST_SHARD_SIZE = 1 << 50


def check_output(format: str, pack: int | None, keep: Sequence[str]) -> None:
    if format not in ("megatron", "parquet"):
        raise ValueError(f"the format must be 'megatron' or 'parquet', not {format!r}")
    if keep and format != "parquet":
        raise InputError(
            "Megatron shards hold only ids. To keep columns, give ", Option("format", "parquet")
        )
    if keep and pack:
        raise InputError(
            Option("pack", pack),
            " joins documents, so their columns cannot be kept with ",
            Option("keep"),
        )
    if "input_ids" in keep:
        raise ValueError("the column 'input_ids' cannot be kept, since the new ids have that name")


def check_chat(chat: bool, keep: Sequence[str], **given: object) -> None:
    """`given` are the options that go only with conversations, or only with texts."""
    for name in (name for name, value in given.items() if value):
        if name in ("variables", "allowed_special") and not chat:
            raise InputError(Option(name), " needs ", Option("chat", True))
        if name in ("add_special_tokens", "append_eos") and chat:
            raise InputError(
                "the chat template writes all special tokens, so leave out ", Option(name, True)
            )
    if chat and "labels" in keep:
        raise ValueError("the column 'labels' cannot be kept, since the new labels have that name")


def check_engine(engine: str, ray_address: str | None) -> None:
    if engine not in ("local", "ray"):
        raise ValueError(f"the engine must be 'local' or 'ray', not {engine!r}")
    if ray_address is not None and engine != "ray":
        raise InputError(Option("ray_address"), " needs ", Option("engine", "ray"))


def tasks_of_rank(rank: int | None, world_size: int | None) -> slice:
    if rank is None and world_size in (None, 1):
        return slice(0, None, 1)
    rank = None if rank is None else count("rank", rank, least=0)
    world_size = None if world_size is None else count("world_size", world_size)
    if rank is None or world_size is None or rank >= world_size:
        raise InputError(
            "give both ",
            Option("rank"),
            " and ",
            Option("world_size"),
            ", with the rank from 0 to the world size less one; "
            f"got rank {rank} and world size {world_size}",
        )
    return slice(rank, None, world_size)


def size_in_bytes(size: int | str) -> int:
    spelled = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])(I?))?B?", str(size).strip().upper())
    if spelled:
        number, prefix, binary = spelled.groups()
        unit: int = (1024 if binary else 1000) ** " KMGT".index(prefix or " ")
        if 1 <= float(number) * unit <= _LARGEST_SHARD_SIZE:
            return round(float(number) * unit)
    raise ValueError(f"the shard size must be like 500000, '256MB' or '1GiB', not {size!r}")


def output_path(out: PathLike) -> Path:
    if "://" in os.fspath(out) or not os.fspath(out):
        raise ValueError(
            f"the output must be a folder on a local or mounted file system, not {os.fspath(out)!r}"
        )
    return user_path(out)


def resumable_sources(
    files: PathLike | Iterable[PathLike], reading: ReadOptions, out: Path
) -> list[Source]:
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
    return sources
