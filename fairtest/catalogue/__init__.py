"""The registry, with the built-in checks in it."""

# The order of these imports is the order of the report.
from fairtest.catalogue import scores, embeddings, few_shot  # noqa: F401, I001
from fairtest.registry import CHECKS

__all__ = ["CHECKS"]
