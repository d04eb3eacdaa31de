"""The largest difference between two groups, in any metric."""

import inspect
from collections.abc import Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from fairtest.checks.context import check_context, public_check
from fairtest.checks.scores.case_mix import adjusted, covariates_of
from fairtest.checks.scores.details import Details
from fairtest.checks.scores.diagnosis import diagnosed
from fairtest.checks.scores.finding import Worst, deciding, result_of
from fairtest.checks.scores.group_values import GroupValues, with_bounds
from fairtest.checks.scores.measuring import measure
from fairtest.checks.scores.operating_point import aimed_at
from fairtest.checks.scores.power import metric_power
from fairtest.checks.scores.predictions import Predictions, judge_predictions
from fairtest.core.measurement import Harm
from fairtest.core.metrics import METRICS, Metric, as_metric, for_each_metric
from fairtest.core.notes import Fact
from fairtest.core.result import Result
from fairtest.core.stored import Cell
from fairtest.models.loading import DatasetLike, ModelLike
from fairtest.stats.intervals import Floats, max_t
from fairtest.stats.score_largest import Largest

MOST_PAIRS_SHOWN = 15


@public_check
def gap(
    model: ModelLike,
    dataset: DatasetLike,
    *,
    metric: Metric | str,
    label: str | None = None,
    by: str,
    target_fpr: float | None = None,
    target_tpr: float | None = None,
    adjust_for: Sequence[str] | None = None,
) -> Result:
    """The largest difference between two groups in a metric: a built-in one's name, or your own.

    A target replaces the one under [performance]. A deployed threshold comes before either.
    `adjust_for` names columns, and adds the gap between cases that are alike in them to `facts`,
    as `adjusted`, `adjusted_low` and `adjusted_high`. The raw gap is the one that is judged.
    """
    chosen = as_metric(metric)
    with check_context(chosen.check_name("gap"), model, dataset, label=label, by=by) as context:
        rows = context.dataset
        attribute, covariates = rows.attribute(by), covariates_of(rows, by, adjust_for)

        def judge(predictions: Predictions) -> Result:
            by_class = [widest(each) for each in measure(predictions, attribute, chosen)]
            chief, details, quantity = deciding(by_class), Details(), "gap"
            if chief.interval:
                details = _comparisons(chief) + adjusted(predictions, chief.values, covariates)
                details += diagnosed(predictions, chief)
                # The pair that the summary names is the surest, and need not be the widest.
                largest = max(own.interval.estimate for own in by_class if own.interval)
                quantity = "gap" if chief.harms[0].estimate == largest else "largest gap"
            return result_of(context, by_class, details, quantity=quantity, unit=predictions.unit)

        config = aimed_at(rows.config.performance, target_fpr, target_tpr)
        return judge_predictions(context, chosen, config, judge)


@for_each_metric
def _register(metric: Metric) -> None:
    way, other = ("lower", "higher") if metric.low_is_bad else ("higher", "lower")
    metric.check(
        "gap",
        limit=metric.traits.gap_limit,
        limit_is_for=metric.traits.gap_limit_for,
        range=(0, metric.scale),
        title=f"{metric.long_title} gap",
        asks=metric.traits.asks or f"Is its {metric.noun} the same in every group?",
        fault=f"{{model}} has a {way} {metric.subject} {{{way}}} than {{{other}}}.",
        run=partial(gap, metric=metric),
        power=metric_power,
    )


def widest(values: GroupValues) -> Worst:
    if not values.has_estimate:
        return Worst(values, values.insufficient, values.obstacles)
    names, value, span = values.names, values.estimates.value, float(np.ptp(values.metric.range))
    first, second = np.nonzero(~np.eye(len(names), dtype=bool))
    exact_low, exact_high = values.exact_bounds
    pairs = Largest(
        values.derived(lambda groups: groups.take(first) - groups.take(second)),
        values.reliable[first] & values.reliable[second],
        (-span, span),
        values.families,
        exact_low[first] - exact_high[second],
    )
    worse, better = (second, first) if values.metric.low_is_bad else (first, second)
    if values.metric.ideal is not None:
        off = np.nan_to_num(values.badness(values.estimates).value)
        worse, better = np.where(off[first] >= off[second], (first, second), (second, first))

    whole = pairs.interval

    def harm(pair: int) -> Harm:
        own, other, interval = worse[pair], better[pair], pairs.of(pair)
        is_defined = not np.isnan(interval.estimate)
        # A cautious lower bound may reach further the other way than any gap is left open.
        interval = interval._replace(low=np.maximum(interval.low, -whole.high))
        parts = {part.metric.name: part.estimates.value for part in values.parts if is_defined}
        return Harm(
            group=names[own],
            against=names[other] if is_defined else None,
            of_class=values.of_class,
            value=value[own],
            other=value[other],
            parts={name: part[own] - part[other] for name, part in parts.items()},
            **interval._asdict(),
        )

    surest = pairs.surest_first[0]
    return Worst(
        values,
        values.insufficient,
        values.obstacles,
        whole._replace(low=max(whole.low, 0.0)),
        [harm(pair) for pair in pairs.surest_and_furthest(worse)],
        values.summary([names[first[surest]], names[second[surest]]]),
        values.precision("gap", values.estimates),
    )


