"""How a finding's interval narrows with more patients, and the sample size that follows.

The plan and the report both size a study with `Precision.required_sample`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from fairtest.core.insufficient import InsufficientSample
from fairtest.core.stored import Stored
from fairtest.stats.intervals import Estimates, Floats, Z
from fairtest.stats.power import (
    Statistic,
    Terms,
    detectable,
    independent_errors,
    required_growth,
    round_up,
)

UNANSWERED = (
    "Unanswered queries keep the interval wide, however many patients are asked. Read them in "
    "the file that `--fairtest-cases=cases.jsonl` writes, and change the prompt or the parser so "
    "that they are answered."
)
BLANKS = (
    "Blank values keep the interval wide, however many patients there are. Fill them in, or give "
    "`blank` a number if they are failures."
)


class Term(Stored):
    """The noise of one group's value, or of one effect. See `stats.intervals.Estimates`."""

    error: float
    unseen_below: float = 0.0
    unseen_above: float = 0.0
    bias_below: float = 0.0
    bias_above: float = 0.0

    @classmethod
    def of_arrays(cls, terms: Terms) -> list[Self]:
        rows = np.transpose([*vars(terms).values()])
        return [cls(**dict(zip(vars(terms), row, strict=True))) for row in rows]

    @classmethod
    def of_margin(cls, margin: float, error: float | None = None, critical: float = Z) -> Self:
        """From how far its interval reaches. In a large sample that is `critical` times `error`."""
        error = margin / critical if error is None else error
        bias = (critical - Z) * error
        unseen = max(((margin - bias) / Z) ** 2 - error**2, 0)
        return cls(
            error=error, unseen_below=unseen, unseen_above=unseen, bias_below=bias, bias_above=bias
        )


@dataclass(frozen=True)
class RequiredSample:
    """A study with 80% power."""

    growth: float
    """Its size over the present one's. At 1 or less, there are enough patients."""
    total: int
    """Patients in all, at the present mix of groups."""
    groups: Mapping[str, int]
    """Or else each group's patients of the deciding kind, if the noisiest groups grow first."""
    settings: Mapping[str, int]
    """Keys of [few_shot] to raise."""


