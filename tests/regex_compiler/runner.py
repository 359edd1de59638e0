"""The plain way to run a Dfa, and its comparison with the reference."""

from tokenizers import Regex, decoders, pre_tokenizers

from tokenloom._compiler import regex

MARK = "\uffff"


def find_all(dfa, text):
    """Leftmost matches. An empty one counts, unless it is where the previous match ended."""
    edge = len(dfa.starts) - 1
    classes = [*dfa.classes.lookup([ord(char) for char in text]).tolist(), edge]
    spans = []
    start = 0
    while text and start <= len(text):
        end = _match_end(dfa, classes, start)
        if end is not None and not (spans and spans[-1][1] == end):
            spans.append((start, end))
        start = start + 1 if end in (None, start) else end
    return spans


def _match_end(dfa, classes, position):
    state = dfa.starts.item(classes[position - 1])  # Index -1 holds the edge.
    end = None
    while state:
        entry = dfa.transitions.item(state, classes[position])
        if entry & 1:
            end = position
        state = entry >> 1
        position += 1
    return end


def matches(source, text):
    return [text[start:end] for start, end in find_all(regex.build_dfa(regex.parse(source)), text)]


def assert_same_matches(source, texts):
    """Split shows the spans of the reference's matches, and Replace its empty ones too."""
    dfa = regex.build_dfa(regex.parse(source))
    keep_matches = pre_tokenizers.Split(Regex(source), "removed", invert=True)
    mark_matches = decoders.Replace(Regex(source), MARK)
    for text in texts:
        spans = find_all(dfa, text)
        expected = [span for _, span in keep_matches.pre_tokenize_str(text)]
        assert [span for span in spans if span[0] < span[1]] == expected, (source, text)
        marked = text
        for start, end in reversed(spans):
            marked = marked[:start] + MARK + marked[end:]
        assert marked == mark_matches.decode([text]), (source, text)
