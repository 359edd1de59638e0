"""Merges the states that no text can tell apart (Hopcroft's algorithm)."""

from collections import defaultdict

from tokenloom._compiler.regex.subsets import Automaton

_Incoming = list[list[tuple[int, int]]]  # For each state, the (class, source) of edges into it.


def minimize(automaton: Automaton) -> Automaton:
    """States that cannot reach a match become 0; the rest are numbered in order of discovery."""
    rows = automaton.rows
    incoming: _Incoming = [[] for _ in rows]
    for source, row in enumerate(rows):
        for char_class, entry in enumerate(row):
            if entry > 1:
                incoming[entry >> 1].append((char_class, source))

    by_flags: dict[bytes, set[int]] = defaultdict(set)
    for state in _live_states(rows, incoming):
        by_flags[bytes([entry & 1 for entry in rows[state]])].add(state)
    blocks = _refine(list(by_flags.values()), incoming)

    numbers = [0] * len(rows)
    kept = [0]
    for block in sorted(blocks, key=min):
        for state in block:
            numbers[state] = len(kept)
        kept.append(min(block))
    return Automaton(
        [[numbers[entry >> 1] << 1 | entry & 1 for entry in rows[state]] for state in kept],
        [numbers[state] for state in automaton.starts],
    )


def _live_states(rows: list[list[int]], incoming: _Incoming) -> set[int]:
    pending = [state for state, row in enumerate(rows) if any(entry & 1 for entry in row)]
    live = set(pending)
    while pending:
        found = {source for _, source in incoming[pending.pop()]} - live
        live |= found
        pending += found
    return live


def _refine(blocks: list[set[int]], incoming: _Incoming) -> list[set[int]]:
    """Split the blocks until, on each class, the states of a block all lead into one block."""
    block_of = {state: number for number, block in enumerate(blocks) for state in block}
    # Edges to dead states are left out, so every first block has to serve as a splitter.
    splitters = list(range(len(blocks)))
    while splitters:
        classes_into_splitter: dict[int, int] = defaultdict(int)  # A bit per class.
        for state in blocks[splitters.pop()]:
            for char_class, source in incoming[state]:
                classes_into_splitter[source] |= 1 << char_class
        alike: dict[tuple[int, int], set[int]] = defaultdict(set)
        for source, classes in classes_into_splitter.items():
            alike[block_of[source], classes].add(source)
        for part in alike.values():
            number = block_of[next(iter(part))]
            if len(part) == len(blocks[number]):
                continue
            blocks[number] -= part
            if len(part) > len(blocks[number]):  # Only the smaller half moves and is queued.
                part, blocks[number] = blocks[number], part
            block_of.update(dict.fromkeys(part, len(blocks)))
            splitters.append(len(blocks))
            blocks.append(part)
    return blocks
