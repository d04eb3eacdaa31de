"""The checks that prompt a model."""
