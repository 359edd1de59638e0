"""Fixed-length rows from several sets of documents. Each row is computed from its index."""
