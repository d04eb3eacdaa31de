"""Compares a run with the last release's results."""

from math import hypot
from pathlib import Path

from fairtest.errors import InputError
from fairtest.gate.reading import read_results
from fairtest.gate.results import Baseline, Change, Finding, Results
from fairtest.gate.wording import subject_of


def read_baseline(path: Path) -> Results:
    baseline = read_results(path)
    if not baseline.checks:
        raise InputError(
            f"The baseline {path} holds no results: its run did not finish. "
            "Name the results.json of a finished audit."
        )
    return baseline


def change_since(baseline: Results, now: Finding, margin: float) -> Change | None:
    """The difference in estimates, with an interval built from the two intervals.

    Results keep no rows, so the runs count as independent (MOVER; Zou and Donner 2008). On the
    same patients the real noise is smaller, so this errs towards calling a change noise.
    """
    then = _counterpart(baseline, now)
    if then is None or not (now.measured and then.measured):
        return None
    (estimate, below, above), (previous, was_below, was_above) = _arms(now), _arms(then)
    difference = estimate - previous
    low, high = difference - hypot(below, was_above), difference + hypot(above, was_below)
    beyond_noise = low > 0 or high < 0
    worsening = -difference if now.higher_is_better else difference
    return Change(
        previous_estimate=previous,
        previous_verdict=then.verdict,
        difference=difference,
        low=low,
        high=high,
        beyond_noise=beyond_noise,
        regression=now.verdict is not None and beyond_noise and worsening > margin,
    )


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
        dropped=[subject_of(then) for then in baseline.checks if then not in compared],
    )


def _counterpart(baseline: Results, now: Finding) -> Finding | None:
    """The same finding of the same model or, since names change by release, of the only model."""
    alike = [
        then
        for then in baseline.checks
        if (then.check, then.label, then.by) == (now.check, now.label, now.by)
    ]
    models = {then.model for then in baseline.checks} - {None}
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


def _arms(finding: Finding) -> tuple[float, float, float]:
    """The estimate, and how far its interval reaches below and above it."""
    estimate, low, high = finding.estimate, finding.low, finding.high
    assert estimate is not None
    assert low is not None
    assert high is not None
    return estimate, max(estimate - low, 0), max(high - estimate, 0)
