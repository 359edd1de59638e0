"""Finds patterns whose matches Oniguruma's search optimizer changes, so that they are refused."""

from tokenloom._compiler.regex.lookaround import LINE_START, NEWLINE, TEXT_START
from tokenloom._compiler.regex.nodes import Alternation, Chars, Concat, Node, Repeat
from tokenloom._compiler.unicode import EVERYTHING

# Compare these by identity: Oniguruma optimizes a dot, but not a class of the same characters.
DOT = Chars(~NEWLINE)
MULTILINE_DOT = Chars(EVERYTHING)


def has_guarded_leading_dots(node: Node) -> bool:
    r"""Whether the pattern opens with an anchor or lookaround and then `.*` or `.+`.

    Oniguruma assumes that if a leading `.*` fails at one place it fails on the rest of the line.
    Behind an anchor that is untrue, and it misses matches: `\b.*x` finds nothing in " ax".
    """
    return bool(_leading_dots(node, is_guarded=False))


def _leading_dots(node: Node, *, is_guarded: bool) -> bool | None:
    """None unless every branch opens with a run of dots; else whether any such run is guarded."""
    match node:
        case Repeat(body, _, None, True) if _is_dot(body):
            return is_guarded
        case Repeat(body):
            return _leading_dots(body, is_guarded=is_guarded)
        case Alternation(options):
            found = [_leading_dots(option, is_guarded=is_guarded) for option in options]
            return None if None in found else any(found)
        case Concat(parts):
            for part in parts:
                if _can_consume(part):
                    return _leading_dots(part, is_guarded=is_guarded)
                is_guarded |= part not in (LINE_START, TEXT_START, Concat(()))
    return None


def _is_dot(node: Node) -> bool:
    return node is DOT or node is MULTILINE_DOT or (isinstance(node, Repeat) and _is_dot(node.node))


def _can_consume(node: Node) -> bool:
    match node:
        case Concat(children) | Alternation(children):
            return any(map(_can_consume, children))
        case Repeat(body, _, most):
            return most != 0 and _can_consume(body)
    return isinstance(node, Chars)
