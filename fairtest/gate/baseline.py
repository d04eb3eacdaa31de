"""Compares a run with the last release's results."""

from math import hypot
from pathlib import Path
from typing import NamedTuple

from fairtest.core.check import CHECKS
from fairtest.core.errors import InputError
from fairtest.core.measurement import AGAINST_THE_REST
from fairtest.gate.loading import read_results, upgraded
from fairtest.gate.multiplicity import is_gated, p_value
from fairtest.gate.results import Baseline, Change, Finding, GroupChange, Results


class _Figure(NamedTuple):
    value: float
    low: float
    high: float

    def minus(self, other: "_Figure") -> "_Figure":
        """Results keep no rows, so the runs count as independent (MOVER; Zou and Donner 2008).

        On the same patients the real noise is smaller: this errs towards calling a change noise.
        """
        difference = self.value - other.value
        below = hypot(max(self.value - self.low, 0), max(other.high - other.value, 0))
        above = hypot(max(self.high - self.value, 0), max(other.value - other.low, 0))
        return _Figure(difference, difference - below, difference + above)

    def p_of_worsening(self, margin: float, *, rising_is_better: bool) -> float | None:
        """Of a change. None unless it is for the worse by more than the margin."""
        worse = -self.value if rising_is_better else self.value
        reach = self.high - self.value if rising_is_better else self.value - self.low
        return p_value(worse, reach) if worse > margin else None


def read_baseline(path: Path) -> Results:
    baseline = upgraded(read_results(path))
    if not baseline.checks:
        raise InputError(
            f"The baseline {path} holds no results: its run did not finish. "
            "Name the results.json of a finished audit."
        )
    return baseline


def change_since(baseline: Results, now: Finding, margin: float) -> Change | None:
    """How the estimate, and each group's own figure, have moved. Nothing is yet a regression."""
    then = _counterpart(baseline, now)
    if then is None or not (now.measured and then.measured) or now.form == "decline":
        return None
    current, previous = (_figure(f.estimate, f.low, f.high) for f in (now, then))
    if current is None or previous is None:
        return None
    # The groups' figures are those of the worst class, which need not be the same one.
    is_same_class = now.facts.get(AGAINST_THE_REST) == then.facts.get(AGAINST_THE_REST)
    moved, before = current.minus(previous), _group_figures(then) if is_same_class else {}
    groups = [
        GroupChange(
            group=group,
            metric=metric,
            previous=before[group, metric].value,
            now=figure.value,
            low=(step := figure.minus(before[group, metric])).low,
            high=step.high,
            p=step.p_of_worsening(margin, rising_is_better=bool(_rises(metric))),
        )
        for (group, metric), figure in _group_figures(now).items()
        if (group, metric) in before
    ]
    return Change(
        previous_estimate=previous.value,
        previous_verdict=then.verdict,
        difference=moved.value,
        low=moved.low,
        high=moved.high,
        beyond_noise=moved.low > 0 or moved.high < 0,
        regression=False,
        p=moved.p_of_worsening(margin, rising_is_better=now.higher_is_better),
        groups=groups,
    )


def comparisons_in(baseline: Results) -> int:
    """The most figures that a run can compare with this baseline."""
    return sum(1 + len(_group_figures(then)) for then in baseline.checks if is_gated(then))


def _group_figures(finding: Finding) -> dict[tuple[str, str], _Figure]:
    # J is read at one threshold. AUC shows a loss at the others.
    metrics = ["youden_j", "auc"] if finding.metric == "youden_j" else [finding.metric]
    too_small = {shortage.group for shortage in finding.insufficient}
    return {
        (group, metric): figure
        for metric in metrics
        if metric and _rises(metric) is not None
        for group, cells in finding.groups.items()
        if group not in too_small
        if (figure := _figure(*(cells.get(metric + end) for end in ("", "_low", "_high"))))
    }


def _rises(metric: str) -> bool | None:
    return next((check.metric_rises for check in CHECKS.values() if check.metric == metric), None)


def _figure(*cells: object) -> _Figure | None:
    numbers = [float(cell) for cell in cells if isinstance(cell, int | float)]
    return _Figure(*numbers) if len(numbers) == len(cells) else None


def describe_baseline(results: Results, baseline: Results) -> Baseline:
    """What makes the comparison doubtful, and what could not be compared."""
    pairs = [(now, _counterpart(baseline, now)) for now in results.checks]
    mismatches = [text for now, then in pairs if then for text in _mismatches(now, then)]
    compared = [then for _, then in pairs if then]
    if not compared:
        mismatches.append("No finding of this run is in the baseline, so nothing was compared.")
    elif new := sum(then is None for _, then in pairs):
        mismatches.append(f"The baseline lacks {new} of this run's findings.")
    if baseline.partial:
        mismatches.append("The baseline is of a partial run.")
    if baseline.demonstration:
        mismatches.append("The baseline is of a demonstration run.")
    run = baseline.runs[0] if baseline.runs else None
    return Baseline(
        started=run.started if run else None,
        commit=run.commit if run else None,
        mismatches=list(dict.fromkeys(mismatches)),
        dropped=[str(then.scope) for then in baseline.checks if then not in compared],
    )


def _counterpart(baseline: Results, now: Finding) -> Finding | None:
    """The same finding of the same model or, since names change by release, of the only model."""
    alike = [
        then
        for then in baseline.checks
        if (then.check, then.label, then.by) == (now.check, now.label, now.by)
    ]
    models = {then.model for then in baseline.checks} - {None}
    if now.model not in models:  # the release before the baseline's is no candidate
        models -= {baseline.policy.previous}
        alike = [then for then in alike if then.model is None or then.model in models]
    if now.model in models or len(models) > 1:
        alike = [then for then in alike if then.model == now.model]
    return max(alike, key=lambda then: then.test == now.test, default=None)


def _mismatches(now: Finding, then: Finding) -> list[str]:
    found = []
    if now.model != then.model:
        found.append(f"{now.model} is compared with the baseline's only model, {then.model}.")
    if now.dataset != then.dataset:
        found.append("The baseline was measured on other data, so a change may be the data's.")
    if now.limit != then.limit:
        found.append(f"The limit of {now.check} was {then.limit} and is now {now.limit}.")
    for key in sorted(now.settings.keys() & then.settings.keys()):
        if now.settings[key] != then.settings[key]:
            was, value = then.settings[key], now.settings[key]
            found.append(f"The setting {key} was {was} in the baseline and is now {value}.")
    return found
