"""The checks on a model's outputs: gaps, floors and declines."""
