"""Rows for a model: the template, truncation, windows and padding."""
