"""Each group's flag rate against the release's. It needs no label, and raises no alarm."""

from collections.abc import Mapping

import numpy as np

from fairtest.core.measurement import Scope
from fairtest.core.metrics import METRICS
from fairtest.core.stored import Cell
from fairtest.gate.monitor.alarms import trends_of
from fairtest.gate.monitor.production import Production
from fairtest.gate.monitor.results import FlagRateChange, FlagRates
from fairtest.gate.results import Finding, Results
from fairtest.stats.intervals import Z
from fairtest.stats.windows import LENGTHS, TESTED, WindowValues, critical_value, strongest


def released(reference: Results, scope: Scope) -> Finding | None:
    """A finding of the same label and attribute, on this model or else on the only candidate."""
    found = [
        each
        for each in reference.checks
        if each.label == scope.label and scope.by in (None, each.by) and each.form != "decline"
        if each.operating_point and each.counts
    ]
    own = [each for each in reference.checks if each.model == scope.model]
    models = {scope.model} if own else reference.candidates
    return next((each for each in found if {each.model} == set(models)), None)


def flag_rates(
    production: Production, scope: Scope, reference: Results | None, horizon: int, scopes: int
) -> FlagRates:
    """One of so many `scopes`. Without a release, the first window takes its place."""
    metric, dataset = METRICS["selection_rate"], production.dataset
    groups = dataset.attribute(str(scope.by)).groups
    now = production.values(scope, metric)[None].values
    release = released(reference, scope) if reference else None
    if release:
        before, error = np.transpose([_flag_rate(release.groups.get(name, {})) for name in groups])
    else:
        first = min(LENGTHS[TESTED.start], len(production.periods)) - 1, TESTED.start
        before, error = now.value[first], np.maximum(now.below, now.above)[first]
    rise = WindowValues(now.value - before, np.hypot(now.below, error), np.hypot(now.above, error))
    critical = critical_value(
        horizon, 2 * len(groups) * scopes, dataset.config.statistics.resamples
    )
    changes = [
        FlagRateChange(
            group=groups[group],
            first_period=max(len(production.periods) - LENGTHS[window], 0),
            now=now.value[-1, window, group],
            before=before[group],
        )
        for evidence in (strongest(rise.alone(), critical), strongest((-rise).alone(), critical))
        for group, window in enumerate(evidence.window[-1])
        if evidence.low[-1, group] > 0
    ]
    uncompared = [groups[g] for g in np.flatnonzero(np.isnan(rise.value[-1, TESTED]).all(axis=0))]
    return FlagRates(
        **scope._asdict(),
        against="release" if release else "first periods",
        changes=changes,
        uncompared_groups=uncompared,
        trends=trends_of(now, groups, metric),
    )


def _flag_rate(cells: Mapping[str, Cell]) -> tuple[float, float]:
    """With its standard error.

    Results hold no interval for it. Those of the TPR and the FPR show by how much patients with
    several rows raise a variance, and the larger factor is taken.
    """

    def number(key: str) -> float:
        value = cells.get(key)
        return value if isinstance(value, int | float) else np.nan

    tp, fp, fn, tn = map(number, ("tp", "fp", "fn", "tn"))
    if not (rows := tp + fp + fn + tn) > 0:
        return np.nan, np.nan
    factors = [rows / number("patients")]
    for rate, hits, others in (("tpr", tp, fn), ("fpr", fp, tn)):
        variance = ((number(f"{rate}_high") - number(f"{rate}_low")) / (2 * Z)) ** 2
        factors += [variance * (hits + others) ** 3 / (hits * others)] if hits * others else []
    smoothed = (tp + fp + 2) / (rows + 4)
    return (tp + fp) / rows, np.sqrt(np.nanmax(factors) * smoothed * (1 - smoothed) / rows)
