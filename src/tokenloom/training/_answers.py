"""Answer spans to positions in windows, and logits back to answers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.batch import Batch
from tokenloom._arrays.tensors import like, on_host
from tokenloom._arrays.tokens import Tokens, parts_of
from tokenloom._encoder.text_encoder import TextEncoder, runtime_of
from tokenloom._errors import InputError, InputTypeError
from tokenloom._options import count, suggesting_options
from tokenloom.training._views import AlignedRows, flat_logits


class Answer(NamedTuple):
    """One sample's best span, from `best_answers`.

    - `text`, `start`, `end`: `text` is `passage[start:end]`.
    - `score`: the sum of its start and end logits; minus infinity if the passage has no tokens.
    - `no_answer_score`: that sum for the class token, in the window where it is lowest.

    >>> from tokenloom.training import Answer
    >>> answer = Answer("dawn", 11, 15, score=9.5, no_answer_score=1.0)
    >>> answer.text if answer.score > answer.no_answer_score else ""
    'dawn'
    """

    text: str
    start: int
    end: int
    score: float
    no_answer_score: float


@suggesting_options
def answer_positions(
    enc: TextEncoder,
    windows: Batch | Tokens,
    spans: Sequence[tuple[int, int] | None],
    *,
    segment: int,
) -> dict[str, Any]:
    """`start_positions` and `end_positions`: each window's first and last token of the answer.

    A window that lacks any part of the answer points at its class token.

    - `enc`: the encoder that made the windows.
    - `windows`: encoded with `align=True`. Positions count the padding of a `Batch`.
    - `spans`: each sample's start and end in its passage, in code points and without white space at
      either end; or None if it has no answer.
    - `segment`: 1 if the passage follows the question, as for BERT; 0 if it leads, as for XLNet.

    >>> from tokenloom.training import answer_positions
    >>> windows = enc(["When?"], ["It left at dawn."], align=True)
    >>> answer_positions(enc, windows, [(8, 15)], segment=1)
    {'start_positions': array([6]), 'end_positions': array([7])}
    """
    view = _windows(windows, segment)
    by_sample = view.per_sample(spans, "spans")
    positions = np.empty((2, len(view.source_rows)), np.int64)
    for number, (source, row) in enumerate(view):
        columns = np.flatnonzero(view.sequence_ids[row] == segment)
        span = _checked_span(by_sample[source], source)
        found = span and _covering_tokens(view.offsets[row][columns], *span)
        positions[:, number] = columns[found] if found else _class_column(enc, view, row)
    model = windows["input_ids"] if isinstance(windows, Batch) else None
    return {
        "start_positions": like(model, positions[0]),
        "end_positions": like(model, positions[1]),
    }


@suggesting_options
def best_answers(
    enc: TextEncoder,
    windows: Batch | Tokens,
    start_logits: Any,
    end_logits: Any,
    passages: Sequence[str],
    *,
    segment: int,
    max_answer_length: int = 30,
) -> dict[int, Answer]:
    """The best span of each sample's passage over all its windows, by source row.

    - `enc`, `windows`, `segment`: as in `answer_positions`.
    - `start_logits`, `end_logits`: one row for each window; for `Tokens`, without padding.
    - `passages`: the passage of each sample, as it was encoded.
    - `max_answer_length`: the longest answer to consider, in tokens.

    >>> import numpy as np
    >>> from tokenloom.training import best_answers
    >>> passages = ["It left at dawn."]
    >>> windows = enc(["When?"], passages, align=True)
    >>> starts, ends = np.zeros((2, *windows["input_ids"].shape))
    >>> starts[0, 6] = ends[0, 7] = 5
    >>> best_answers(enc, windows, starts, ends, passages, segment=1)
    {0: Answer(text='at dawn', start=8, end=15, score=10.0, no_answer_score=0.0)}
    """
    view = _windows(windows, segment)
    max_answer_length = count("max_answer_length", max_answer_length)
    by_sample = view.per_sample(passages, "passages")
    starts = flat_logits(start_logits, view, "start_logits")
    ends = flat_logits(end_logits, view, "end_logits")
    answers = dict.fromkeys(by_sample, Answer("", 0, 0, -np.inf, np.inf))
    for source, row in view:
        best, passage = answers[source], by_sample[source]
        cells = row.start + np.flatnonzero(view.sequence_ids[row] == segment)
        if len(cells):
            if view.offsets[cells[-1], 1] > len(passage):
                raise InputError(
                    f"its tokens reach past the end of its passage; "
                    f"check that segment={segment} is the passage, and that it is the one encoded",
                    row=source,
                )
            first, last, score = _best_span(starts[cells], ends[cells], max_answer_length)
            if score > best.score:
                start, end = view.offsets[cells[first], 0], view.offsets[cells[last], 1]
                best = Answer(
                    *_stripped(passage, int(start), int(end)), score, best.no_answer_score
                )
        if row.stop > row.start:
            cell = row.start + _class_column(enc, view, row)
            lowest = min(best.no_answer_score, float(starts[cell] + ends[cell]))
            answers[source] = best._replace(no_answer_score=lowest)
    return answers


def _windows(windows: Batch | Tokens, segment: int) -> AlignedRows:
    count("segment", segment, least=0)
    if isinstance(windows, Tokens) and not parts_of(windows).finish:
        raise ValueError("these tokens have no template; tokenize with add_special_tokens=True")
    return AlignedRows(windows)


def _checked_span(span: Any, row: int) -> tuple[int, int] | None:
    if span is None:
        return None
    bounds = on_host(span)
    if bounds.shape != (2,) or bounds.dtype.kind not in "iu":
        raise InputTypeError(f"a span is a start and an end, or None; got {span!r:.60}", row=row)
    start, end = bounds.tolist()
    if not 0 <= start < end:
        raise InputError(f"({start}, {end}) is no span; for no answer, give None", row=row)
    return start, end


def _covering_tokens(offsets: NDArray[Any], start: int, end: int) -> list[int] | None:
    """The first and last token of the span, if these tokens reach both of its ends."""
    inside = np.flatnonzero((offsets[:, 1] > start) & (offsets[:, 0] < end))
    if not len(inside) or offsets[0, 0] > start or offsets[-1, 1] < end:
        return None
    return [inside[0], inside[-1]]


def _class_column(enc: TextEncoder, view: AlignedRows, row: slice) -> int:
    """The template's class token or, if it has none, the first token."""
    real = view.real[row]
    if role := runtime_of(enc).rules.settings.roles.get("cls"):
        is_class = real & (view.ids[row] == role.id) & (view.sequence_ids[row] < 0)
        if is_class.any():
            return int(is_class.argmax())
    return int(real.argmax()) if len(real) else 0


def _best_span(starts: NDArray[Any], ends: NDArray[Any], longest: int) -> tuple[int, int, float]:
    longest = min(longest, len(ends))
    extended = np.append(ends, np.full(longest - 1, -np.inf))
    scores = starts[:, None] + np.lib.stride_tricks.sliding_window_view(extended, longest)
    first, extra = divmod(int(scores.argmax()), longest)
    return first, first + extra, float(scores[first, extra])


def _stripped(passage: str, start: int, end: int) -> tuple[str, int, int]:
    """Some tokenizers count the space before a word as part of its first token."""
    text = passage[start:end].lstrip()
    start, text = end - len(text), text.rstrip()
    return text, start, start + len(text)
