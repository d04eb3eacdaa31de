"""One metric in each group: what a gap, a floor and a decline start from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.scores.details import Details
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.measurement import GroupValue
from fairtest.core.metrics import METRICS, Metric
from fairtest.core.notes import NoInterval, Note, Values
from fairtest.core.precision import BLANKS, UNANSWERED, Precision
from fairtest.core.stored import Cell
from fairtest.data import Attribute
from fairtest.stats.intervals import Estimates, Floats, binomial_bounds, critical_value
from fairtest.stats.power import Statistic
from fairtest.stats.score_means import distance
from fairtest.stats.score_tallies import Tallies

MOST_GROUPS_IN_SUMMARY = 3


@dataclass(frozen=True, repr=False, kw_only=True)
class GroupValues:
    metric: Metric
    attribute: Attribute
    tallies: Tallies
    min_patients: int = 0
    widening: float = 1.0
    """Multiplies each standard error, to allow for interim analyses."""
    at_ties: Sequence[Tallies] = ()
    """The same at other thresholds that tied scores leave open. An interval holds theirs too."""
    if_answered: Sequence[Tallies] = ()
    """The same with the missing outputs filled in, at each extreme."""
    is_blind: bool = False
    """True where no value could differ between groups, so that there is no estimate."""
    of_class: str | None = None
    """The class that is taken against the rest, if the label has several."""
    families: int = 1
    """Of how many such classes any one can fail the model."""
    absent: Sequence[str] = ()
    """The classes that the metric needs, and that no row has."""
    shown: Sequence[Metric] = ()
    """The metrics that each group shows beside the one that is judged."""
    tracked: Sequence[Metric] = ()
    """Those that a later release compares as well."""
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """More for each group to show, such as counts."""
    details: Details = field(default_factory=Details)

    @property
    def names(self) -> tuple[str, ...]:
        return self.attribute.groups

    @cached_property
    def needs(self) -> tuple[str, ...]:
        return self.metric.needs_in(self.tallies)

    @cached_property
    def estimates(self) -> Estimates:
        return self._estimates_in(self.tallies)

    @cached_property
    def estimates_at_ties(self) -> list[Estimates]:
        at_ties = self.at_ties if self.metric.output == "decisions" else ()
        return [self._estimates_in(each) for each in at_ties]

    @cached_property
    def defined(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.estimates.value)

    @cached_property
    def patients(self) -> dict[str, NDArray[np.intp]]:
        """Each group's patients of every kind that the metric needs."""
        of_class = self.of_class
        named = {"positive": of_class, "all": "all"}
        return {
            named.get(kind) or f"{kind} ({of_class})" if of_class else kind: sizes.patients
            for kind in self.needs
            for sizes in [self.tallies.sizes(kind)]
        }

    @cached_property
    def fewest_patients(self) -> NDArray[np.intp]:
        """Each group's patients of its scarcest kind."""
        fewest: NDArray[np.intp] = np.min([*self.patients.values()], axis=0)
        return fewest

    @cached_property
    def reliable(self) -> NDArray[np.bool_]:
        """The groups whose bootstrap can be trusted. The others stop a pass."""
        return (self.fewest_patients >= self.min_patients) & self.defined

    @property
    def has_estimate(self) -> bool:
        return not self.is_blind and int(self.defined.sum()) >= 2

    @cached_property
    def insufficient(self) -> list[InsufficientSample]:
        needed, none = self.min_patients, np.zeros(len(self.names), np.intp)
        return [
            InsufficientSample(
                group=name, kind="" if kind == "all" else kind, patients=count, needed=needed
            )
            for kind, counts in (self.patients | dict.fromkeys(self.absent, none)).items()
            for name, count in zip(self.names, counts.tolist(), strict=True)
            if count < needed
        ]

    @cached_property
    def exact_bounds(self) -> tuple[Floats, Floats]:
        """Bounds on which a small group can fail. They hold for all groups and classes at once.

        A small group's are binomial, on its patients. It has none if the metric is no bounded mean.
        """
        critical = critical_value(len(self.names) * self.families)
        own, (lowest, highest) = self.derived(lambda each: each), self.metric.range
        small = np.full_like(own.value, lowest), np.full_like(own.value, highest)
        if self.metric.traits.is_bounded_mean and not self.reliable.all():
            least = (own.value - own.bias_below - lowest) / (highest - lowest)
            most = (own.value + own.bias_above - lowest) / (highest - lowest)
            patients = self.tallies.effective(*self.needs)
            low, high = binomial_bounds(least, most, patients, critical * self.widening)
            small = lowest + low * (highest - lowest), lowest + high * (highest - lowest)
        low, high = np.where(self.reliable, own.bounds(critical), small)
        return low, high

    @property
    def exact_badness(self) -> tuple[Floats, Floats]:
        """`exact_bounds` on the scale of `badness`."""
        low, high = self.exact_bounds
        if (ideal := self.metric.ideal) is None:
            return (-high, -low) if self.metric.low_is_bad else (low, high)
        return np.maximum(low - ideal, ideal - high).clip(0), np.maximum(ideal - low, high - ideal)

    def of_metric(self, metric: Metric) -> "GroupValues":
        return self if metric is self.metric else replace(self, metric=metric)

    @cached_property
    def parts(self) -> list["GroupValues"]:
        """The metrics that make this one up, as TPR and FPR do Youden J."""
        return [self.of_metric(METRICS[name]) for name in self.metric.parts]

    def derived(self, of: Callable[[Estimates], Estimates]) -> Estimates:
        """Made from the groups' values, with bounds that hold at each threshold that is open."""
        return of(self.estimates).enclosing([of(each) for each in self.estimates_at_ties])

    def badness(self, estimates: Estimates) -> Estimates:
        """Signed so that more is worse. Where there is an ideal, the distance from it."""
        if self.metric.ideal is None:
            return -estimates if self.metric.low_is_bad else estimates
        return distance(replace(estimates, value=estimates.value - self.metric.ideal))

    def precision(
        self, statistic: Statistic, of: Estimates, *, is_floor: bool = False
    ) -> Precision | None:
        """How the interval narrows with more patients. `of` has a value for each group."""
        cure = BLANKS if self.metric.is_per_case else UNANSWERED
        return Precision.of_groups(
            statistic,
            of,
            names=self.names,
            patients={kind: counts.tolist() for kind, counts in self.patients.items()},
            total=int(np.count_nonzero(np.bincount(self.tallies.cases.patients))),
            insufficient=self.insufficient,
            is_floor=is_floor,
            cure=cure if self.if_answered else None,
        )

    @property
    def obstacles(self) -> Details:
        """What stands in the way of a pass in the groups that are large enough."""
        if self.is_blind:
            return Details()
        title, names = self.metric.title, np.array(self.names, object)
        is_large = self.fewest_patients >= self.min_patients
        undefined = [NoInterval(title, name) for name in names[is_large & ~self.defined]]
        unmeasured: list[Note] = []
        if not self.defined.any() or (undefined and self.reliable.sum() < 2):
            unmeasured.append("The metric is defined in fewer than two groups.")
        low, high = self.estimates.bounds()
        is_constant = self.reliable & (high - low <= 1e-12 * np.abs(high))
        unmeasured += [
            NoInterval(title, names[group], constant=self.estimates.value[group])
            for group in np.flatnonzero(is_constant)[:1]
        ]
        return Details(caveats=undefined, unmeasured=unmeasured)

    def summary(self, deciding: Sequence[str] = ()) -> Values:
        """Each group's value, highest first. Of many groups, those that decide the verdict."""
        values = self.estimates.value
        order = np.argsort(-values, kind="stable")
        shown = {self.names[group]: values[group] for group in order if self.defined[group]}
        of = [self.of_class] if self.of_class else []
        if len(shown) <= MOST_GROUPS_IN_SUMMARY:
            return Values(shown, of)
        return Values({name: shown[name] for name in shown if name in deciding}, of, len(shown))

    def with_bounds(self) -> dict[str, Floats]:
        """The three columns of the metric and each group's own interval."""
        return with_bounds(self.metric.name, self.derived(lambda each: each), self.metric.range)

    def table(self) -> dict[str, NDArray[Any]]:
        """All that each group shows."""
        columns: dict[str, NDArray[Any]] = {}
        for metric in dict.fromkeys((self.metric, *self.shown)):
            columns |= self.of_metric(metric).with_bounds()
        everyone = self.tallies.sizes("all")
        return columns | {"rows": everyone.rows, "patients": everyone.patients, **self.columns}

    def stored(self) -> list[GroupValue]:
        """What a later release is compared with."""
        return [
            GroupValue(
                group=self.names[group],
                metric=values.metric.name,
                of_class=self.of_class,
                estimate=estimate[group],
                low=low[group],
                high=high[group],
            )
            for values in map(self.of_metric, () if self.is_blind else (self.metric, *self.tracked))
            for estimate, low, high in [values.with_bounds().values()]
            for group in np.flatnonzero(values.reliable)
        ]

    def _estimates_in(self, tallies: Tallies) -> Estimates:
        """With all that widens them: interim analyses, and missing outputs."""
        found = self.metric.estimates(tallies).widened(self.widening)
        if not self.if_answered:
            return found
        others = [found.value, *(self.metric.estimates(each).value for each in self.if_answered)]
        return replace(
            found,
            bias_below=found.bias_below + found.value - np.fmin.reduce(others),
            bias_above=found.bias_above + np.fmax.reduce(others) - found.value,
        )


def with_bounds(
    key: str, estimates: Estimates, within: tuple[float, float], *critical: float
) -> dict[str, Floats]:
    """The three columns of a value and its interval."""
    low, high = np.clip(estimates.bounds(*critical), *within)
    return {key: estimates.value, f"{key}_low": low, f"{key}_high": high}


def by_name(names: Sequence[str], columns: Mapping[str, Any]) -> dict[str, dict[str, Cell]]:
    """Columns as a result's `groups`."""
    return {
        name: {key: column[place] for key, column in columns.items()}
        for place, name in enumerate(names)
    }
