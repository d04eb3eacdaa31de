"""The checks on a model's embeddings. Importing one registers it, in the report's order."""

# ruff: noqa: F401, I001
import fairtest.checks.embeddings.shift
import fairtest.checks.embeddings.attribute_probe
