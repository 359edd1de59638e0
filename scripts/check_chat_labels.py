"""Checks the labels that chat templates give, on fixed and on random conversations.

    python scripts/check_chat_labels.py ../shared/data/chat-templates
    python scripts/check_chat_labels.py PATH/TO/trl/chat_templates

For each `.jinja` file, the text must be that of transformers, and the labels must hold all that
the assistant wrote and nothing that another did. A template with `{% generation %}` blocks is run
without them, and the blocks are the second opinion: only the template's own text may differ, and
`--differences` shows where it does. The exit status is 1 if a check fails.
"""

import argparse
import collections
import random
import re
import sys
import warnings
from pathlib import Path

import numpy as np
from transformers.utils.chat_template_utils import render_jinja_template

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.conversations import (
    CONVERSATIONS,
    TOOLS,
    byte_encoder,
    call,
    forms,
    labelled,
    reply,
    result,
    user,
)

PIECES = [
    *("", " ", "\n", "\n\n", "assistant", "user", "Assistant:", '"', "\\", "é", "\U0001f426", "{}"),
    *(
        "<think>",
        "</think>",
        "<tool_call>",
        "<|im_end|>",
        "<|im_start|>assistant\n",
        "</s>",
        "<",
        "[",
    ),
]
WORDS = re.compile(r"(?:our|their)s\d")


def random_conversation(rng):
    def text(word):
        pieces = rng.choices(PIECES, k=rng.choice([0, 0, 2, 4]))
        pieces.insert(rng.randint(0, len(pieces)), f"{word}{rng.randrange(10)}")
        return "".join(pieces) if rng.random() < 0.95 else ""

    messages = [{"role": "system", "content": text("theirs")}] * (rng.random() < 0.3)
    options = {"variables": {"enable_thinking": rng.random() < 0.5}}
    for _ in range(rng.randint(1, 3)):
        messages.append(user(text("theirs")))
        while rng.random() < 0.2:
            numbers = rng.sample(range(10), rng.choice([1, 1, 2]))
            messages += [call(rng.choice(["", text("ours")]), *numbers), *map(result, numbers)]
            options["tools"] = TOOLS
        reasoning = {"reasoning_content": text("ours")} if rng.random() < 0.2 else {}
        messages.append(reply(text("ours"), **reasoning))
    return messages, options


def without_blocks(source):
    source = re.sub(r"(\{%[-+]?\s*)generation\b", r"\1with", source)
    return re.sub(r"(\{%[-+]?\s*)endgeneration\b", r"\1endwith", source)


def their_text(enc, source, messages, options):
    tokens = {"bos_token": "<s>", "eos_token": enc.vocab.id_to_token(enc.vocab.eos_id)}
    keywords = {"tools": options.get("tools"), **options.get("variables", {}), **tokens}
    try:
        return render_jinja_template([messages], chat_template=source, **keywords)[0][0]
    except Exception:
        return None


def differences(enc, marked, messages, options):
    """The text that only we label, and the text that only the blocks do."""
    ours, theirs = (each.tokenize_chat(messages, labels=True, **options) for each in (enc, marked))
    for sign, one, other in ("+", ours, theirs), ("-", theirs, ours):
        cells = np.flatnonzero((one.labels != -100) & (other.labels == -100))
        for run in np.split(cells, np.flatnonzero(np.diff(cells) > 1) + 1):
            if text := enc.decode_text(ours.ids[run]).strip():
                yield sign + text


def outcome(enc, marked, source, messages, options, found):
    if (text := their_text(enc, source, messages, options)) is None:
        return "not rendered by transformers"
    if enc.render_chat(messages, **options) != text:
        return "FAILED: another text"
    try:
        turns = labelled(enc, messages, **options)
    except ValueError:
        return "refused"
    if WORDS.findall("\0".join(turns)) != re.findall(r"ours\d", text):
        return "FAILED: wrong labels"
    if labelled(enc, [tuple(messages)], **options) != turns:  # A tuple shares no outline.
        return "FAILED: the outline differs"
    if not marked:
        return "right"
    found.update(differing := list(differences(enc, marked, messages, options)))
    if any(WORDS.search(each) for each in differing):
        return "right, and the blocks differ in a message's text"
    return "right, and the blocks differ in markup" if differing else "right, as the blocks"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("paths", nargs="+", type=Path, help="templates, or folders of them")
    parser.add_argument("--random", type=int, default=50, help="conversations for each template")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--differences", action="store_true")
    given = parser.parse_args()
    warnings.simplefilter("ignore")

    files = [f for p in given.paths for f in (sorted(p.glob("*.jinja")) if p.is_dir() else [p])]
    rng, totals = random.Random(given.seed), collections.Counter()
    for file in files:
        source, found = file.read_text(encoding="utf-8"), set()
        enc = byte_encoder(without_blocks(source))
        marked = byte_encoder(source) if source != without_blocks(source) else None
        cases = [next(forms(name)) for name in CONVERSATIONS]
        cases += [random_conversation(rng) for _ in range(given.random)]
        outcomes = {}
        for case in cases:
            totals[verdict := outcome(enc, marked, source, *case, found)] += 1
            outcomes.setdefault(verdict, case)
        for verdict, case in outcomes.items():
            if verdict.startswith(("FAILED", "refused")) or verdict.endswith("message's text"):
                print(f"{file.name}: {verdict}: {case[0]}")
        if found and given.differences:
            print(f"{file.name}: {sorted(found)}")
    print(f"{len(files)} templates:", *(f"{n:,} {name}" for name, n in totals.items()), sep="\n  ")
    sys.exit(any(name.startswith("FAILED") for name in totals))


if __name__ == "__main__":
    main()
