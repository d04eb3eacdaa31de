"""What would settle an inconclusive finding: the one type for it, and the one wording."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

from fairtest.core.check import Form
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.phrases import counted, quoted

if TYPE_CHECKING:
    from fairtest.stats.forecast import Reruns
    from fairtest.stats.intervals import Estimates

MOST_GROUPS_NAMED = 6

_ASSUMED: dict[Form, tuple[str, str]] = {
    "gap": ("the model is fair", "at half the limit"),
    "floor": ("all groups are served alike", "with one group halfway to the limit"),
    "decline": ("no group has lost anything", "with a loss of half the limit"),
}
_IF_TOO_SMALL = (
    "The other ways forward are to screen it by a rule, as `fairtest plan --write` does where the "
    "data is too little, or to waive it."
)
_IF_LARGE_ENOUGH = "The other ways forward are to mend the model, screen it by a rule, or waive it."
_IN_SHORT = "An inconclusive finding can also be screened by a rule, or waived."


@dataclass(frozen=True)
class Need:
    """A study in which a model passes 4 times in 5. It is empty if the present one is enough."""

    groups: Mapping[str, int] = field(default_factory=dict)
    """The patients, of the advice's kind, that each group must have in all. Only those short."""
    total: int | None = None
    """Patients of every kind, if the whole sample grows at its present mix."""
    settings: Mapping[str, int] = field(default_factory=dict)
    """Keys of [few_shot] to raise."""

    def __bool__(self) -> bool:
        return bool(self.groups or self.total or self.settings)


