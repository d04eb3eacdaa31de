"""What needs no label: a figure for each case, such as Dice, or the share that a model flags."""

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.scores.numbers import distribution, tally_numbers
from fairtest.checks.scores.operating_point import own_decisions
from fairtest.checks.scores.performance import Performance, Sitting
from fairtest.core.errors import InputError
from fairtest.core.metrics import Metric
from fairtest.core.phrases import listed, quoted
from fairtest.stats.score_binary import bootstrap_binary


def measure_unlabelled(sitting: Sitting, metric: Metric) -> Performance:
    return (_selection if metric.output == "decisions" else _figures)(sitting, metric)


def _figures(sitting: Sitting, metric: Metric) -> Performance:
    reading = sitting.reading
    figures = np.asarray(reading.scores.values, float)
    no_truth = np.zeros(len(figures))
    tallies = sitting.remember(
        "figures",
        lambda: tally_numbers(sitting, sitting.cases(no_truth, figures, reading.answered)),
    )
    cases = tallies.cases
    if not len(cases.output) or not np.ptp(cases.output):
        blind = f"{metric.title} is the same in every row, or blank. Check its column."
        return Performance(sitting=sitting, tallies=tallies, is_blind=True, unmeasured=[blind])
    _, figures_in_order = tallies.ungrouped.rising
    title = f"Distribution of {metric.title}"
    return Performance(
        sitting=sitting,
        tallies=tallies,
        facts={f"overall_{metric.name}": figures_in_order.mean()},
        charts=[
            tallies.remember(title, lambda: distribution(sitting, tallies, title, metric.title))
        ],
        notes=sitting.left_out(np.ones(len(figures), bool)),
        remarks=_blanks(sitting, metric, ~reading.answered),
    )


def _blanks(sitting: Sitting, metric: Metric, blank: NDArray[np.bool_]) -> list[str]:
    """By group, since a model's failures are often the cases that have no figure."""
    attribute = sitting.attribute
    counts = [
        f"{(blank & own).sum():,} of {own.sum():,} in {quoted(name)}"
        for group, name in enumerate(attribute.groups)
        for own in [attribute.codes == group]
    ]
    start = f"Rows where {sitting.context.model.name} has no {metric.title} were left out"
    return [f"{start}: {listed(counts)}."] if blank.any() else []


def _selection(sitting: Sitting, metric: Metric) -> Performance:
    scores, every_row = sitting.reading.scores, sitting.reading.answered
    decisions = own_decisions(scores, every_row)
    if decisions is None:
        raise InputError(
            f"Without a label, no threshold can be found for {sitting.context.model.name}. Give "
            "the model its deployed `threshold`, or a column of its yes or no."
        )
    flagged = decisions.flagged
    cases = sitting.cases(~every_row, np.asarray(scores.values, float), every_row)
    is_blind = flagged.all() or not flagged.any()
    blind = f"The model flags {'every' if flagged.any() else 'no'} row. Check its threshold."
    return Performance(
        sitting=sitting,
        tallies=bootstrap_binary(cases, flagged).groups,
        is_blind=bool(is_blind),
        operating_point=decisions.point,
        facts={"threshold": decisions.point.threshold},
        settings=decisions.settings,
        notes=sitting.left_out(every_row),
        unmeasured=[blind] if is_blind else [],
    )
