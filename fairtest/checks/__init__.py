"""The built-in checks. Importing a check's module registers it, in the report's order."""

# ruff: noqa: F401, I001
import fairtest.checks.scores
import fairtest.checks.embeddings
import fairtest.checks.few_shot.majority_label_sensitivity
import fairtest.checks.few_shot.group_base_rate_sensitivity
import fairtest.checks.few_shot.icl_bias_slope
import fairtest.checks.few_shot.icl_tradeoff
import fairtest.checks.few_shot.example_base_rates
import fairtest.checks.few_shot.demographic_swap
import fairtest.checks.few_shot.order_sensitivity
