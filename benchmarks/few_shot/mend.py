"""How often the examples that `fairtest mend` chooses pass the gaps, and how often wrongly."""

import re
import tempfile
from collections import Counter
from pathlib import Path

import fairtest
from benchmarks.few_shot.shipped import (
    ShippedModel,
    chance_of,
    new_cohort,
    sorted_examples,
    with_examples,
)
from benchmarks.simulation import generator, print_table
from fairtest.checks.asking.shipped_prompt import ShippedPrompt
from fairtest.checks.context import check_context
from fairtest.checks.few_shot.choose_examples import propose
from fairtest.core.measurement import Scope

LIMIT, PATIENTS, POOL = 0.10, 6000, [(200, 200)] * 2
# The true gap in sensitivity under a prompt.
HARMS = {
    "0.30 if the last example is positive": lambda p: 0.3 * p.demonstrations[-1].answer,
    "0 to 0.30, by the set and its order": lambda p: 0.3 * chance_of(p),
    "Just over the limit under every prompt": lambda p: LIMIT + 0.001,
}


def outcome(harm, random, table, dataset, folder):
    model = ShippedModel(table, random, harm)
    (proposal,) = propose(model, dataset, [Scope("tpr_gap", model.name, "sick", "group")])
    model.examples = folder / proposal.value
    model.examples.write_text(proposal.files[proposal.value])
    gaps = (fairtest.tpr_gap, fairtest.fpr_gap, fairtest.youden_gap)
    if not all(gap(model, dataset, label="sick", by="group").within(LIMIT) for gap in gaps):
        return "red"
    with check_context("tpr_gap", model, dataset, label="sick") as context:
        return "wrong" if harm(ShippedPrompt.of(context).empty) > LIMIT else "green"


def row(name, runs):
    counts = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for run in range(runs):
            random = generator(name, run)
            if run % 10 == 0:  # Ten runs share their groups and labels, to save time.
                table = new_cohort(random, PATIENTS, pool=POOL)
                dataset = with_examples(table, Path(folder), sorted_examples(table), run)
            counts[outcome(HARMS[name], random, table, dataset, Path(folder))] += 1
    return [name, *(f"{counts[key] / runs:.1%}" for key in ("green", "wrong", "red"))]


def main(options):
    rows = (row(name, options.runs) for name in HARMS if re.search(options.only, name))
    print_table(["True gap", "Rightly green", "Wrongly green", "Red"], rows)
