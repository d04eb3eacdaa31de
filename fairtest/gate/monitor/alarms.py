"""One gap or floor at every look: its alarms, and what the last look could have seen."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from fairtest.core.charts import Series
from fairtest.core.measurement import Scope
from fairtest.core.metrics import METRICS, Metric
from fairtest.data.labels import NO_LABEL
from fairtest.gate.monitor.production import Production
from fairtest.gate.monitor.results import Alarm, MonitoredFinding
from fairtest.gate.results import Planned
from fairtest.stats.intervals import Floats, Z
from fairtest.stats.resampling import Indices
from fairtest.stats.windows import (
    LENGTHS,
    TESTED,
    Evidence,
    WindowValues,
    change_point,
    critical_value,
    detectable_excess,
    strongest,
)


@dataclass(frozen=True, repr=False)
class Watch:
    production: Production
    planned: Planned
    metric: Metric
    is_gap: bool
    limit: float
    today: date

    @cached_property
    def scope(self) -> Scope:
        return self.planned.scope

    @cached_property
    def groups(self) -> tuple[str, ...]:
        return self.production.dataset.attribute(str(self.scope.by)).groups

    @property
    def sign(self) -> int:
        """Makes more worse."""
        return -1 if self.metric.low_is_bad and not self.is_gap else 1

    def finding(self, horizon: int, findings: int) -> MonitoredFinding:
        """Each of the `findings` has an equal share of the error rate."""
        by_class, count = self.production.values(self.scope, self.metric), len(self.groups)
        comparisons = findings * len(by_class) * count * (count - 1 if self.is_gap else 1)
        resamples = self.production.dataset.config.statistics.resamples
        strict, lax = (
            critical_value(horizon, n, resamples) for n in (comparisons, comparisons // 2)
        )
        alarms, trends, excess, unmeasured = list[Alarm](), {}, [], []
        for of_class, (values, _) in by_class.items():
            harm = self._harm(values)
            # A pair cannot be at the limit both ways. Where the limit is over a standard error,
            # the other way is too far off to alarm, and needs no share of the error rate.
            critical = np.where(self.is_gap & (harm.below <= self.limit), lax, strict)
            alarms += self._alarms(values, harm, critical, of_class)
            trends[of_class or ""] = trends_of(values, self.groups, self.metric)
            recent = values.where(self._labelled[-LENGTHS[TESTED.start] :].sum(axis=0) > 0)
            excess += detectable_excess(self._harm(recent), critical).tolist()
            unseen = np.isnan(recent.value[-1, TESTED]).all(axis=0)
            of = f" ({of_class})" if of_class else ""
            unmeasured += [self.groups[group] + of for group in np.flatnonzero(unseen)]
        is_exempt = np.any([self._limits(c) != self.sign * self.limit for c in by_class], axis=0)
        return MonitoredFinding(
            **self.scope._asdict(),
            metric=self.metric.name,
            is_gap=self.is_gap,
            limit=self.limit,
            exempt=[self.groups[group] for group in np.flatnonzero(is_exempt)],
            alarms=alarms,
            detectable=self.limit + self.sign * np.fmax.reduce(excess),
            detectable_at_best=self.limit + self.sign * np.fmin.reduce(excess),
            unmeasured_groups=unmeasured,
            trends=trends,
        )

    def _limits(self, of_class: str | None) -> Floats:
        """For each group, signed. A waiver moves it as far as the waiver accepts."""
        limit = np.inf if self.planned.role == "report" else self.sign * self.limit
        limits = np.full(len(self.groups), limit)
        for waiver in self.production.dataset.config.waivers:
            named = Scope(waiver.check, waiver.model, waiver.label, waiver.by)
            classes = [str(name).casefold() for name in waiver.of_class or ()]
            if (
                waiver.test
                or waiver.previous
                or (classes and str(of_class).casefold() not in classes)
            ):
                continue
            if named.meets(self.scope) and waiver.expires >= self.today:
                accepted = [str(name).casefold() for name in waiver.group or self.groups]
                covered = [name.casefold() in accepted for name in self.groups]
                most = np.inf if waiver.limit is None else self.sign * waiver.limit
                limits[covered] = np.maximum(limits[covered], most)
        return limits

    def _harm(self, values: WindowValues) -> WindowValues:
        """By look, window, the group that is served worse, and the other group."""
        if self.metric.ideal is not None and not self.is_gap:
            return values.distance_from(self.metric.ideal).alone()
        badness = -values if self.metric.low_is_bad else values
        return badness.differences() if self.is_gap else badness.alone()

    def _alarms(
        self, values: WindowValues, harm: WindowValues, critical: Floats, of_class: str | None
    ) -> Iterator[Alarm]:
        evidence, limits = strongest(harm, critical), self._limits(of_class)
        for group, name in enumerate(self.groups):
            for since, look, until in self._runs(evidence, group, limits[group]):
                end = look + 1
                window, other = evidence.window[look, group], evidence.against[look, group]
                first = max(end - LENGTHS[window], 0)
                limit = self.sign * limits[group]
                each = np.s_[:end, 0, group, other]
                began = change_point(harm.value[each], harm.below[each], limits[group])
                yield Alarm(
                    group=name,
                    against=self.groups[other] if self.is_gap else None,
                    of_class=of_class,
                    since=since,
                    until=until,
                    began=min(began, since),
                    first_period=first,
                    last_period=look,
                    value=values.value[look, window, group],
                    other=values.value[look, window, other] if self.is_gap else None,
                    estimate=self.sign * harm.value[look, window, group, other],
                    bound=self.sign * evidence.low[look, group],
                    limit=limit,
                    rows=int(self._labelled[first:end, group].sum()),
                    extra_cases=self._extra_cases(of_class, (look, window), group, other, limit),
                )

    def _runs(self, evidence: Evidence, group: int, limit: float) -> list[tuple[int, int, int]]:
        """Each alarm's first look, its last look with evidence, and the last at which it stands.

        Only new labels of the groups concerned can end it: their absence shows no recovery.
        """
        runs: list[tuple[int, int, int]] = []
        for look, low in enumerate(evidence.low[:, group].tolist()):
            is_open = bool(runs) and runs[-1][2] == look - 1
            if low > limit:
                runs.append((runs.pop()[0] if is_open else look, look, look))
            elif is_open:
                since, seen, _ = runs[-1]
                concerned = [group, evidence.against[seen, group] if self.is_gap else group]
                if low == -np.inf or not self._labelled[look, concerned].all():
                    runs[-1] = since, seen, look
        return runs

    @cached_property
    def _labelled(self) -> Indices:
        """The rows that the metric can use, by period and group."""
        dataset = self.production.dataset
        label = self.scope.label if self.metric.needs_label else None
        known = dataset.label(label or NO_LABEL).known
        codes = np.where(known, dataset.attribute(str(self.scope.by)).codes, -1)
        return np.transpose([self.production.rows(codes == g) for g in range(len(self.groups))])

    def _extra_cases(
        self, of_class: str | None, window: tuple[int, int], group: int, other: int, limit: float
    ) -> dict[str, tuple[int, int]]:
        parts, found = self.metric.parts if self.is_gap else (), {}
        for part in [METRICS[name] for name in parts] or [self.metric]:
            if part.built_in and part.built_in.in_cases:
                values, rows = self.production.values(self.scope, part)[of_class]
                value, cases = values.value[window], int(rows[window][group])
                more = value[group] - (value[other] if self.is_gap else limit)
                found[part.name] = round(cases * (-more if part.low_is_bad else more)), cases
        return found


def trends_of(values: WindowValues, groups: tuple[str, ...], metric: Metric) -> list[Series]:
    """Each group's value in each single period, with a plain 95% interval."""
    ends = [values.value, values.value - Z * values.below, values.value + Z * values.above]
    by_group = np.clip(ends, *metric.range)[:, :, 0].round(4).transpose(2, 0, 1)
    return [
        Series(name=group, x=list(range(len(value))), y=value, low=low, high=high)
        for group, (value, low, high) in zip(groups, by_group, strict=True)
    ]
