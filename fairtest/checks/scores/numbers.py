"""The errors of a model that predicts a number."""

from dataclasses import replace

import numpy as np

from fairtest.checks.scores.performance import Performance, Sitting
from fairtest.core.cache import content_key
from fairtest.core.charts import Chart, histogram
from fairtest.core.errors import NotApplicableError
from fairtest.core.metrics import Metric
from fairtest.core.metrics.numbers import MAE, MEAN_ERROR
from fairtest.stats.score_means import Errors, NumberTallies
from fairtest.stats.score_tallies import Cases

CHANCE_UNDER_CORRELATION = 0.1
MOST_STRETCH = 3
"""The slope of the truth on the predictions. It is 1 for a calibrated model, however weak."""
BINS = 20


def measure_numbers(sitting: Sitting, metric: Metric) -> Performance:
    if metric.output == "probabilities":
        raise NotApplicableError("the model predicts a number, and gives no probabilities")
    found = sitting.remember(("numbers", sitting.context.model.name), lambda: _errors(sitting))
    return replace(found, sitting=sitting, notes=sitting.left_out(sitting.label.known))


def _errors(sitting: Sitting) -> Performance:
    label, reading = sitting.label, sitting.reading
    predicted = np.asarray(reading.scores.values, float)
    cases = sitting.cases(label.numbers, predicted, reading.answered & label.known)
    tallies = tally_numbers(sitting, cases)
    if blind := _blindness(cases):
        return Performance(sitting=sitting, tallies=tallies, is_blind=True, unmeasured=[blind])
    _, errors = tallies.ungrouped.rising
    overall = float(np.abs(errors).mean())
    middle = tallies.ungrouped.rising_truth[len(errors) // 2]  # errs as much as any median
    in_doubt = (
        f"{sitting.context.model.name} errs more in {label.name} than always guessing the median "
        "would. Check that its predictions are in the label's unit."
    )
    return Performance(
        sitting=sitting,
        tallies=tallies,
        shown=(MAE, MEAN_ERROR),
        facts={"overall_mae": overall},
        charts=[
            distribution(
                sitting, tallies, "Distribution of errors", "Predicted minus true", exact=0
            )
        ],
        remarks=[in_doubt] if overall > np.abs(cases.truth - middle).mean() else [],
        unmeasured=_unusable(cases),
    )


def tally_numbers(sitting: Sitting, cases: Cases) -> NumberTallies:
    arrays = cases.truth, cases.output
    errors = sitting.context.dataset.remember(
        (Errors, content_key(*arrays)), lambda: Errors(*arrays)
    )
    return NumberTallies(cases, shared=errors)


def distribution(
    sitting: Sitting, tallies: NumberTallies, title: str, x_label: str, **lines: float
) -> Chart:
    """The outermost bins hold the tails, which would otherwise squeeze all else into one."""
    order, values = tallies.ungrouped.rising
    low, high = np.quantile(values, [0.005, 0.995])
    low, high = (values.min(), values.max()) if low == high else (low, high)
    step = float(f"{(high - low) / BINS:.1g}")  # Round edges give no case's figure away.
    edges = step * np.arange(np.floor(low / step), np.ceil(high / step) + 1)
    size, names = len(edges) - 1, sitting.attribute.groups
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
