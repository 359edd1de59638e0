"""What a vocabulary file does not say: special tokens, sides, limits and templates."""
