"""A pattern as a graph of instructions whose branches are ordered by priority."""

from enum import Enum, auto
from typing import NamedTuple

from tokenloom._compiler.regex.limits import MAX_NFA_NODES, too_large
from tokenloom._compiler.regex.nodes import (
    Ahead,
    Alternation,
    Behind,
    Chars,
    Concat,
    Node,
    Repeat,
    can_be_empty,
)


class Op(Enum):
    MATCH = auto()
    READ = auto()  # Consume a character of the leaf's set.
    TEST = auto()  # Go on if the leaf holds here.
    FORK = auto()  # Try the targets in order.
    # A backtracking engine leaves a loop after a round that consumed nothing.
    BEGIN_ROUND = auto()
    END_ROUND = auto()  # To the first target after progress, else to the second.


class Instruction(NamedTuple):
    op: Op
    targets: tuple[int, ...] = ()
    leaf: int = -1  # Index into Nfa.leaves, for READ and TEST.


class Nfa:
    def __init__(self, pattern: Node) -> None:
        self.instructions: list[Instruction] = []
        self.leaves: dict[Chars | Ahead | Behind, int] = {}
        self._nodes_seen = 0
        self.start = self._compile(pattern, self._add(Op.MATCH))

    def _add(self, op: Op, *targets: int, leaf: int = -1) -> int:
        self.instructions.append(Instruction(op, targets, leaf))
        return len(self.instructions) - 1

    def _compile(self, node: Node, then: int) -> int:
        """The instruction that matches `node` and goes on to `then`."""
        self._nodes_seen += 1
        if self._nodes_seen > MAX_NFA_NODES:
            raise too_large(MAX_NFA_NODES, "elements, with its counted repeats written out")
        match node:
            case Chars() | Ahead() | Behind():
                leaf = self.leaves.setdefault(node, len(self.leaves))
                return self._add(Op.READ if isinstance(node, Chars) else Op.TEST, then, leaf=leaf)
            case Concat(parts):
                for part in reversed(parts):
                    then = self._compile(part, then)
                return then
            case Alternation(options):
                return self._add(Op.FORK, *[self._compile(option, then) for option in options])
            case Repeat():
                return self._compile_repeat(node, then)

    def _compile_repeat(self, repeat: Repeat, then: int) -> int:
        order = 1 if repeat.greedy else -1
        copies = repeat.least
        if repeat.most is None:
            entry = self._add(Op.FORK)
            body = self._compile_round(repeat.node, again=entry, leave=then)
            self.instructions[entry] = Instruction(Op.FORK, (body, then)[::order])
            if copies:  # The loop's own body serves as the last required copy.
                entry, copies = body, copies - 1
        else:
            entry = then
            for _ in range(repeat.most - repeat.least):
                entry = self._add(Op.FORK, *(self._compile(repeat.node, entry), then)[::order])
        for _ in range(copies):
            entry = self._compile(repeat.node, entry)
        return entry

    def _compile_round(self, body: Node, *, again: int, leave: int) -> int:
        if not can_be_empty(body):
            return self._compile(body, again)
        return self._add(Op.BEGIN_ROUND, self._compile(body, self._add(Op.END_ROUND, again, leave)))
