"""`tokenloom shard`: from a corpus to training shards."""

import contextlib
import json
import time
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tokenloom._cli import inputs
from tokenloom._cli.learning import SCALING, RayAddress
from tokenloom._cli.messages import printable
from tokenloom._encoder.text_encoder import TextEncoder
from tokenloom._errors import InputError, Option
from tokenloom._files import user_path

_CHAT = "Conversations"


def shard(
    enc: TextEncoder,
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="Text, JSON, CSV, TSV, Parquet or Arrow files; folders, globs or URIs.",
        ),
    ],
    *,
    out: Annotated[
        str,
        typer.Option("--out", "-o", metavar="DIR", help="A new or empty folder for the shards."),
    ],
    format: Annotated[
        Literal["megatron", "parquet"],
        typer.Option(metavar="megatron|parquet", help="nanoGPT reads Megatron's .bin too."),
    ] = "megatron",
    shard_size: Annotated[
        str, typer.Option(metavar="SIZE", help="About how much input goes into one shard.")
    ] = "256MB",
    add_special_tokens: Annotated[bool, typer.Option(help="Apply the model's template.")] = False,
    append_eos: Annotated[
        bool, typer.Option("--append-eos", help="End each document with the end token.")
    ] = False,
    split_special_tokens: Annotated[
        bool, typer.Option(help="Whether special-token text inside a document stays text.")
    ] = True,
    pack: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="LENGTH",
            help="Join documents and divide them into sequences of this many tokens. "
            "Each shard's remainder is dropped and counted. Conversations are kept whole.",
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Copy a column to Parquet shards. May be repeated."),
    ] = None,
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="List bad rows in rejects.jsonl and go on.")
    ] = False,
    reading: inputs.Reading,
    chat: Annotated[
        bool,
        typer.Option(
            "--chat",
            help="Rows are conversations: apply the chat template, and store labels.",
            rich_help_panel=_CHAT,
        ),
    ] = False,
    variables: Annotated[
        str | None,
        typer.Option(
            metavar="JSON",
            help="""For the template, such as '{"enable_thinking": false}'.""",
            rich_help_panel=_CHAT,
        ),
    ] = None,
    allowed_special: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TOKEN",
            help="A control token that messages may spell. May be repeated.",
            rich_help_panel=_CHAT,
        ),
    ] = None,
    engine: Annotated[
        Literal["local", "ray"],
        typer.Option(metavar="local|ray", help="What runs the job.", rich_help_panel=SCALING),
    ] = "local",
    ray_address: RayAddress = None,
    rank: Annotated[
        int | None,
        typer.Option(metavar="N", help="This process's number, from 0.", rich_help_panel=SCALING),
    ] = None,
    world_size: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="How many processes share the job.", rich_help_panel=SCALING
        ),
    ] = None,
) -> None:
    """Turn a corpus into training shards.

    After an interruption, the same command continues.

    \b
    Example:
      tokenloom shard openai-community/gpt2 data/ --out shards --append-eos
      tokenloom shard my-chat-model/ chats.jsonl --chat --out shards
    """
    from tokenloom import corpus

    was_finished = (user_path(out) / "manifest.json").exists()
    start = time.perf_counter()
    try:
        manifest = corpus.shard(
            enc,
            files,
            out,
            format=format,
            shard_size=shard_size,
            add_special_tokens=add_special_tokens,
            append_eos=append_eos,
            split_special_tokens=split_special_tokens,
            chat=chat,
            variables=_variables(variables),
            allowed_special="all" if allowed_special == ["all"] else allowed_special or (),
            pack=pack,
            keep=keep or (),
            skip_bad_rows=skip_bad_rows,
            engine=engine,
            ray_address=ray_address,
            rank=rank,
            world_size=world_size,
            **reading,
        )
    except KeyboardInterrupt:
        typer.echo("Stopped. The same command continues the job.", err=True)
        raise typer.Exit(130) from None
    seconds = time.perf_counter() - start
    if manifest is None:
        typer.echo(f"Rank {rank} finished in {seconds:.1f} s. The last one writes the manifest.")
    else:
        outcome = "was already finished" if was_finished else f"finished in {seconds:.1f} s"
        typer.echo("\n".join(map(printable, [f"{out} {outcome}.", *_summary(manifest, out)])))


def _variables(text: str | None) -> dict[str, Any] | None:
    with contextlib.suppress(ValueError):
        if isinstance(variables := json.loads("{}" if text is None else text), dict):
            return variables
    raise InputError(Option("variables"), f' must be JSON like {{"name": 1}}, not {text!r:.60}')


def _summary(manifest: dict[str, Any], out: str) -> list[str]:
    options = manifest["options"]
    documents = _counted(manifest["documents"], "conversation" if "chat" in options else "document")
    if manifest["empty_documents"]:
        documents += f" ({manifest['empty_documents']:,} empty)"
    shards = _counted(len(manifest["shards"]), f"{options['format'].title()} shard")
    lines = [
        f"{documents} from {_counted(len(manifest['inputs']), 'file')}: "
        f"{_counted(manifest['tokens'], 'token')} as {options['dtype']} in {shards}."
    ]
    if "chat" in options:
        share = manifest["labelled_tokens"] / (manifest["tokens"] or 1)
        lines.append(f"{manifest['labelled_tokens']:,} of them ({share:.0%}) are labelled.")
    if options["pack"] and "chat" in options:
        fill = manifest["tokens"] / (manifest["sequences"] * options["pack"] or 1)
        sequences = _counted(manifest["sequences"], "sequence")
        lines.append(f"{sequences} of up to {options['pack']:,} tokens, {fill:.1%} full.")
    elif options["pack"]:
        lines.append(
            f"{_counted(manifest['sequences'], 'sequence')} of {options['pack']:,} tokens; "
            f"{_counted(manifest['dropped_tokens'], 'token')} dropped at the ends of shards."
        )
    if manifest["rejected_rows"]:
        skipped = _counted(manifest["rejected_rows"], "bad row")
        lines.append(f"Skipped {skipped}: see {Path(out, 'rejects.jsonl')}.")
    return lines


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
