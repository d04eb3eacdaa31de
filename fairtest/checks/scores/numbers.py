"""The errors of a model that predicts a number."""

import numpy as np

from fairtest.checks.scores import usable
from fairtest.checks.scores.details import Details, overall_value
from fairtest.checks.scores.group_values import GroupValues
from fairtest.checks.scores.left_out import left_out
from fairtest.checks.scores.predictions import Predictions
from fairtest.core.cache import content_key
from fairtest.core.charts import Chart, histogram
from fairtest.core.errors import NotApplicableError
from fairtest.core.metrics import Metric
from fairtest.core.metrics.numbers import MAE, MEAN_ERROR
from fairtest.data import Attribute, Dataset
from fairtest.stats.score_means import Errors, NumberTallies
from fairtest.stats.score_tallies import Cases

BINS = 20


def measure_numbers(
    predictions: Predictions, attribute: Attribute, metric: Metric
) -> list[GroupValues]:
    if metric.output == "probabilities":
        raise NotApplicableError("the model predicts a number, and gives no probabilities")
    label = predictions.label
    assert label

    def run() -> tuple[NumberTallies, bool, Details]:
        predicted, used = np.asarray(predictions.scores.values, float), predictions.answered
        cases = predictions.cases(attribute, label.numbers, predicted, used & label.known)
        tallies = tally_numbers(predictions.dataset, cases)
        unusable, (_, errors) = usable.of_numbers(cases), tallies.ungrouped.rising
        if not len(errors) or errors[0] == errors[-1] or usable.CONSTANT in unusable:
            return tallies, True, Details(unmeasured=unusable)
        overall = float(np.abs(errors).mean())
        titles = "Distribution of errors", "Predicted minus true"
        details = Details(
            facts={"overall_mae": overall},
            overall=[overall_value(MAE.name, overall)],
            charts=[distribution(tallies, attribute.groups, *titles, exact=0)],
            unmeasured=unusable,
        )
        return tallies, False, details

    tallies, is_blind, details = predictions.remember(("numbers", attribute), run)
    values = GroupValues(
        metric=metric,
        attribute=attribute,
        tallies=tallies,
        is_blind=is_blind,
        shown=() if is_blind else (MAE, MEAN_ERROR),
        details=left_out(predictions, attribute).details + details,
    )
    return [values]


def tally_numbers(dataset: Dataset, cases: Cases) -> NumberTallies:
    arrays = cases.truth, cases.output
    errors = dataset.remember((Errors, content_key(*arrays)), lambda: Errors(*arrays))
    return NumberTallies(cases, shared=errors)


def distribution(
    tallies: NumberTallies, names: tuple[str, ...], title: str, x_label: str, **lines: float
) -> Chart:
    """The outermost bins hold the tails, which would otherwise squeeze all else into one."""
    order, values = tallies.ungrouped.rising
    low, high = np.quantile(values, [0.005, 0.995])
    low, high = (values.min(), values.max()) if low == high else (low, high)
    step = float(f"{(high - low) / BINS:.1g}")  # Round edges give no case's value away.
    edges = step * np.arange(np.floor(low / step), np.ceil(high / step) + 1)
    size = len(edges) - 1
    bins = ((values - edges[0]) / step + 1e-9).clip(0, size - 1).astype(np.intp)
    cells = (tallies.cases.groups[order] + 1) * size + bins
    counts = np.bincount(cells, minlength=(len(names) + 1) * size)
    by_group = dict(zip(names, counts.reshape(-1, size)[1:].tolist(), strict=True))
    return histogram(title, x_label, edges, by_group, lines)
