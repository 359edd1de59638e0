"""Published templates, from the outside data: the assistant's text and its stop, and no more."""

import contextlib
import functools
import re

import pytest
from support import DATA, data
from support.conversations import CONVERSATIONS, byte_encoder, forms, labelled_and_warnings

rendering = pytest.importorskip("transformers.utils.chat_template_utils")

NAMES = sorted(path.stem for path in (DATA / "chat-templates").glob("*.jinja")) or ["absent"]
VARIABLES = {"functions": "theirs0", "datetime": "today", "date_string": "today"}
# The token that stops a plain reply, by the start of the template's name.
STOPS = {
    "<|assistant_end|>": "Apertus",
    "<|end|>": "Apriel|microsoft|openai",
    "<|END_OF_TURN_TOKEN|>": "Cohere",
    "<|user|>": "GLM",
    "<|message_sep|>": "Giga",
    "[e~[": "MiniMax",
    "<sep>": "Reka",
    "<｜end▁of▁sentence｜>": "deepseek|llama-cpp-deepseek",
    "<|eot_id|>": "fireworks|meetkai|meta",
    "<end_of_turn>": "google-gemma-2",
    "<turn|>": "google-gemma-4",
    "\n\n": "llama-cpp-rwkv",
    "</s>": "mistralai|unsloth",
    "<|im_end|>": "",
}
# What is labelled in the conversation "tool": a call, a reply to its result, and a last reply.
_ARGUMENTS = '{"port": "ours3"}'
_CALL = f'"name": "tide", "arguments": {_ARGUMENTS}'
TOOL_TURNS = {
    "CohereForAI-c4ai-command-r7b-12-2024-tool_use": [
        '<|START_ACTION|>[\n    {"tool_call_id": "0", "tool_name": "tide", "parameters": '
        f"{_ARGUMENTS}}}\n]<|END_ACTION|><|END_OF_TURN_TOKEN|>",
        "<|START_RESPONSE|>ours4<|END_RESPONSE|><|END_OF_TURN_TOKEN|>",
        "<|START_RESPONSE|>ours2<|END_RESPONSE|><|END_OF_TURN_TOKEN|>",
    ],
    "mistralai-Mistral-Nemo-Instruct-2407": [
        f'[TOOL_CALLS][{{{_CALL}, "id": "call00003"}}]</s>',
        "ours4</s>",
        "ours2</s>",
    ],
    "GLM-4.6": [
        "\n<think></think>\n<tool_call>tide\n<arg_key>port</arg_key>\n"
        "<arg_value>ours3</arg_value>\n</tool_call><|observation|>",
        "\n<think></think>\nours4<|user|>",
        "\n<think></think>\nours2",
    ],
    "google-gemma-4-31B-it": [
        '<|tool_call>call:tide{port:<|"|>ours3<|"|>}<tool_call|><|tool_response>',
        "ours4<turn|>",
        "ours2<turn|>",
    ],
    "openai-gpt-oss-120b": [
        f" to=functions.tide<|channel|>commentary json<|message|>{_ARGUMENTS}<|call|>",
        "<|channel|>final<|message|>ours4<|end|>",
        "<|channel|>final<|message|>ours2<|return|>",
    ],
    "Qwen-Qwen3-0.6B": [
        f"<tool_call>\n{{{_CALL}}}\n</tool_call><|im_end|>",
        "ours4<|im_end|>",
        "<think>\n\n</think>\n\nours2<|im_end|>",
    ],
}
# Parts of the tokens that open a turn or hold a tool's result. gpt-oss opens each channel anew.
PROMPT = re.compile(
    r"<\|im_start|header_id|<start_of_turn|<\|turn>|OF_TURN_TOKEN\|><\|CHATBOT|SYSTEM_TOKEN|im_middle"
    r"|<｜(User|Assistant|tool▁output)|\[/?(INST|TOOL_RESULTS)|\]~b|<\|(assistant|begin_\w+)\|>"
    r"|</?tool_response[>|]|Assistant:|assistant:"
)


@functools.cache
def loaded(name):
    template = data(f"chat-templates/{name}.jinja").read_text(encoding="utf-8")
    return byte_encoder(template), template


def their_text(name, messages, options):
    enc, template = loaded(name)
    tokens = {"bos_token": "<s>", "eos_token": enc.vocab.id_to_token(enc.vocab.eos_id)}
    with contextlib.suppress(Exception):
        texts, _ = rendering.render_jinja_template(
            [messages], chat_template=template, **options, **tokens, **VARIABLES
        )
        return texts[0]


@pytest.mark.filterwarnings("ignore:row 0")
@pytest.mark.parametrize("name", NAMES)
def test_all_that_the_assistant_wrote_and_nothing_else(name):
    enc, checked = loaded(name)[0], 0
    stop = next(token for token, start in STOPS.items() if re.match(start, name))
    for kind in CONVERSATIONS:
        for messages, options in forms(kind):
            if (text := their_text(name, messages, options)) is None:
                continue
            assert enc.render_chat(messages, variables=VARIABLES, **options) == text
            turns, warned = labelled_and_warnings(enc, messages, variables=VARIABLES, **options)
            whole = "\0".join(turns)
            assert re.findall(r"(?:our|their)s\d", whole) == re.findall(r"ours\d", text), kind
            assert not PROMPT.search(whole.replace("<|tool_response>\0", "")) or warned, kind
            if kind in ("plain", "system", "reasoning", "think tags", "spaces"):
                assert len(turns) == 2 and not PROMPT.search(whole), kind
                assert turns[0].endswith(stop), kind
                is_stopped = turns[1].endswith((stop, "<|return|>"))
                assert is_stopped or "stops the assistant's last turn" in warned[-1], kind
            checked += 1
            break
    # This one assigns to its messages, which transformers' sandbox forbids too.
    assert checked >= 5 or name == "MiroThinker"


@pytest.mark.parametrize("name", TOOL_TURNS)
def test_a_tool_conversation_to_the_character(name):
    messages, options = next(forms("tool"))
    turns, warned = labelled_and_warnings(loaded(name)[0], messages, **options)
    assert turns == TOOL_TURNS[name]
    assert ["last turn" in each for each in warned] == [True] * (name == "GLM-4.6")
