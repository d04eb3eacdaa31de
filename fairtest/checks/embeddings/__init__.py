"""The checks on a model's embeddings."""
