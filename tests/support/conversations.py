"""Conversations in which each word tells who wrote it, and an encoder for any chat template."""

import copy
import re
import warnings
from itertools import groupby

import tokenloom

# The markup that models have as single tokens. The paired tags are not special, as in most models.
_SPECIAL = re.compile(
    r"<[|｜][^<>\s{}'+]+>|<[a-z_]+\|>|<\w+_of_\w+>|</?s>|<sep>|<sop>|<image>|\[/?[A-Z_]{3,}\]"
    r"|\]~!?b[\[\]]|\[e~\["
)
_TAGS = ["<think>", "</think>", "<tool_call>", "</tool_call>", "<tool_calls>", "</tool_calls>"]
_ROLE_TOKENS = ["<|user|>", "<|assistant|>", "<|system|>"]


def byte_encoder(template):
    """One token for each byte, so that labels are exact to the character."""
    import tokenizers

    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.BPE({c: i for i, c in enumerate(alphabet)}, [])
    )
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(False, use_regex=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    eos = "<｜end▁of▁sentence｜>" if "<｜end▁of▁sentence｜>" in template else "</s>"
    tokenizer.add_special_tokens(sorted({"<s>", eos, *_ROLE_TOKENS, *_SPECIAL.findall(template)}))
    tokenizer.add_tokens(_TAGS)
    return tokenloom.load(tokenizer, chat_template=template, bos_token="<s>", eos_token=eos)


def labelled(enc, messages, **options):
    """The text of each run of labels."""
    rows = enc.tokenize_chat(messages, labels=True, **options)
    assert ((rows.labels == rows.ids) | (rows.labels == -100)).all()
    runs = groupby(rows.labels.tolist(), lambda label: label != -100)
    return [enc.decode_text(list(run)) for is_labelled, run in runs if is_labelled]


def labelled_and_warnings(enc, messages, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return labelled(enc, messages, **options), [str(each.message) for each in caught]


def user(content):
    return {"role": "user", "content": content}


def reply(content, **more):
    return {"role": "assistant", "content": content, **more}


def call(content, *numbers):
    calls = [
        {
            "id": f"call0000{n}",
            "type": "function",
            "function": {"name": "tide", "arguments": {"port": f"ours{n}"}},
        }
        for n in numbers
    ]
    return reply(content, tool_calls=calls)


def result(number):
    content = f"theirs{number}"
    return {"role": "tool", "name": "tide", "tool_call_id": f"call0000{number}", "content": content}


_PORT = {"type": "string", "description": "theirs0"}
_SCHEMA = {"type": "object", "properties": {"port": _PORT}, "required": ["port"]}
TOOLS = [
    {
        "type": "function",
        "function": {"name": "tide", "description": "theirs0", "parameters": _SCHEMA},
    }
]

# Only the assistant writes "ours" and a digit, and it never writes "theirs".
_PLAIN = [user("theirs1"), reply("ours1"), user("theirs2"), reply("ours2")]
CONVERSATIONS = {
    "plain": _PLAIN,
    "system": [{"role": "system", "content": "theirs0"}, *_PLAIN],
    "tool": [user("theirs5"), call("", 3), result(3), reply("ours4"), *_PLAIN[2:]],
    "calls": [user("theirs5"), call("ours5", 3, 4), result(3), result(4), call("", 6), result(6)],
    "last call": [user("theirs1"), call("", 3)],
    "reasoning": [
        *(user("theirs1"), reply("ours1", reasoning_content="ours3")),
        *(user("theirs2"), reply("ours2", reasoning_content="ours4")),
    ],
    "think tags": [
        *(user("theirs1"), reply("<think>\nours3\n</think>\n\nours1")),
        *(user("theirs2"), reply("<think>\nours4\n</think>\n\nours2")),
    ],
    "image": [
        user([{"type": "image"}, {"type": "text", "text": "theirs1"}]),
        reply([{"type": "text", "text": "ours1"}]),
    ],
    "spaces": [user(" \ntheirs1\n "), reply("\n\n ours1 \n"), user("theirs2\n"), reply(" ours2\n")],
    "empty": [user(""), reply(""), user("theirs2"), reply("ours2")],
    "two replies": [user("theirs1"), reply("ours1"), reply("ours2"), user("theirs2")],
    "reply first": [reply("ours3"), *_PLAIN],
}


def forms(name):
    """The options and messages of a conversation, in each form that some template insists on."""
    messages = CONVERSATIONS[name]
    has_calls = any("tool_calls" in message for message in messages)
    yield messages, {"tools": TOOLS} if has_calls else {}
    changed = copy.deepcopy(messages)
    for each in (each for message in changed for each in message.get("tool_calls", ())):
        each["function"]["arguments"] = str(each["function"]["arguments"]).replace("'", '"')
    yield changed, {"tools": TOOLS}


TOOL_TEMPLATE = """\
{{- '<|system|>' ~ tools | tojson ~ '<|end|>' if tools -}}
{%- for m in messages -%}
  {{- raise_exception('no such role') if m.role not in ['system', 'user', 'assistant', 'tool'] -}}
  {{- '<|' ~ m.role ~ '|>' ~ m.content -}}
  {%- for call in m.tool_calls -%}
    <tool_call>{{ call.function.name }}{{ call.function.arguments | tojson }}</tool_call>
  {%- endfor -%}
  <|end|>
{%- endfor -%}
{{- '<|assistant|>' if add_generation_prompt -}}"""
