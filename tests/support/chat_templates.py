"""Chat templates in the styles of well-known families, written for these tests."""

import functools

import pytest

import tokenloom
from support import tokenizer_json

# The system message joins the first turn, and only the end token closes the assistant's.
BRACKETS = """\
{%- set system = messages[0].content if messages[0].role == 'system' else none -%}
{%- for message in messages if message.role != 'system' -%}
  {%- if (message.role == 'user') != loop.index is odd -%}
    {{- raise_exception('users and assistants must take turns') -}}
  {%- elif message.role == 'user' -%}
    {%- set head = '<<SYS>>\\n' ~ system ~ '\\n<</SYS>>\\n\\n' if system and loop.first else '' -%}
    {{- bos_token ~ '[INST] ' ~ (head ~ message.content).strip() ~ ' [/INST]' -}}
  {%- else -%}
    {{- ' ' ~ message.content.strip() ~ ' ' ~ eos_token -}}
  {%- endif -%}
{%- endfor -%}"""

# The system message moves to the last user's turn, so no earlier text stays a prefix.
MOVING_SYSTEM = """\
{%- set users = messages | selectattr('role', 'eq', 'user') | list -%}
{{- bos_token -}}
{%- for message in messages -%}
  {%- if message.role == 'user' -%}
    {%- set has_head = message is sameas users[-1] and messages[0].role == 'system' -%}
    {{- '[INST] ' ~ (messages[0].content ~ '\\n\\n' if has_head else '') -}}
    {{- message.content ~ '[/INST]' -}}
  {%- elif message.role == 'assistant' -%}
    {{- ' ' ~ message.content | trim ~ eos_token -}}
  {%- endif -%}
{%- endfor -%}"""

# Headers, tools, content in parts, and a tool call that closes with another token.
HEADERS = """\
{%- macro header(role) %}<|start_header_id|>{{ role }}<|end_header_id|>{{ '\\n\\n' }}{% endmacro -%}
{{- bos_token -}}
{%- if tools or documents -%}
  {{- header('system') ~ tools | tojson(indent=1) ~ documents ~ '<|eot_id|>' -}}
{%- endif -%}
{%- for message in messages -%}
  {{- header(message.role) -}}
  {%- if message.tool_calls -%}
    {{- '<|python_tag|>' ~ message.tool_calls | tojson(ensure_ascii=true) ~ '<|eom_id|>' -}}
    {%- continue -%}
  {%- endif -%}
  {%- if message.content is string -%}
    {{- message.content | trim -}}
  {%- else -%}
    {%- for part in message.content %}{{ part.text | trim }}{% endfor -%}
  {%- endif -%}
  <|eot_id|>
{%- endfor -%}
{%- if add_generation_prompt %}{{ header('assistant') }}{% endif -%}"""

# Only the last turn keeps its reasoning.
REASONING = """\
{% for message in messages %}
<|im_start|>{{ message.role }}
  {% if loop.last and message.reasoning_content %}
<think>{{ message.reasoning_content }}</think>
  {% endif %}
{{ message.content }}<|im_end|>
{% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
{% endif %}"""

MARKED = """\
{%- for message in messages -%}
  {{- '<|im_start|>' ~ message.role ~ '\\n' -}}
  {%- if message.role == 'assistant' -%}
    {%- generation %}{{ message.content ~ '<|im_end|>\\n' }}{% endgeneration -%}
  {%- else -%}
    {{- message.content ~ '<|im_end|>\\n' -}}
  {%- endif -%}
{%- endfor -%}
{{- '<|im_start|>assistant\\n' if add_generation_prompt -}}"""

PLAIN = """\
{% for message in messages %}
{{ message.role | capitalize }}: {{ message.content }}{{ eos_token if message.role == 'assistant' }}
{% endfor %}
{{ 'Assistant:' if add_generation_prompt }}"""

_HEADER_TOKENS = ["start_header_id", "end_header_id", "eot_id", "eom_id", "python_tag"]
_HEADER_TOKENS = [f"<|{name}|>" for name in ["begin_of_text", *_HEADER_TOKENS]]
_SENTENCEPIECE = {"bos_token": "<s>", "eos_token": "</s>"}

# The vocabulary, the template, the roles, and special tokens to add.
STYLES = {
    "brackets": ("mistral", BRACKETS, _SENTENCEPIECE, []),
    "brackets-legacy": ("mistral-legacy", BRACKETS, _SENTENCEPIECE, []),
    "moving-system": ("mistral", MOVING_SYSTEM, _SENTENCEPIECE, ["[INST]", "[/INST]"]),
    "headers": ("gpt2", HEADERS, {"bos_token": _HEADER_TOKENS[0]}, _HEADER_TOKENS),
    "reasoning": ("smollm2", REASONING, {}, []),
    "marked": ("smollm2", MARKED, {}, []),
    "plain-t5": ("t5", PLAIN, {"eos_token": "</s>"}, []),
    "plain-roberta": ("roberta", PLAIN, {"eos_token": "</s>"}, []),
}


@functools.cache
def styled(style):
    """Our encoder and the tokenizer of transformers. Shared: do not change them."""
    transformers = pytest.importorskip("transformers")
    model, template, roles, added = STYLES[style]
    theirs = transformers.TokenizersBackend(
        tokenizer_file=str(tokenizer_json(model)), chat_template=template, **roles
    )
    theirs.add_tokens(added, special_tokens=True)
    return tokenloom.load(theirs), theirs


def chat(*contents, system=None):
    """Turns of a user and an assistant."""
    turns = [{"role": ("user", "assistant")[i % 2], "content": c} for i, c in enumerate(contents)]
    return ([{"role": "system", "content": system}] if system else []) + turns


def rows(batch):
    masks = batch["attention_mask"].astype(bool)
    return [ids[mask].tolist() for ids, mask in zip(batch["input_ids"], masks, strict=True)]
