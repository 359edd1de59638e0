"""Documents to BERT's pretraining examples. Whatever grows with the corpus stays on disk."""
