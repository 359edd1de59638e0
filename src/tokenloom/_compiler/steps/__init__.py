"""The kinds of step that the core runs. Every component of a spec is one or more of them."""
