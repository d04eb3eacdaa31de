"""What a metric is computed from: rows in groups, and their totals in every resample."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fairtest.stats.intervals import Estimates, Floats, rates
from fairtest.stats.resampling import Indices, Resamples, Sum

T = TypeVar("T")


@dataclass(frozen=True, repr=False)
class Cases:
    """The rows that have both a truth and an output."""

    truth: NDArray[Any]
    output: NDArray[Any]
    patients: Indices
    groups: Indices
    """From 0 to `group_count` - 1, or -1 for a row in none."""
    group_count: int
    resamples: Resamples

    def totals(
        self, values: NDArray[Any] | None = None, bins: Indices | None = None, size: int = 1
    ) -> Floats:
        """The total of `values`, or the number of rows, by resample, group and (if given) bin.

        The first "resample" is the sample itself. Rows in bin -1 are left out.
        """
        (found,) = self.resamples.totals(self.patients, self.by_group(values, bins, size))
        return found if bins is None else found.reshape(-1, self.group_count, size)

    def by_group(
        self, values: NDArray[Any] | None = None, bins: Indices | None = None, size: int = 1
    ) -> Sum:
        """What `totals` asks for. `resamples.totals` takes several, in one pass."""
        if bins is None:
            return Sum(self.groups, self.group_count, values)
        cells = np.where((self.groups >= 0) & (bins >= 0), self.groups * size + bins, -1)
        return Sum(cells, self.group_count * size, values)

    def sizes(self, rows: NDArray[np.bool_]) -> "Sizes":
        member, group = self.members
        owned = np.bincount(member[rows], minlength=len(group)).astype(np.float64)
        total, patients, squares, fourths = (
            np.bincount(group + 1, weights, self.group_count + 1)[1:]
            for weights in (owned, owned > 0, owned**2, (owned**2) ** 2)
        )
        effective, carrying = total**2 / np.maximum(squares, 1), squares**2 / np.maximum(fourths, 1)
        return Sizes(total.astype(np.intp), patients.astype(np.intp), effective, carrying)

    @cached_property
    def members(self) -> tuple[Indices, Indices]:
        """Each row's member, and each member's group. A patient in two groups is two members."""
        group = np.full(self.resamples.patients, -1)
        group[self.patients] = self.groups
        if np.array_equal(group[self.patients], self.groups):
            return self.patients, group
        pairs, member = np.unique(self.groups * len(group) + self.patients, return_inverse=True)
        return member, pairs // len(group)


@dataclass(frozen=True)
class Sizes:
    """How much each group holds of one kind of row."""

    rows: Indices
    patients: Indices
    effective: Floats
    """How many patients of equal weight they are worth (Kish)."""
    carrying: Floats
    """How many of them carry the variance (Satterthwaite)."""


@dataclass(frozen=True, repr=False, eq=False)
class Tallies:
    """The base of each kind of label's totals. A metric's entry computes from one of these."""

    cases: Cases
    _remembered: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @property
    def kinds(self) -> dict[str, NDArray[np.bool_]]:
        """The rows of each kind of patient. A subclass adds its own."""
        return {"all": np.ones(len(self.cases.patients), bool)}

    @property
    def usual_needs(self) -> tuple[str, ...]:
        """The kinds of patient that a metric needs, unless it names its own."""
        return ("all",)

    def outputs(self, form: str, resample: int = 0) -> NDArray[Any]:
        """What a user's function is given, as `Metric.output` names it. 0 is the sample."""
        return self.cases.output

    def sizes(self, kind: str) -> Sizes:
        return self.remember(("sizes", kind), lambda: self.cases.sizes(self.kinds[kind]))

    def effective(self, *kinds: str) -> Floats:
        """Each group's effective patients, of the scarcest of these kinds."""
        fewest: Floats = np.min([self.sizes(kind).effective for kind in kinds], axis=0)
        return fewest

    def share(self, part: Floats, whole: Floats, *kinds: str) -> Estimates:
        """A value from 0 to 1 that rests on these kinds of patient. NaN where it is undefined."""
        return self.rate(ratio(part, whole), *kinds)

    def rate(self, values: Floats, *kinds: str) -> Estimates:
        """The same, given its value in the sample and in each resample."""
        carrying = np.min([self.sizes(kind).carrying for kind in kinds], axis=0)
        return rates(values[0], values[1:], self.effective(*kinds), carrying)

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._remembered:
            self._remembered[key] = compute()
        value: T = self._remembered[key]
        return value


def ratio(part: NDArray[Any], whole: NDArray[Any]) -> Floats:
    found: Floats = np.divide(part, whole, out=np.full(part.shape, np.nan), where=whole > 0)
    return found
