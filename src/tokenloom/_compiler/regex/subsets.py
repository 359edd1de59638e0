"""The subset construction, keeping the order in which a backtracking engine tries things.

A state lists the NFA's live threads, best first. Threads behind one that has matched are dropped,
so any later match outranks the earlier ones and the last match seen is the answer.
"""

from typing import NamedTuple, TypeAlias

from tokenloom._compiler.regex.alphabet import Alphabet
from tokenloom._compiler.regex.limits import MAX_STATES, MAX_STEPS, too_large
from tokenloom._compiler.regex.nfa import Instruction, Nfa, Op
from tokenloom._compiler.regex.nodes import Ahead, Behind

_Threads: TypeAlias = tuple[int, ...]
_Passing: TypeAlias = frozenset[int]  # The indexes of the NFA's tests that pass at this position.


class Automaton(NamedTuple):
    """Lists laid out like Dfa.transitions and Dfa.starts."""

    rows: list[list[int]]
    starts: list[int]


def determinize(nfa: Nfa, alphabet: Alphabet) -> Automaton:
    return _Construction(nfa, alphabet).run()


def _passing_by_class(nfa: Nfa, alphabet: Alphabet, side: type[Ahead | Behind]) -> list[_Passing]:
    passing: list[set[int]] = [set() for _ in range(alphabet.size + 1)]
    for leaf, number in nfa.leaves.items():
        if isinstance(leaf, side):
            for char_class in alphabet.members[leaf.chars] + [alphabet.size] * leaf.or_edge:
                passing[char_class].add(number)
    return [frozenset(leaves) for leaves in passing]


class _Construction:
    def __init__(self, nfa: Nfa, alphabet: Alphabet) -> None:
        self._nfa = nfa
        self._width = alphabet.size + 1
        self._leaf_classes = [frozenset(alphabet.members[leaf.chars]) for leaf in nfa.leaves]
        self._behind = _passing_by_class(nfa, alphabet, Behind)
        self._classes_by_ahead: dict[_Passing, set[int]] = {}
        for char_class, passing in enumerate(_passing_by_class(nfa, alphabet, Ahead)):
            self._classes_by_ahead.setdefault(passing, set()).add(char_class)
        self._states: list[tuple[_Threads, _Passing]] = [((), frozenset())]
        self._numbers = {self._states[0]: 0}
        self._steps = 0

    def run(self) -> Automaton:
        starts = [self._number((self._nfa.start,), behind) for behind in self._behind]
        rows: list[list[int]] = []
        while len(rows) < len(self._states):
            rows.append(self._row(*self._states[len(rows)]))
        return Automaton(rows, starts)

    def _number(self, threads: _Threads, behind: _Passing) -> int:
        number = self._numbers.setdefault((threads, behind), len(self._states))
        if number == len(self._states):
            if number == MAX_STATES:
                raise too_large(MAX_STATES, "states")
            self._states.append((threads, behind))
        return number

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise too_large(MAX_STEPS, "steps to compile")

    def _row(self, threads: _Threads, behind: _Passing) -> list[int]:
        row = [0] * self._width
        self._spend(self._width)
        for ahead, classes in self._classes_by_ahead.items():
            reads, matched = self._follow(threads, behind | ahead)
            survivors: dict[int, dict[int, None]] = {char_class: {} for char_class in classes}
            for _, (target,), leaf in reads:
                accepted = self._leaf_classes[leaf] & classes
                self._spend(len(accepted))
                for char_class in accepted:
                    survivors[char_class][target] = None
            for char_class, targets in survivors.items():
                state = self._number(tuple(targets), self._behind[char_class]) if targets else 0
                row[char_class] = state << 1 | matched
        return row

    def _follow(self, threads: _Threads, passing: _Passing) -> tuple[list[Instruction], bool]:
        """The READs that the threads reach, best first, up to any match; and whether one did."""
        reads = []
        matched = False
        seen = set()
        # Each instruction is paired with the number of enclosing loop rounds that are still empty.
        stack = [(thread, 0) for thread in reversed(threads)]
        while stack and not matched:
            index, empty_rounds = visit = stack.pop()
            if visit in seen:
                continue
            seen.add(visit)
            op, targets, leaf = instruction = self._nfa.instructions[index]
            if op is Op.READ:
                reads.append(instruction)
            elif op is Op.FORK or (op is Op.TEST and leaf in passing):
                stack += [(target, empty_rounds) for target in reversed(targets)]
            elif op is Op.BEGIN_ROUND:
                stack.append((targets[0], empty_rounds + 1))
            elif op is Op.END_ROUND:
                stack.append((targets[1], empty_rounds - 1) if empty_rounds else (targets[0], 0))
            elif op is Op.MATCH:
                matched = True
        self._spend(len(seen) + len(stack))
        return reads, matched
