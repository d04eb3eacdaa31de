"""How a finding's interval narrows with more patients, and the sample size that follows.

The plan and the report both size a study with `Precision.required_sample`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fairtest.core.insufficient import InsufficientSample
from fairtest.core.stored import Stored
from fairtest.stats.intervals import Estimates, Z
from fairtest.stats.power import Statistic, Terms, required_growth, round_up

UNANSWERED = (
    "Unanswered queries keep the interval wide, however many patients are asked. Change the "
    "prompt, the parser or the model so that they are answered."
)


class Term(Stored):
    """The noise of one group's value, or of one effect. See `stats.intervals.Estimates`."""

    error: float
    unseen_below: float = 0.0
    unseen_above: float = 0.0
    bias_below: float = 0.0
    bias_above: float = 0.0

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
    """What to do about that part."""
    settings: dict[str, int] = {}
    """Keys of [few_shot] that set the study's size, at their present values."""
    available: dict[str, int] = {}
    """Where only a sample is asked: the patients that the table has in each group."""
    most_patients: int | None = None
    """Where the check never uses more than so many of a group."""
    stopped_for: float | None = None
    """The limit at which an adaptive study stopped early."""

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
        unanswered: bool = False,
    ) -> Self | None:
        """For a value in each group. None if no group is large enough to show its noise.

        `patients` counts, in each group, every kind of patient that the metric needs. With
        `unanswered`, the bias in `values` is what missing answers could hide.
        """
        kind = min(patients, key=lambda each: sum(patients[each]))
        counts = np.array(patients[kind], dtype=np.float64)
        small = np.isnan(values.value) | np.isin(names, [each.group for each in insufficient])
        if not counts[~small].any() or (statistic == "gap" and len(names) < 2):
            return None
        others = {k: own for k, own in vars(values).items() if k not in ("value", "noise")}
        terms = Terms(np.sqrt(values.variance), **others).imputed(counts, small)
        if not np.isfinite(terms.width).all():
            return None
        irreducible = 0.0
        if unanswered:
            hidden = terms.upper_ends(statistic).mean()
            terms = replace(terms, bias_below=0 * counts, bias_above=0 * counts)
            irreducible = hidden - terms.upper_ends(statistic).mean()
        columns = vars(terms).items()
        return cls(
            statistic=statistic,
            terms=[Term(**{k: own[at] for k, own in columns}) for at in range(len(names))],
            patients=dict(zip(names, map(int, counts), strict=True)),
            kind="" if kind == "all" else kind,
            total=total,
            by_group=True,
            null=np.average(values.value[~small], weights=counts[~small]) if is_floor else 0.0,
            irreducible=irreducible,
        )

    @property
    def patients_in_all(self) -> int:
        return self.total or sum(self.patients.values())

    def arrays(self) -> Terms:
        keys = Term.model_fields
        return Terms(**{k: np.array([getattr(each, k) for each in self.terms]) for k in keys})

    def required_sample(
        self, limit: float, share: float = 0.0, insufficient: Sequence[InsufficientSample] = ()
    ) -> RequiredSample | None:
        """For a model whose true value is that `share` of the way from a fair one's to `limit`.

        None if no sample would pass it.
        """
        terms, room = self.arrays(), limit - self.null
        question = (terms, self.statistic, room - self.irreducible, share * room)
        alike = required_growth(*question)
        if alike is None:
            return None
        apart = required_growth(*question, by_term=True) if self.by_group and alike[0] > 1 else None
        factors = np.full(len(self.patients), alike[0]) if apart is None else apart
        least = {each.group: each.needed for each in insufficient if each.kind == self.kind}
        growth = max([float(alike[0]), *(e.needed / max(e.patients, 1) for e in insufficient)])
        return RequiredSample(
            growth,
            round_up(self.patients_in_all * growth),
            {
                name: count
                if factor == 1 and name not in least
                else round_up(max(max(count, 1) * factor, least.get(name, 0)))
                for (name, count), factor in zip(self.patients.items(), factors, strict=True)
            },
            {
                k: round_up(math.ceil(now * growth))
                for k, now in self.settings.items()
                if growth > 1
            },
        )
