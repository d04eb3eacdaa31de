"""One metric in each group: which groups can be relied on, and how a result shows them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.scores.performance import Performance
from fairtest.details import Cell
from fairtest.stats.advice import growth_by_group, more_patients, quoted
from fairtest.stats.intervals import Estimates, Floats, Interval, largest
from fairtest.stats.score_metrics import Kind

MOST_GROUPS_IN_SUMMARY = 3
ALWAYS_SHOWN = ("tpr", "fpr", "youden_j", "auc")

Judged = Callable[[Estimates], Estimates]
"""From the groups' values to the figures whose largest is held against a limit."""


@dataclass(frozen=True)
class Metric:
    key: str
    title: str
    needs: tuple[Kind, ...]
    """The kinds of patient of which a group must have enough."""
    uses_threshold: bool = True
    lowest: float = 0.0


METRICS = {
    metric.key: metric
    for metric in (
        Metric("youden_j", "Youden J", ("positive", "negative"), lowest=-1.0),
        Metric("tpr", "TPR", ("positive",)),
        Metric("fpr", "FPR", ("negative",)),
        Metric("auc", "AUC", ("positive", "negative"), uses_threshold=False),
        Metric("ppv", "PPV", ("flagged",)),
        Metric("f1", "F1", ("positive", "negative")),
        Metric("selection_rate", "Selection rate", ("all",)),
        Metric("calibration_error", "Calibration error", ("positive", "negative"), False),
    )
}


@dataclass(frozen=True, repr=False)
class GroupValues:
    """A metric's value in each group."""

    performance: Performance
    metric: Metric
    min_patients: int

    @property
    def estimates(self) -> Estimates:
        return self.performance.metrics[self.metric.key]

    @cached_property
    def defined(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.estimates.value)

    @cached_property
    def reliable(self) -> NDArray[np.bool_]:
        patients = [self.performance.sizes[kind].patients for kind in self.metric.needs]
        enough: NDArray[np.bool_] = np.min(patients, axis=0) >= self.min_patients
        return enough & self.defined

    def interval(self, judged: Judged) -> Interval | None:
        """Small groups count in the estimate and in `high`, but cannot fail a model."""
        if self.defined.sum() < 2 or self._says_one_thing or self._is_constant:
            return None
        found = largest(judged(self.estimates.take(self.defined)))
        if self.reliable.all():
            return found
        others = judged(self.estimates.take(self.reliable))
        return found._replace(low=largest(others).low if len(others.value) else -np.inf)

    def advice(self, judged: Judged, limit: float) -> str | None:
        names = self.performance.names
        if short := self._shortages():
            needs = [
                f"{self.min_patients - count} more {_patients(kind)} in {quoted(names[group])}"
                for group, kind, count in short
            ]
            return f"Before it can pass, this check needs at least {', '.join(needs)}."
        patients = self.performance.sizes["all"].patients
        growth = growth_by_group(self.estimates, judged, limit)
        return more_patients(
            dict(zip(names, patients.tolist(), strict=True)),
            dict(zip(names, growth.tolist(), strict=True)),
        )

    def findings(self) -> dict[str, Any]:
        """The fields of a result that a gap and a floor share, with no interval yet."""
        performance = self.performance
        return {
            "estimate": None,
            "low": None,
            "high": None,
            "title": self.metric.title,
            "summary": self._summary(),
            "groups": self._groups(),
            "facts": performance.facts,
            "settings": performance.settings | {"min_patients": self.min_patients},
            "tables": performance.tables,
            "notes": performance.notes,
            "caveats": self._caveats(),
            "unmeasured": self._unmeasured(),
        }

    @property
    def _is_constant(self) -> bool:
        return self.performance.ranking.distinct_scores < 2

    @property
    def _says_one_thing(self) -> bool:
        """Whether the threshold flags every row or none, so that no group can differ."""
        performance = self.performance
        return self.metric.uses_threshold and performance.flagged in (0, len(performance.ranking))

    def _shortages(self) -> list[tuple[int, Kind, int]]:
        return [
            (group, kind, count)
            for kind in self.metric.needs
            for group, count in enumerate(self.performance.sizes[kind].patients.tolist())
            if count < self.min_patients
        ]

    def _caveats(self) -> list[str]:
        return [
            f"{quoted(self.performance.names[group])} has too few {_patients(kind)}: {count}, "
            f"where {self.min_patients} are needed."
            + ("" if self.defined[group] else f" {self.metric.title} is undefined there.")
            for group, kind, count in self._shortages()
        ]

    def _unmeasured(self) -> list[str]:
        reasons = list(self.performance.unmeasured)
        if self._is_constant:
            return reasons
        if self._says_one_thing:
            which = "every row" if self.performance.flagged else "no row"
            if "threshold" in self.performance.settings:
                cause = "Check that it is on the scale of the scores."
            elif self.performance.flagged:
                cause = "It is set on the negative rows, and there are none."
            else:
                cause = "Too many of the negative rows share the top score: raise target_fpr."
            reasons.append(f"The threshold flags {which}. {cause}")
        elif self.reliable.sum() < 2:
            needed = " and ".join(_patients(kind) for kind in self.metric.needs)
            reasons.append(f"Fewer than two groups have {self.min_patients} {needed}.")
        return reasons

    def _summary(self) -> str:
        values = self.estimates.value
        order = [group for group in np.argsort(-values, kind="stable") if self.defined[group]]
        names = self.performance.names
        shown = [f"{quoted(names[group])} {values[group]:z.2f}" for group in order]
        if len(shown) > MOST_GROUPS_IN_SUMMARY:
            return f"{len(shown)} groups from {shown[0]} to {shown[-1]}"
        return ", ".join(shown)

    def _groups(self) -> dict[str, dict[str, Cell]]:
        sizes, metrics = self.performance.sizes, self.performance.metrics
        columns: dict[str, NDArray[Any]] = {}
        for key in dict.fromkeys((self.metric.key, *ALWAYS_SHOWN)):
            low, high = np.clip(metrics[key].bounds(), METRICS[key].lowest, 1)
            columns |= {key: metrics[key].value, f"{key}_low": low, f"{key}_high": high}
        for key in ("youden_j", "auc"):
            columns[f"{key}_relative"] = _relative_to_mean(metrics[key].value)
        columns |= {
            "rows": sizes["all"].rows,
            "patients": sizes["all"].patients,
            "positive_patients": sizes["positive"].patients,
            "negative_patients": sizes["negative"].patients,
        }
        return {
            name: {key: column[group] for key, column in columns.items()}
            for group, name in enumerate(self.performance.names)
        }


def _patients(kind: Kind) -> str:
    return "patients" if kind == "all" else f"{kind} patients"


def _relative_to_mean(values: Floats) -> Floats:
    """-0.1 is 10% under the mean over groups. Undefined unless that mean is above zero."""
    defined = values[~np.isnan(values)]
    if defined.sum() <= 0:
        return np.full_like(values, np.nan)
    relative: Floats = values / defined.mean() - 1
    return relative
