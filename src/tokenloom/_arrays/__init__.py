"""The values that pass between stages: Texts, Tokens and Batch."""
