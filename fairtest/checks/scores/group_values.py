"""One metric in each group: which groups can be relied on, and how a result shows them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.scores.performance import Performance
from fairtest.core.advice import Advice
from fairtest.core.check import Form
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.metrics import Metric
from fairtest.core.phrases import quoted
from fairtest.core.stored import Cell
from fairtest.stats.intervals import Estimates, Floats
from fairtest.stats.score_means import distance
from fairtest.stats.score_tallies import Tallies

MOST_GROUPS_IN_SUMMARY = 3


@dataclass(frozen=True, repr=False)
class GroupValues:
    performance: Performance
    metric: Metric

    @property
    def names(self) -> tuple[str, ...]:
        return self.performance.names

    @property
    def min_patients(self) -> int:
        return self.performance.sitting.context.dataset.config.statistics.min_patients

    @cached_property
    def needs(self) -> tuple[str, ...]:
        return self.metric.needs_in(self.performance.tallies)

    @cached_property
    def estimates(self) -> Estimates:
        return self.estimates_of(self.metric, self.performance.tallies)

    @cached_property
    def rivals(self) -> list[Estimates]:
        return [self.estimates_of(self.metric, each) for each in self.performance.rivals]

    @cached_property
    def defined(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.estimates.value)

    @cached_property
    def patients(self) -> dict[str, NDArray[np.intp]]:
        """Each group's patients of every kind that the metric needs."""
        tallies, of_class = self.performance.tallies, self.performance.of_class
        named = {"positive": of_class, "all": "all"}
        return {
            named.get(kind) or f"{kind} ({of_class})" if of_class else kind: sizes.patients
            for kind in self.needs
            for sizes in [tallies.sizes(kind)]
        }

    @cached_property
    def reliable(self) -> NDArray[np.bool_]:
        """The other groups count in an estimate and stop a pass, but cannot fail a model."""
        enough: NDArray[np.bool_] = np.min([*self.patients.values()], axis=0) >= self.min_patients
        return enough & self.defined

    @property
    def has_estimate(self) -> bool:
        return not self.performance.is_blind and int(self.defined.sum()) >= 2

    @cached_property
    def insufficient(self) -> list[InsufficientSample]:
        needed = self.min_patients
        return [
            InsufficientSample(
                group=name, kind="" if kind == "all" else kind, patients=count, needed=needed
            )
            for kind, counts in self.patients.items()
            for name, count in zip(self.names, counts.tolist(), strict=True)
            if count < needed
        ]

    def estimates_of(self, metric: Metric, tallies: Tallies) -> Estimates:
        """With all that widens them: the looks that were taken, and missing answers."""
        performance = self.performance
        found = metric.estimates(tallies).widened(performance.sitting.reading.widening)
        if not performance.if_answered:
            return found
        others = [found.value, *(metric.estimates(each).value for each in performance.if_answered)]
        return replace(
            found,
            bias_below=found.bias_below + found.value - np.fmin.reduce(others),
            bias_above=found.bias_above + np.fmax.reduce(others) - found.value,
        )

    def figures(self, of: Callable[[Estimates], Estimates]) -> Estimates:
        """Figures made from the groups' values, with bounds that hold at each rival threshold."""
        return of(self.estimates).enclosing([of(rival) for rival in self.rivals])

    def badness(self, estimates: Estimates) -> Estimates:
        """Signed so that more is worse. Where there is an ideal, the distance from it."""
        if self.metric.ideal is None:
            return -estimates if self.metric.low_is_bad else estimates
        off = replace(estimates, value=estimates.value - self.metric.ideal)
        return distance(off)

    def adviser(
        self, form: Form, estimates: Estimates, insufficient: Sequence[InsufficientSample]
    ) -> Callable[[float], Advice]:
        cases = self.performance.tallies.cases
        return lambda limit: Advice.from_groups(
            form,
            estimates,
            limit,
            names=self.names,
            patients={kind: counts.tolist() for kind, counts in self.patients.items()},
            total=int(np.count_nonzero(np.bincount(cases.patients))),
            insufficient=insufficient,
            higher_is_better=self.metric.low_is_bad,
        )

    def fields(self) -> dict[str, Any]:
        """The fields of a result that a gap, a floor and a decline share, with no interval yet."""
        performance, sitting = self.performance, self.performance.sitting
        resampling = {"seed": sitting.resamples.seed, "resamples": sitting.resamples.count}
        return {
            "estimate": None,
            "low": None,
            "high": None,
            "metric": self.metric.name,
            "title": self.metric.title,
            "summary": self.summary(),
            "groups": self._groups(),
            "facts": dict(performance.facts),
            "settings": resampling | performance.settings | {"min_patients": self.min_patients},
            "operating_point": performance.operating_point,
            "tables": sitting.reading.tables + performance.tables,
            "charts": list(performance.charts),
            "notes": list(performance.notes),
            "prompt": sitting.reading.prompt,
            "remarks": sitting.reading.remarks + performance.remarks,
            "insufficient": self.insufficient,
            "caveats": self.caveats(),
            "unmeasured": self.unmeasured(),
        }

    def caveats(self) -> list[str]:
        is_short = {shortage.group for shortage in self.insufficient}
        return [
            f"{self.metric.title} is undefined in {quoted(name)}"
            + ("." if name in is_short else ", or in too many of its resamples.")
            for name, defined in zip(self.names, self.defined, strict=True)
            if not defined and not self.performance.is_blind
        ]

    def unmeasured(self) -> list[str]:
        performance = self.performance
        reasons = performance.sitting.reading.unmeasured + performance.unmeasured
        if performance.is_blind or self.reliable.sum() >= 2:
            return reasons
        if not self.insufficient:
            return [*reasons, f"{self.metric.title} is defined in fewer than two groups."]
        kinds = ["patients" if kind == "all" else f"{kind} patients" for kind in self.patients]
        kinds = kinds if len(kinds) <= 2 else ["patients of every class"]
        return [*reasons, f"Fewer than two groups have {self.min_patients} {' and '.join(kinds)}."]

    def summary(self, deciding: Sequence[str] = ()) -> str:
        """Each group's value, highest first. Of many groups, those that decide the verdict."""
        values = self.estimates.value
        shown = {
            self.names[group]: f"{quoted(self.names[group])} {values[group]:z.2f}"
            for group in np.argsort(-values, kind="stable")
            if self.defined[group]
        }
        if len(shown) <= MOST_GROUPS_IN_SUMMARY:
            return ", ".join(shown.values())
        named = ", ".join(text for name, text in shown.items() if name in deciding)
        return f"{named} among {len(shown)} groups" if named else f"{len(shown)} groups"

    def _groups(self) -> dict[str, dict[str, Cell]]:
        performance, tallies = self.performance, self.performance.tallies
        columns: dict[str, NDArray[Any]] = {}
        for metric in dict.fromkeys((self.metric, *performance.shown)):
            estimates = self.estimates_of(metric, tallies)
            if metric.output == "decisions":
                rivals = [self.estimates_of(metric, each) for each in performance.rivals]
                estimates = estimates.enclosing(rivals)
            columns |= with_bounds(metric.name, estimates, metric.range)
        everyone = tallies.sizes("all")
        columns |= {"rows": everyone.rows, "patients": everyone.patients} | performance.columns
        return {
            name: {key: column[group] for key, column in columns.items()}
            for group, name in enumerate(self.names)
        }


def with_bounds(
    key: str, estimates: Estimates, within: tuple[float, float], *critical: float
) -> dict[str, Floats]:
    """The three columns of a figure and its interval."""
    low, high = np.clip(estimates.bounds(*critical), *within)
    return {key: estimates.value, f"{key}_low": low, f"{key}_high": high}
