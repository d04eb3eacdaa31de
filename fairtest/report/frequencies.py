"""One comparison in plain words: so many of every 100 cases, with its interval."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from fairtest.config.requirement import BASELINE
from fairtest.core.measurement import Harm, Measurement
from fairtest.core.phrases import quoted
from fairtest.report.catalogue import MetricWords
from fairtest.report.formatting import rounded

RARE = 0.015
"""Shares that all stay under this are counted in 1,000 cases."""
EARLIER = {None: "the previous release", BASELINE: "the baseline"}
_PLACEHOLDER = re.compile(r"\{(\w+)(?::([^{}]+))?\}|([{}])\3")
_NUMBERS = ("estimate", "value", "other")


@dataclass(frozen=True)
class Amount:
    """A number, with the ends of its interval where they are to be said."""

    value: float
    ends: tuple[float, float] | None = None

    @classmethod
    def of(cls, harm: Harm) -> Self:
        known = harm.low is not None and harm.high is not None
        return cls(harm.estimate or 0.0, (harm.low or 0.0, harm.high or 0.0) if known else None)

    def taken_from(self, whole: float) -> Self:
        ends = self.ends and (whole - self.ends[1], whole - self.ends[0])
        return type(self)(whole - self.value, ends)

    @property
    def whole(self) -> int:
        return 1000 if 0 < max(map(abs, (self.value, *(self.ends or ())))) < RARE else 100

    def interval(self, show: Callable[[float], str]) -> str:
        return f" ({show(self.ends[0])} to {show(self.ends[1])})" if self.ends else ""

    def signed_interval(self, show: Callable[[float], str], up: str, down: str) -> str:
        """It never hides that it reaches the other side of zero."""
        if not self.ends:
            return ""
        low, high = (show(abs(end)) for end in self.ends)
        if self.ends[0] >= 0 and self.value > 0:
            return f" ({low} to {high})"
        if self.ends[1] <= 0 and self.value < 0:
            return f" ({high} to {low})"
        return f" ({low} {down} to {high} {up})"


@dataclass(frozen=True)
class Comparison:
    """A harm with its finding. All that its sentences say comes from that one harm."""

    harm: Harm
    found: Measurement

    @property
    def when(self) -> str:
        group = quoted(self.harm.group)
        return f"When {self.found.by} is {group}" if self.found.by else f"For {group}"

    def worse(self, metric: MetricWords, than: str = "") -> str:
        """`3 more of every 100 effusion cases are missed (2 fewer to 8 more)`."""
        amount = Amount.of(self.harm)
        if metric.rises is None and not metric.best_at_zero:
            amount = amount.taken_from(0)  # The lower value is the one that is watched for.
        if metric.in_cases:
            whole = amount.whole
            ends = amount.signed_interval(lambda x: _count(x, whole), "more", "fewer")
            size, cases = _more(amount.value, whole), self.filled(metric.in_cases)
            return f"{size} of every {whole:,} {cases}{_after(size, than)}{ends}"
        up, down = ("lower", "higher") if metric.rises else ("higher", "lower")
        up, down = ("further from zero", "nearer") if metric.best_at_zero else (up, down)
        size = f"{self._in_unit(abs(amount.value))} {up if amount.value >= 0 else down}"
        size = "about the same" if rounded(amount.value) == rounded(0.0) else size
        ends = amount.signed_interval(rounded, up, down)
        return f"{self._noun(metric)} is {size}{_after(size, than)}{ends}"

    def by_parts(self, parts: list[MetricWords], than: str) -> str:
        """Misses and false alarms, and then their sum, which is what the limit is for."""
        total = Amount.of(self.harm)
        worse = {each: self.harm.parts[each.key] * (-1 if each.rises else 1) for each in parts}
        whole = min(each.whole for each in (total, *map(Amount, filter(None, worse.values()))))
        text = ", and ".join(
            f"{_more(amount, whole)} of every {whole:,} {self.filled(part.in_cases)}"
            for part, amount in worse.items()
        )
        size = _more(total.value, whole, same="as many")
        ends = total.signed_interval(lambda x: _count(x, whole), "more", "fewer")
        return f"{text}. Together that is about {size}{_after(size, than)}{ends}"

    def level(self, metric: MetricWords) -> str:
        """`33 of every 100 effusion cases are missed (28 to 38)`."""
        amount = Amount.of(self.harm)
        if not metric.in_cases:
            size = self._in_unit(amount.value) + " from zero" * metric.best_at_zero
            return f"{self._noun(metric)} is {size}{amount.interval(rounded)}"
        amount = amount.taken_from(1) if metric.rises else amount
        whole = amount.whole
        ends = amount.interval(lambda x: _count(x, whole))
        cases = self.filled(metric.in_cases)
        return f"{_count(amount.value, whole)} of every {whole:,} {cases}{ends}"

    def says(self, template: str, metric: MetricWords | None) -> str:
        """A check's own sentences, less those for which the harm lacks a value."""
        than = f" than among {self.harm.against}" if self.harm.against else ""
        worse = {"worse": self.worse(metric, than)} if metric else {}
        sentences = re.split(r"(?<=\.) ", template)
        return " ".join(self.filled(each, **worse) for each in sentences if self._can_say(each))

    def filled(self, words: str, **more: str) -> str:
        """Not str.format, since a user's own words may hold any braces."""
        harm, found = self.harm, self.found
        label = harm.of_class or found.of_class or quoted(found.label or "")
        names = more | {
            "model": found.model or "The model",
            "label": label or "the condition",
            "by": found.by or "patient",
            "group": quoted(harm.group) if found.by else harm.group,
            "against": quoted(harm.against or ""),
            "condition": harm.condition,
            "previous": EARLIER.get(found.previous, found.previous or ""),
        }

        def value_of(match: re.Match[str]) -> str:
            key, style, brace = match.groups()
            if key in _NUMBERS and (number := getattr(harm, key)) is not None:
                return self._styled(number, style)
            if key == "interval":
                show = (lambda x: _count(x, 100)) if style else rounded
                return Amount.of(harm).interval(show).strip()
            return brace or names.get(key, match[0])

        return _PLACEHOLDER.sub(value_of, words)

    def _can_say(self, sentence: str) -> bool:
        used = {match[1] for match in _PLACEHOLDER.finditer(sentence)}
        needed = used & {*_NUMBERS, "against"} | ({"low", "high"} if "interval" in used else set())
        return all(getattr(self.harm, key) is not None for key in needed)

    def _styled(self, number: float, style: str | None) -> str:
        if style == "n":
            return _count(number, 100)
        if style == "more":
            return _more(number, 100, same="0 more")  # "Than" may follow.
        if style:
            return f"{style.split('/')[number >= 0]} by {self._in_unit(abs(number))}"
        return self._in_unit(number)

    def _in_unit(self, number: float) -> str:
        return f"{rounded(number)} {self.found.unit}".strip()

    def _noun(self, metric: MetricWords) -> str:
        subject = self.harm.of_class or self.found.of_class or self.found.label
        return f"{metric.noun} for {subject}" if subject else metric.noun


def _after(size: str, than: str) -> str:
    return than.replace("than", "as", 1) if size.endswith(("as many", "the same")) else than


def _count(share: float, whole: int) -> str:
    return f"{share * whole:z.0f}"


def _more(share: float, whole: int, same: str = "about as many") -> str:
    count = _count(abs(share), whole)
    return same if count == "0" else f"{count} {'more' if share > 0 else 'fewer'}"
