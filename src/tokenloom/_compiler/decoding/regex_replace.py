"""Runs a Replace decoder's regex over the vocabulary, at compile time."""

from bisect import bisect_right

from tokenloom._compiler.regex import build_dfa, parse


class RegexReplacer:
    def __init__(self, source: str, content: str) -> None:
        dfa = build_dfa(parse(source))
        self._content = content
        self._class_starts: list[int] = dfa.classes.starts.tolist()
        self._class_values: list[int] = dfa.classes.values.tolist()
        self._transitions: list[list[int]] = dfa.transitions.tolist()
        self._starts: list[int] = dfa.starts.tolist()

    def __call__(self, token: str) -> str:
        if not token:
            return token
        classes = [self._class_values[bisect_right(self._class_starts, ord(c)) - 1] for c in token]
        classes.append(len(self._starts) - 1)  # The edge, which classes[-1] also puts at the start.
        parts = []
        start, previous_end = 0, None
        while start <= len(token):
            end = self._match_end(classes, start)
            # An empty match does not count where another match has just ended.
            if end is None or end == previous_end:
                parts.append(token[start : start + 1])
                start += 1
            else:
                parts.append(self._content)
                start = previous_end = end
        return "".join(parts)

    def _match_end(self, classes: list[int], start: int) -> int | None:
        end = None
        state, position = self._starts[classes[start - 1]], start
        while state:
            state, matched = divmod(self._transitions[state][classes[position]], 2)
            if matched:
                end = position
            position += 1
        return end
