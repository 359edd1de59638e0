"""Draws tokens, for a notebook, a terminal or a page.

`drawing.py` says what a drawing is. `of_ids.py` makes one from ids and a vocabulary, and
`of_text.py` from a text and its tokens' offsets. `html.py` and `terminal.py` write one out.
Nothing here is imported until something is drawn.
"""
