"""llama.cpp's GGUF file: its metadata, and the tokenizer that llama.cpp builds from that."""
