"""The errors of a model that predicts a number."""

import numpy as np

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

CHANCE_UNDER_CORRELATION = 0.1
MOST_STRETCH = 3
"""The slope of the truth on the predictions. It is 1 for a calibrated model, however weak."""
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
        if blind := _blindness(cases):
            return tallies, True, Details(unmeasured=[blind])
        overall = float(np.abs(tallies.ungrouped.rising[1]).mean())
        titles = "Distribution of errors", "Predicted minus true"
        details = Details(
            facts={"overall_mae": overall},
            overall=[overall_value(MAE.name, overall)],
            charts=[distribution(tallies, attribute.groups, *titles, exact=0)],
            unmeasured=_unusable(cases),
        )
        return tallies, False, details

    tallies, is_blind, details = predictions.remember(("numbers", attribute), run)
    values = GroupValues(
        metric=metric,
        attribute=attribute,
        tallies=tallies,
        min_patients=predictions.min_patients,
        widening=predictions.widening,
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


def _blindness(cases: Cases) -> str | None:
    if not len(cases.truth):
        return "No row has both a label and a prediction."
    if not np.ptp(cases.output):
        return "The model's output is constant: it is the same for every row."
    if not np.ptp(cases.output - cases.truth):
        return "The error is the same in every row. Check that `scores` names the predictions."
    return None


def _unusable(cases: Cases) -> list[str]:
    """Predictions on the wrong rows, or squeezed together, show no gap, whatever the model."""
    truth, output = cases.truth, cases.output
    if not np.ptp(truth):
        return []
    # Clipped, so that a few wild predictions do not hide the rest.
    clipped = output.clip(truth.min(), truth.max())
    if not np.ptp(clipped):
        return ["Every prediction lies outside the label's range. Check that they share a unit."]
    if (correlation := np.corrcoef(truth, clipped)[0, 1]) < CHANCE_UNDER_CORRELATION:
        return [
            "The predictions do no better than chance: their correlation with the truth is "
            f"{correlation:z.2f}. Check that they are for this label, and in the order of the rows."
        ]
    if correlation * truth.std() > MOST_STRETCH * output.std():
        return [
            f"The predictions are nearly constant: they vary {truth.std() / output.std():,.0f} "
            "times less than the truth. Check that they share a unit."
        ]
    return []
