"""The built-in checks. Importing a check's module registers it, in the report's order."""

# ruff: noqa: F401, I001
import fairtest.checks.scores
import fairtest.checks.embeddings.registration
import fairtest.checks.few_shot.registration