class Precision(Stored):
    """All that a sample size needs. Values are signed so that more is worse."""

    statistic: Statistic
    terms: list[Term]
    patients: dict[str, int]
    """Each group's patients of the kind that decides the finding."""
    kind: str = ""
    """That kind: "positive", "query", a class. Empty for all patients."""
    total: int | None = None
    """Patients of every kind, where that is not the sum of `patients`."""
    by_group: bool = False
    """True if the terms are the groups, in order, so that one group can grow alone."""
    null: float = 0.0
    """A fair model's true value. For a floor, the value over all groups."""
    irreducible: float = 0.0
    """What the interval's far end owes to something that more patients do not cure."""
    cure: str = UNANSWERED
    """What to do about that part. Empty where it is a difference that the model itself makes."""
    settings: dict[str, int] = {}
    """Keys of [few_shot] that set the study's size, at their present values."""
    available: dict[str, int] = {}
    """Where only a sample is asked: the patients that the table has in each group."""
    most_patients: int | None = None
    """Where the check never uses more than so many of a group."""
    stopped_for: float | None = None
    """The limit at which an adaptive study stopped early."""
    others: list["Precision"] = []
    """What else must pass, and in which the model is taken to be fair: the other classes."""

    @classmethod
    def of_groups(
        cls,
        statistic: Statistic,
        values: Estimates,
        *,
        names: Sequence[str],
        patients: Mapping[str, Sequence[int]],
        total: int,
        insufficient: Sequence[InsufficientSample] = (),
        is_floor: bool = False,
        cure: str | None = None,
    ) -> Self | None:
        """For a value in each group. None if no group is large enough to show its noise.

        `patients` counts, in each group, every kind of patient that the metric needs. With a
        `cure`, the bias in `values` is what missing outputs could hide.
        """
        kind = min(patients, key=lambda each: sum(patients[each]))
        counts = np.array(patients[kind], dtype=np.float64)
        small = np.isnan(values.value) | np.isin(names, [each.group for each in insufficient])
        if not counts[~small].any() or (statistic == "gap" and len(names) < 2):
            return None
        others = {k: own for k, own in vars(values).items() if k not in ("value", "noise")}
        errors = np.sqrt(values.variance)
        if statistic == "gap":
            errors[~small] = independent_errors(values.noise[:, ~small])
        # Each kind adds variance as one over its count, and a small group may lack any of them.
        effective = 1 / (1 / np.maximum([*patients.values()], 1)).sum(axis=0)
        terms = Terms(errors, **others).imputed(effective, small)
        if not np.isfinite(terms.width).all():
            return None
        irreducible = 0.0
        if cure:
            hidden = terms.upper_ends(statistic).mean()
            terms = replace(terms, bias_below=0 * counts, bias_above=0 * counts)
            irreducible = hidden - terms.upper_ends(statistic).mean()
        return cls(
            statistic=statistic,
            terms=Term.of_arrays(terms),
            patients=dict(zip(names, map(int, counts), strict=True)),
            kind="" if kind == "all" else kind,
            total=total,
            by_group=True,
            null=np.average(values.value[~small], weights=counts[~small]) if is_floor else 0.0,
            irreducible=irreducible,
            cure=cure or UNANSWERED,
        )

    @classmethod
    def of_classes(cls, each: Sequence["Precision | None"]) -> "Precision | None":
        """For a finding that needs every class to pass. Its patients are the hardest class's."""
        known = sorted(filter(None, each), key=lambda one: -one.null - one.arrays.width.max())
        return known[0].model_copy(update={"others": known[1:]}) if known else None

    @property
    def patients_in_all(self) -> int:
        return self.total or sum(self.patients.values())

    @property
    def arrays(self) -> Terms:
        return Terms(*np.array([list(vars(each).values()) for each in self.terms]).T)

    def power(self, bound: float, truth: float = 0.0, growth: Floats | float = 1.0) -> float:
        """The chance of an interval within `bound`, for a model `truth` worse than a fair one."""
        ends = self.arrays.grown(growth).upper_ends(self.statistic, truth)
        own = float(np.mean(ends <= bound - self.null - self.irreducible))
        return own * math.prod(each.power(bound, 0, growth) for each in self.others)

    def detectable(self, bound: float) -> float:
        """The least true value that `bound` blocks 80% of the time, whichever group has it."""
        return max(
            each.null
            + detectable(each.arrays, each.statistic, bound - each.null - each.irreducible)
            for each in (self, *self.others)
        )

    def required_sample(
        self, limit: float, share: float = 0.0, insufficient: Sequence[InsufficientSample] = ()
    ) -> RequiredSample | None:
        """For a model whose true value is that `share` of the way from a fair one's to `limit`.

        None if no sample would pass it.
        """
        return self._required_sample(limit, share, tuple(insufficient))

    def __hash__(self) -> int:
        return hash(tuple(self.terms))

    @lru_cache(maxsize=1024)  # noqa: B019 - every output of a run asks the same again
    def _required_sample(
        self, limit: float, share: float, insufficient: tuple[InsufficientSample, ...]
    ) -> RequiredSample | None:
        truth = share * (limit - self.null)
        growth = required_growth(lambda factor: self.power(limit, truth, factor))
        if growth is None or truth >= limit - self.null:
            return None
        factors = np.full(len(self.patients), growth)
        if self.by_group and growth > 1 and (width := self.arrays.width).any():
            weights = (width / width.max()) ** 2
            level = required_growth(lambda k: self.power(limit, truth, np.maximum(k * weights, 1)))
            factors = np.maximum((level or growth) * weights, 1)
        least = {each.group: each.needed for each in insufficient if each.kind == self.kind}
        growth = max([growth, *(each.needed / max(each.patients, 1) for each in insufficient)])
        groups = {
            name: count
            if factor == 1 and name not in least
            else round_up(max(max(count, 1) * factor, least.get(name, 0)))
            for (name, count), factor in zip(self.patients.items(), factors, strict=True)
        }
        settings = {key: round_up(now * growth) for key, now in self.settings.items() if growth > 1}
        return RequiredSample(growth, round_up(self.patients_in_all * growth), groups, settings)
