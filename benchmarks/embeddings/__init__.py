"""The benchmarks of the checks on embeddings, and of heads."""
