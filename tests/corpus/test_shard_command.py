import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tokenloom._cli import app
from tokenloom.corpus import Shards, shard

TOKENLOOM = [sys.executable, "-c", "from tokenloom._cli import main; main()"]


def run(*arguments):
    result = CliRunner().invoke(app, ["shard", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_the_summary(model, corpus, expected):
    corpus.write_text(corpus.read_text() + "oops\n")
    arguments = [model, corpus, "--out", "out", "--append-eos", "--pack", 50, "--skip-bad-rows"]
    sequences, dropped = divmod(sum(map(len, expected)) + len(expected), 50)
    first, *lines = run(*arguments).splitlines()
    assert first.startswith("out finished in ")
    assert lines[0].startswith(f"{len(expected)} documents")
    assert lines[0].endswith(
        f"from 1 file: {sequences * 50:,} tokens as uint16 in 1 Megatron shard."
    )
    assert lines[1].startswith(f"{sequences} sequences of 50 tokens; {dropped} token")
    assert lines[2] == "Skipped 1 bad row: see out/rejects.jsonl."
    assert run(*arguments).splitlines() == ["out was already finished.", *lines]


def test_reading_options_and_ranks(model, reference, corpus):
    Path("a.dat").write_bytes('n:Body\n1:"é"\n'.encode("cp1252"))
    arguments = [model, "a.dat", "--out", "out", "--format", "parquet", "--keep", "n"]
    arguments += ["--input-format", "csv", "--delimiter", ":", "--column", "body", "--no-quotes"]
    arguments += ["--encoding", "cp1252", "--add-special-tokens", "--world-size", 2]
    assert "The last one writes the manifest" in run(*arguments, "--rank", 1)
    run(*arguments, "--rank", 0)
    assert Shards("out")[0].tolist() == reference.encode('"é"').ids


def test_a_warning_is_one_line_and_pandas_stays_unloaded(model, corpus):
    corpus.write_text('{"text": "a"}\n{"text": ""}\n')
    without_pandas = "import atexit, sys; atexit.register(lambda: print('pandas' in sys.modules))"
    command = [sys.executable, "-c", f"{without_pandas}; {TOKENLOOM[2]}", "shard", model, corpus]
    done = subprocess.run([*command, "--out", "out"], capture_output=True, text=True, check=True)
    [warning] = done.stderr.splitlines()
    assert warning.startswith("tokenloom: warning: corpus.jsonl, line 2: the text is empty")
    assert done.stdout.endswith("False\n")


def test_ray_failing_to_start_is_explained(enc, corpus, monkeypatch):
    def time_out(*_, **__):
        raise Exception("The current node timed out during startup.")

    monkeypatch.setattr(pytest.importorskip("ray"), "init", time_out)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    with pytest.raises(ChildProcessError, match=r"(?s)timed out.*--engine local"):
        shard(enc, corpus, "out", engine="ray")


def test_a_terminal_gets_a_progress_bar_and_an_error_without_a_traceback(model, corpus):
    corpus.write_text('{"text": "a"}\n{"text": "b\n')
    ours, theirs = pty.openpty()
    command = [*TOKENLOOM, "shard", model, corpus, "--out", "out"]
    done = subprocess.run(command, stderr=theirs, env={**os.environ, "TERM": "xterm"}, timeout=60)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert done.returncode == 1
    assert "left" in shown and "corpus.jsonl, line 2: is not valid JSON" in shown
    assert "Traceback" not in shown


def test_conversations(model, write):
    template = write(
        "chat.jinja", "{{ mood }}" + "{% for m in messages %}{{ m.content }}<s>{% endfor %}"
    )
    chats = write("chats.jsonl", '{"prompt": "a", "completion": "b<s>"}\n' * 3)
    options = ["--chat", "--chat-template", template, "--variables", '{"mood": "!"}']
    output = run(model, chats, "--out", "out", *options, "--allowed-special", "<s>", "--pack", 12)
    assert output.splitlines()[1:] == [
        "3 conversations from 1 file: 18 tokens as uint16 in 1 Megatron shard.",
        "9 of them (50%) are labelled.",
        "2 sequences of up to 12 tokens, 75.0% full.",
    ]
    decoded = CliRunner().invoke(app, ["decode", model, "out"], catch_exceptions=False)
    assert len(decoded.output.splitlines()) == 2
