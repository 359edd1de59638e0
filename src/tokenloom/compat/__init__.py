"""Replacements for the tokenizers of other libraries, one module for each."""
