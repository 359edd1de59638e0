"""SentencePiece's .model file: the reader, and the pipeline of each family of models."""
