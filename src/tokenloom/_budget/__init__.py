"""Counts tokens, and truncates and chunks text to a number of them. See native/budget."""
