"""What needs no label: a value for each case, such as Dice, or the share that a model flags."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.scores.details import Details, overall_value
from fairtest.checks.scores.group_values import GroupValues
from fairtest.checks.scores.left_out import LeftOut, left_out
from fairtest.checks.scores.numbers import distribution, tally_numbers
from fairtest.checks.scores.predictions import Predictions
from fairtest.core.errors import InputError
from fairtest.core.metrics import Metric
from fairtest.core.notes import MissingValues, Note
from fairtest.data import Attribute
from fairtest.stats.score_binary import bootstrap_binary
from fairtest.stats.score_means import NumberTallies

FLAGS_ALL = "The model flags every row. Check its threshold."
FLAGS_NONE = "The model flags no row. Check its threshold."


def measure_unlabelled(
    predictions: Predictions, attribute: Attribute, metric: Metric
) -> list[GroupValues]:
    measure = _selection if metric.output == "decisions" else _per_case
    return [measure(predictions, attribute, metric)]


def _per_case(predictions: Predictions, attribute: Attribute, metric: Metric) -> GroupValues:
    given, known = np.asarray(predictions.scores.values, float), predictions.answered
    no_truth = np.zeros(len(given))
    tallies = predictions.remember(
        ("per case", attribute),
        lambda: tally_numbers(
            predictions.dataset, predictions.cases(attribute, no_truth, given, known)
        ),
    )
    is_blind = not known.any() or not np.ptp(tallies.cases.output)
    missing, if_given = left_out(predictions, attribute), []
    details = Details(
        unmeasured=["The value is the same in every row, or blank. Check its column."]
    )
    if not is_blind:
        rising, title = tallies.ungrouped.rising[1], f"Distribution of {metric.title}"
        chart = tallies.remember(
            title, lambda: distribution(tallies, attribute.groups, title, metric.title)
        )
        details = Details(
            facts={f"overall_{metric.name}": rising.mean()},
            overall=[overall_value(metric.name, rising.mean())],
            charts=[chart],
        )
        ends = metric.range if metric.traits.is_bounded_mean else rising[[0, -1]]
        for end in ends if missing.doubtful.any() else ():
            filled, used = np.where(known, given, end), known | missing.doubtful
            cases = predictions.cases(attribute, no_truth, filled, used, resampled=False)
            if_given.append(NumberTallies(cases))
    return GroupValues(
        metric=metric,
        attribute=attribute,
        tallies=tallies,
        if_answered=if_given,
        is_blind=is_blind,
        details=_blanks(predictions, attribute, metric, missing) + missing.details + details,
    )


def _blanks(
    predictions: Predictions, attribute: Attribute, metric: Metric, missing: LeftOut
) -> Details:
    """By group, since a model's failures are often the cases that have no value."""

    def counted(
        fault: Literal["infinite", "blank", "unevenly blank"], rows: NDArray[np.bool_]
    ) -> list[Note]:
        if not rows.any():
            return []
        members = {name: attribute.codes == code for code, name in enumerate(attribute.groups)}
        counts = {name: (int((rows & own).sum()), int(own.sum())) for name, own in members.items()}
        return [MissingValues(fault, predictions.model, metric.title, counts)]

    given = predictions.scores.values
    may_hide_a_gap = missing.is_uneven and not metric.traits.is_bounded_mean
    return Details(
        unmeasured=counted("infinite", np.isinf(given)),
        caveats=counted("unevenly blank", np.isnan(given)) if may_hide_a_gap else [],
        remarks=counted("blank", np.isnan(given)),
    )


def _selection(predictions: Predictions, attribute: Attribute, metric: Metric) -> GroupValues:
    decisions, every_row = predictions.decisions, predictions.answered
    if decisions is None:
        raise InputError(
            f"Without a label, no threshold can be found for {predictions.model}. Give "
            "the model its deployed `threshold`, or a column of its yes or no."
        )
    flagged, scores = decisions.flagged, np.asarray(predictions.scores.values, float)
    cases = predictions.cases(attribute, ~every_row, scores, every_row)
    is_blind = bool(flagged.all() or not flagged.any())
    blind = FLAGS_ALL if flagged.any() else FLAGS_NONE
    details = Details(
        operating_point=decisions.point,
        facts={"threshold": decisions.point.threshold},
        settings=decisions.settings,
        unmeasured=[blind] if is_blind else [],
    )
    return GroupValues(
        metric=metric,
        attribute=attribute,
        tallies=bootstrap_binary(cases, flagged).groups,
        is_blind=is_blind,
        details=left_out(predictions, attribute).details + details,
    )
