"""Conversations of one shape share a rendering only where that cannot change the result."""

import jinja2
import pytest
from support.chat_templates import chat
from support.conversations import byte_encoder

from tokenloom._chat import blanks, template
from tokenloom._chat.template import ChatTemplate

TEXTS = ["a", "b a", " a\n", "ab", "7", "A", "a/b", "\n"]
SHARED = [
    *("c", "c | trim", "c | string", "c.strip()", "c.lstrip('\n')", "('<' ~ c ~ ' ').strip()"),
    *("c | default('x', true)", "c.split('/')[-1]", "c | replace('/', '-')", "'/' in c"),
    *("c == 'b a'", "c != ''", "c in ['ab', 1]", "c.startswith('b')", "c.endswith('b')"),
    *("c is string", "c is iterable", "c is sequence", "c is mapping", "c is none"),
    *("c.text is defined", "c['text'] is defined", "1 ~ c + 'x'"),
]
READ = [
    *("c | length", "c | int", "c | float", "c[0]", "c[:1]", "c | first", "c | list", "c * 2"),
    *("c | upper", "c is upper", "c.isdigit()", "c.split()", "c.strip('a')", "c ~ c", "c > 'a'"),
    *("c | tojson", "[c]", "c in 'ab'", "c in {'a': 1}", "c == messages[1].content", "c | safe"),
    *("'%s' % c", "'{}'.format(c)", "[c, 1] | join", "c | reverse", "c | wordcount", "c.upper()"),
    *("'<a' in '<' ~ c", "c.startswith(('a', 'b'))", "c.replace('', '-')"),
    "[c, 'a'] | unique | list",
]  # fmt: skip


@pytest.mark.parametrize("expression", SHARED + READ)
def test_the_text_is_that_of_plain_jinja(expression, monkeypatch):
    source = "{% set c = messages[0].content %}{{ " + expression + " }}."
    enc, plain = byte_encoder(source), jinja2.Template(source)
    for text in TEXTS:
        assert enc.render_chat(chat(text, "a")) == plain.render(messages=chat(text, "a"))
    if expression in SHARED:
        monkeypatch.delattr(ChatTemplate, "render")
        assert enc.render_chat(chat("x", "y")) == plain.render(messages=chat("x", "y"))


def test_the_date_is_not_frozen(monkeypatch):
    enc = byte_encoder("{{ strftime_now('%Y') }} {{ messages[0].content }}")
    enc.render_chat(chat("a"))

    class Later(blanks.datetime):
        @classmethod
        def now(cls):
            return cls(2999, 1, 1)

    for module in blanks, template:
        monkeypatch.setattr(module, "datetime", Later)
    assert enc.render_chat(chat("a")) == "2999 a"
