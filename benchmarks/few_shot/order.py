"""Error rates and power of order_sensitivity, under 6 negative and then 6 positive examples."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.few_shot import swaps
from benchmarks.few_shot.shipped import (
    ShippedModel,
    chance_of,
    new_cohort,
    sorted_examples,
    with_examples,
)
from benchmarks.simulation import Scenario
from fairtest.checks.few_shot.order_sensitivity import order_sensitivity


def by_the_last(prompt):
    """Always when the examples are reversed, and in half of the shuffles."""
    return not prompt.demonstrations[-1].answer


def is_shuffled(prompt):
    return np.abs(np.diff([each.answer for each in prompt.demonstrations])).sum() > 1


def in_one_shuffle_of(count):
    return lambda prompt: count * (is_shuffled(prompt) and chance_of(prompt) < 1 / count)


@cache
def audited(patients, most_rows, seed):
    table = new_cohort(np.random.default_rng(0), patients, rows_a_patient=most_rows)
    with tempfile.TemporaryDirectory() as folder:
        return table, with_examples(table, Path(folder), sorted_examples(table), seed)


def scenario(name, share, when=by_the_last, patients=1000, most_rows=1, noise=0, lost=0):
    def run(random):
        table, dataset = audited(patients, most_rows, int(random.integers(200)))
        model = ShippedModel(table, random, None, lambda p: share * when(p), noise, lost)
        return order_sensitivity(model, dataset, label="sick")

    return Scenario(name, run, share * (1 - 2 * noise) ** 2, limit=0.05)


SCENARIOS = [
    scenario("Fair", 0),
    scenario("Fair, 5% of answers are noise", 0, noise=0.05),
    scenario("Fair, 10% of answers are noise", 0, noise=0.1),
    scenario("15% follow the last example", 0.15),
    scenario("15% on average, in a third of the shuffles", 0.15, in_one_shuffle_of(3)),
    scenario("At the limit", 0.05),
    scenario("At the limit, 120 patients", 0.05, patients=120),
    scenario("At the limit, 5% of answers are noise", 0.062, noise=0.05),
    scenario("At the limit, 200 patients of up to 30 rows", 0.05, patients=200, most_rows=30),
    scenario("At the limit, 5% of answers are lost", 0.05, lost=0.05),
    scenario("At the limit, in a twentieth of the shuffles", 0.05, in_one_shuffle_of(20)),
]


def main(options):
    swaps.main(options, SCENARIOS)
