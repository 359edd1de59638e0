"""Tells the user of a command what went wrong, in the command's own terms."""

from collections.abc import Container

from tokenloom._errors import Option, worded
from tokenloom._views.escapes import printable as printable


def explain(error: BaseException, flags: Container[str]) -> str:
    """The message, with these options spelled as flags and nothing that a terminal acts on."""

    def spell(option: Option) -> str:
        flag = option.name.replace("_", "-")
        if option.name not in flags:
            return str(option)
        if option.value is None or isinstance(option.value, bool):
            return f"--no-{flag}" if option.value is False else f"--{flag}"
        return f"--{flag} {option.value}"

    message = worded(error, spell)
    message = message or ("out of memory" if isinstance(error, MemoryError) else repr(error))
    return "\n".join(map(printable, message.split("\n")))
