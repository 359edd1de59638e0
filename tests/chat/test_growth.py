"""A template that would fill the memory is stopped first, and large honest work is not."""

import tracemalloc

import jinja2
import pytest
from support.chat_templates import chat

from tokenloom._chat.template import ChatTemplate

TEXT_LIMIT = r"row 0: .* past the limit of 10,0\d\d,\d\d\d characters"
BIG = 300_000_000  # Should a check fail, the machine survives.


def repeatedly(first, then, times=28):
    return (
        f"{{% set ns = namespace(x={first}) %}}{{% for i in range({times}) %}}"
        f"{{% set ns.x = {then} %}}{{% endfor %}}"
    )


GROWING = [
    *(
        f"{{{{ {expression} }}}}"
        for expression in [
            f"'a' * {BIG}",
            f"{BIG} * 'a'",
            f"[1] * {BIG // 8}",
            "['a' * 1000] * 300000",
            f"'a' | center({BIG})",
            f"'a' | center(width={BIG})",
            *(f"'a'.{method}({BIG})" for method in ("center", "ljust", "rjust", "zfill")),
            f"'\t'.expandtabs({BIG})",
            "('a\n' * 3000) | indent(100000)",
            "('a ' * 3000) | wordwrap(1, wrapstring='b' * 100000)",
            "range(3000) | list | tojson(indent=100000)",
            "('a' * 3000) | replace('a', 'b' * 100000)",
            "('a' * 3000).replace('', 'b' * 100000)",
            "range(3000) | map('string') | join('b' * 100000)",
            "('b' * 100000).join(range(3000) | map('string'))",
            "range(300) | map('center', 1000000) | list",
            f"[1] | batch({BIG // 8}, 0) | list",
            "[1] | slice(5000000) | list",
            f"'%{BIG}s' % 'a'",
            f"'%*s' % ({BIG}, 'a')",
            f"'%.{BIG}f' | format(1.0)",
            f"'{{:>{BIG}}}'.format('a')",
            f"'{{:{{}}}}'.format('a', {BIG})",
        ]
    ),
    repeatedly("'a'", "ns.x ~ ns.x"),
    repeatedly("'a'", "ns.x + ns.x"),
    repeatedly("'a'", "[ns.x, ns.x] | join"),
    repeatedly("'a'", "'{0}{0}'.format(ns.x)"),
    repeatedly("'\"'", "ns.x | tojson"),
    repeatedly("['a' * 1000]", "ns.x + ns.x", 25),
    repeatedly("['a' * 1000000]", "ns.x + [ns.x[0] ~ i]", 300),
    repeatedly("1", "[ns.x, ns.x]", 25),
    repeatedly("1", "dict(a=ns.x, b=ns.x)", 25),
    "{% for i in range(99999) %}" + "a" * 3000 + "{% endfor %}",
    "{% set s = 'a' * 3000 %}{% set t %}{% for i in range(99999) %}{{ s }}{% endfor %}{% endset %}",
    "{% macro f(s, n) %}{{ f(s ~ s, n - 1) if n }}{% endmacro %}{{ f('a', 28) }}",
]


@pytest.mark.parametrize("template", GROWING, ids=lambda template: repr(template[-70:]))
def test_growth_is_refused_before_it_takes_the_memory(with_template, template):
    enc = with_template(template)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=TEXT_LIMIT):
            enc.chat(chat("a"))
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ 9 ** 99999 > 0 }}", "limit of 10,000 bits"),
        (repeatedly("3", "ns.x * ns.x", 20), "limit of 10,000 bits"),
        ("{{ range(100001) | length }}", "100000"),
        ("{{ lipsum(2) }}", "'lipsum' is undefined"),
        ("{{ 'a' | center(1, 2) }}", "do_center.* takes"),
    ],
)
def test_other_refusals(with_template, template, message):
    with pytest.raises(ValueError, match=message):
        with_template(template).chat(chat("a"))


def test_the_limit_grows_with_the_messages():
    """Built up by `+`, the text passes through 300 million characters on the way."""
    messages = chat(*["é" * 500_000] * 34)
    template = repeatedly("''", "ns.x + messages[i].content", 34) + "{{ ns.x }}{{ ns.x | trim }}"
    assert ChatTemplate(template).render({"messages": messages}) == "é" * 34_000_000
    escaped = ChatTemplate("{{ messages | tojson(ensure_ascii=true) }}")
    assert escaped.render({"messages": messages[:6]}).count("\\u00e9") == 3_000_000


@pytest.mark.parametrize(
    "template",
    [
        "{{ '-' * 3 ~ 2 * 3 ~ 2 ** 10 ~ 7 % 4 ~ 1.5 * 2 ~ [1] * 2 ~ (1, 2) + (3,) ~ 'a' * -1 }}",
        "{{ 'a' | center(5) }}{{ 'a\nb' | indent('> ', first=true) }}{{ '7'.zfill(3) }}",
        "{{ '%5s %d%%' % ('a', 2**40) }}{{ '%(a)s' | format(a=1) }}{{ '{:>4}'.format(2**40) }}",
        "{{ messages | map(attribute='role') | join(', ') }}{{ '|'.join('ab' | reverse) }}",
        "{{ messages | join(attribute='role') }}{{ 'aaa' | replace('a', 'bb', 2) }}",
        "{% for a, b in [(1, 2)] %}{{ a }}{{ b }}{% endfor %}{% set c, d = 3, 4 %}{{ {c: d} }}",
        "{{ 'abc' | batch(2, '-') | list }}{{ 'abc' | slice(2) | list }}{{ [] | first }}",
        "{% autoescape true %}<{{ messages[0].role ~ '<' ~ '>' | safe }}>{% endautoescape %}",
        "{% filter upper | replace('A', 'b') %}a{{ missing }}{% endfilter %}",
        "{% for m in messages %}{{ loop | join }}{{ loop.index }}{% endfor %}",
    ],
)
def test_results_are_those_of_plain_jinja(template):
    variables = {"messages": chat("a", "b")}
    assert ChatTemplate(template).render(variables) == jinja2.Template(template).render(variables)
