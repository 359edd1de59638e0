"""Derives where text may be cut, so that the two sides can be tokenized and cached apart.

A junction is a place in the text, known only by the byte on each side. Each step of the pipeline
is asked what it does there (`Step.examine`). It may

- pass it: the step gives the same on the two sides apart as on the whole;
- close it: it also ends a word there, so no later step can reach across;
- or refuse it.

A junction that is closed before it is refused is a cut. So is one that every step passes, if BPE
has no merge across it.

The last byte of a non-ASCII character says almost nothing about it. For those, each step instead
names its *unsafe ends*: the few, such as other white space, after which it does not treat a
following space as it does after a letter. The analysis assumes that they are absent, and the core
checks this on the one occasion that it runs the pipeline on a fragment.

One junction is known by three bytes. Patterns like GPT-2's give the last space of an indent to the
word after it, so between two spaces there is a cut if a visible ASCII character follows. Without
it, source code would have a different fragment for every word at every depth.

If one step ends words at spaces but an earlier one refuses that junction, fragments are whole lines
or more, and would never come twice. The core then splits all text, and caches it *by word*.
"""