@dataclass(frozen=True)
class Advice:
    """The study needed if the model is fair, and if it is at half the limit."""

    fair: Need | None = None
    """None if no study would pass it."""
    half: Need | None = None
    now: Mapping[str, int] = field(default_factory=dict)
    """The patients of that kind that each group has."""
    kind: str = ""
    """Which patients decide it: "positive", "query", a class. Empty for all of them."""
    total_now: int | None = None
    form: Form = "gap"
    insufficient: Sequence[InsufficientSample] = ()
    obstacle: str = ""
    """A sentence on what else is in the way."""
    within_reach: str = ""
    """The strictest limit that a fair model passes 4 times in 5 in the present study."""

    @classmethod
    def from_groups(
        cls,
        form: Form,
        estimates: "Estimates",
        limit: float,
        *,
        names: Sequence[str],
        patients: Mapping[str, Sequence[int]],
        total: int,
        insufficient: Sequence[InsufficientSample] = (),
        higher_is_better: bool = True,
    ) -> Self:
        """For a metric's value in each group or, for a decline, each group's loss.

        `patients` counts, in each group, every kind of patient that the metric needs.
        """
        import numpy as np

        from fairtest.stats.forecast import group_reruns, with_stand_ins

        kind = min(patients, key=lambda each: sum(patients[each]))
        counts = np.array(patients[kind], dtype=np.float64)
        short = np.isnan(estimates.value) | np.isin(names, [each.group for each in insufficient])
        if short.all() or not counts[~short].any() or (form == "gap" and len(names) < 2):
            return cls(form=form, insufficient=insufficient)
        sign, shared = -1 if form == "floor" and higher_is_better else 1, 0.0
        estimates = -estimates if sign < 0 else estimates
        if form == "floor":
            shared = float(np.average(estimates.value[~short], weights=counts[~short]))
        reruns = group_reruns(with_stand_ins(estimates, counts, short), form)
        advice = cls.from_reruns(
            reruns,
            sign * limit - shared,
            patients=dict(zip(names, map(int, counts), strict=True)),
            kind="" if kind == "all" else kind,
            total=total,
            insufficient=insufficient,
        )
        within_reach = lenient(sign * (shared + reruns.usual_high()), sign)
        return replace(advice, form=form, within_reach=within_reach)

    @classmethod
    def from_interval(
        cls,
        reach: float,
        limit: float,
        *,
        patients: Mapping[str, int],
        either_way: bool = True,
        insufficient: Sequence[InsufficientSample] = (),
    ) -> Self:
        """For one figure whose interval reaches so far above it, and which is 0 if all is fair."""
        from fairtest.stats.forecast import interval_reruns

        reruns = interval_reruns(reach, len(patients), either_way=either_way)
        return cls.from_reruns(reruns, limit, patients=patients, insufficient=insufficient)

    @classmethod
    def from_reruns(
        cls,
        reruns: "Reruns",
        limit: float,
        *,
        patients: Mapping[str, int],
        kind: str = "",
        total: int | None = None,
        insufficient: Sequence[InsufficientSample] = (),
    ) -> Self:
        """`patients` has the groups in the order of `reruns`."""
        from fairtest.stats.forecast import growth_to_pass, round_up

        # A group with nobody stays empty however much the sample grows.
        can_scale = total is not None and all(each.patients for each in insufficient)
        to_fill = max(
            (each.needed / each.patients for each in insufficient if can_scale), default=1
        )
        least = {each.group: each.needed for each in insufficient if each.kind == kind}

        def need(harm: float) -> Need | None:
            growth = growth_to_pass(reruns, limit, harm)
            if growth is None:
                return None
            groups = {
                name: round_up(max(max(count, 1) * factor, least.get(name, 0)))
                for (name, count), factor in zip(patients.items(), growth.by_group, strict=True)
                if factor > 1 or name in least
            }
            overall = max(growth.overall, to_fill)
            grows = total and can_scale and overall > 1
            return Need(groups, round_up(total * overall) if total and grows else None)

        advice = cls(need(0.0), need(limit / 2), patients, kind, total, insufficient=insufficient)
        return replace(advice, within_reach=lenient(reruns.usual_high()))

    def __str__(self) -> str:
        sentences = [*self._first_steps(MOST_GROUPS_NAMED), self._sizes(self._study), self.obstacle]
        if self.fair and self.within_reach and not self.insufficient:
            sentences.append(f"This data could certify a limit of {self.within_reach}.")
        sentences.append(_IF_TOO_SMALL if self.fair or self.insufficient else _IF_LARGE_ENOUGH)
        return " ".join(filter(None, sentences))

    def steps(self) -> list[str]:
        """In short: the patients in all, and not those of each group."""
        sentences = [*self._first_steps(3), self._sizes(self._in_all), self.obstacle, _IN_SHORT]
        return [sentence for sentence in sentences if sentence]

    def _first_steps(self, most: int) -> list[str]:
        if not self.insufficient:
            return []
        lacking = [
            f"{each.needed - each.patients} more {each.noun} in {quoted(each.group)}"
            for each in self.insufficient
        ]
        return [
            f"It cannot pass without at least {_joined(lacking, most)}.",
            "A small group can also be merged with another, or excluded, in the config.",
        ]

    def _sizes(self, study: Callable[[Need, bool], str]) -> str:
        fair, half = _ASSUMED[self.form]
        if self.fair is None:
            if self.insufficient or self.obstacle:
                return ""
            if self.form == "floor":
                return (
                    "Over all groups the model is no better than the limit, so more patients "
                    "would sooner fail it than pass it."
                )
            return "The limit leaves no room for noise, so no study can pass it."
        if self.fair:
            first = f"If {fair}, it passes 4 times in 5 with {study(self.fair, True)}"
            return f"{first}; {half}, with {study(self.half, False)}." if self.half else f"{first}."
        enough = f"This study is large enough to pass if {fair}"
        if self.half:
            return f"{enough}; {half}, it needs {study(self.half, True)}."
        if self.half is None:
            return f"{enough}."
        return f"{enough}, and even {half}, so the truth is probably close to the limit."

    def _in_all(self, need: Need, now: bool) -> str:
        if need.total:
            noun, needed, present = "patient", need.total, self.total_now
        elif need.groups:
            noun = f"{self.kind} patient".strip()
            needed, present = sum({**self.now, **need.groups}.values()), sum(self.now.values())
        else:
            return self._study(need, now)
        if not now:
            return f"{needed:,}"
        return f"about {counted(needed, noun)}" + (f" (now {present:,})" if present else "")

    def _study(self, need: Need, now: bool) -> str:
        def beside(count: int | None) -> str:
            return f" (now {count:,})" if now and count is not None else ""

        noun = f" {self.kind} patients".replace("  ", " ")
        neediest = sorted(need.groups, key=lambda name: self.now.get(name, 0) - need.groups[name])
        groups = _joined(
            [
                f"{need.groups[name]:,}{'' if place else noun} in {quoted(name)}"
                + beside(self.now.get(name))
                for place, name in enumerate(neediest)
            ]
        )
        total = f"{need.total:,} patients in all{beside(self.total_now)}" if need.total else ""
        study = f"{total}, or with {groups}" if total and groups else total or groups
        keys = _joined([f"{key} = {value}" for key, value in need.settings.items()])
        if not study:
            return f"{keys} under [few_shot]"
        return f"about {study}" + (f" ({keys} under [few_shot])" if keys else "")


def lenient(limit: float, sign: int = 1) -> str:
    """To three decimals, or digits, on the side that a fair model passes. -1 signs a floor."""
    if not math.isfinite(limit):
        return ""
    decimals = max(3 - max(math.floor(math.log10(abs(limit) or 1)) + 1, 0), 0)
    return f"{sign * math.ceil(sign * limit * 10**decimals) / 10**decimals:.{decimals}f}"


def _joined(parts: Sequence[str], most: int = MOST_GROUPS_NAMED) -> str:
    if len(parts) > most:
        parts = [*parts[: most - 1], f"more in {len(parts) - most + 1} other groups"]
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else "".join(parts)