def _comparisons(found: Worst) -> Details:
    """The widest pairs and the deciding one, with intervals that hold for all pairs at once."""
    values, surest = found.values, {found.harms[0].group, found.harms[0].against}
    order = np.argsort(-values.estimates.value, kind="stable")[: values.defined.sum()]
    higher, lower = (order[side] for side in np.triu_indices(len(order), 1))
    parts = {f"{part.metric.name}_difference": part for part in values.parts}
    columns: dict[str, Floats] = {}
    for key, own in ({"difference": values} | parts).items():
        pairs = own.derived(lambda groups: groups.take(higher) - groups.take(lower))
        span = float(np.ptp(own.metric.range))
        columns |= with_bounds(key, pairs, (-span, span), max_t(pairs.noise))

    names = [[values.names[a], values.names[b]] for a, b in zip(higher, lower, strict=True)]
    by_width = np.argsort(-columns["difference"], kind="stable").tolist()
    shown = by_width[:MOST_PAIRS_SHOWN]
    shown += [pair for pair in by_width[len(shown) :] if set(names[pair]) == surest]
    rows: list[dict[str, Cell]] = [
        {"groups": names[pair]} | {key: column[pair] for key, column in columns.items()}
        for pair in shown
    ]
    note = Fact("All pairs were judged, and the widest are listed", len(shown), of=len(by_width))
    return Details(comparisons=rows, notes=[note] if len(by_width) > len(shown) else [])


class _OfScores(Protocol):
    def __call__(
        self,
        model: ModelLike,
        dataset: DatasetLike,
        *,
        label: str,
        by: str,
        adjust_for: Sequence[str] | None = None,
    ) -> Result: ...


class _OfDecisions(Protocol):
    def __call__(
        self,
        model: ModelLike,
        dataset: DatasetLike,
        *,
        label: str,
        by: str,
        target_fpr: float | None = None,
        target_tpr: float | None = None,
        adjust_for: Sequence[str] | None = None,
    ) -> Result: ...


class _LabelOptional(Protocol):
    def __call__(
        self,
        model: ModelLike,
        dataset: DatasetLike,
        *,
        label: str | None = None,
        by: str,
        target_fpr: float | None = None,
        target_tpr: float | None = None,
        adjust_for: Sequence[str] | None = None,
    ) -> Result: ...


def _gap_in(name: str, form: type, about: str) -> Any:
    """`gap` for one metric, as a function with the signature of `form`."""
    metric, method = METRICS[name], inspect.signature(form.__call__)
    signature = method.replace(parameters=list(method.parameters.values())[1:])

    def named(*arguments: Any, **keywords: Any) -> Result:
        return gap(**signature.bind(*arguments, **keywords).arguments, metric=metric)

    named.__name__ = named.__qualname__ = metric.check_name("gap")
    named.__doc__ = f"The largest difference between two groups in {about}. See `gap`."
    named.__annotations__ = inspect.get_annotations(form.__call__)
    named.__dict__["__signature__"] = signature
    return named


youden_gap: _OfDecisions = _gap_in("youden_j", _OfDecisions, "TPR - FPR (Glocker et al. 2023)")
tpr_gap: _OfDecisions = _gap_in("tpr", _OfDecisions, "the true-positive rate (sensitivity)")
fpr_gap: _OfDecisions = _gap_in("fpr", _OfDecisions, "the false-positive rate")
ppv_gap: _OfDecisions = _gap_in("ppv", _OfDecisions, "the share of flags that are right")
f1_gap: _OfDecisions = _gap_in("f1", _OfDecisions, "F1, the harmonic mean of TPR and PPV")
auc_gap: _OfScores = _gap_in("auc", _OfScores, "the area under the ROC curve")
calibration_gap: _OfScores = _gap_in("calibration_error", _OfScores, "calibration error")
selection_rate_gap: _LabelOptional = _gap_in("selection_rate", _LabelOptional, "the share flagged")
answer_rate_gap: _OfScores = _gap_in("answer_rate", _OfScores, "the share that is answered")
