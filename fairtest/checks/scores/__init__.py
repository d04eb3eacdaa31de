"""The checks on a model's outputs. Importing one registers it, in the report's order."""

# ruff: noqa: F401, I001
import fairtest.checks.scores.gap
import fairtest.checks.scores.floor
import fairtest.checks.scores.decline
import fairtest.checks.scores.worst_slice
