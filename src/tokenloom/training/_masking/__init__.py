"""Masked language modelling: which tokens form a word, and which words are hidden."""
