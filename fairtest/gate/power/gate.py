"""The whole gate's power, and the bounds under which a fair model passes it."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from fairtest.config.requirement import Requirement
from fairtest.core.check import CHECKS, Check
from fairtest.core.measurement import Scope
from fairtest.core.power import PowerEstimate
from fairtest.gate.bounds import standard_errors_allowed
from fairtest.stats.intervals import Floats, Z
from fairtest.stats.power import POWER, required_growth, round_up
from fairtest.stats.replicates import REPLICATES, Mask, common_multiple

_POWER_Z = NormalDist().inv_cdf(POWER)


@dataclass(frozen=True, repr=False)
class FindingPower:
    """One finding's power under one requirement. Values are signed so that more is worse."""

    scope: Scope
    requirement: Requirement
    estimate: PowerEstimate

    @property
    def check(self) -> Check:
        return CHECKS[self.scope.check]

    @property
    def sign(self) -> int:
        return -1 if self.check.is_floor else 1

    @property
    def limit(self) -> float:
        assert self.requirement.limit is not None
        return self.sign * self.requirement.limit

    @property
    def chance_to_certify(self) -> float:
        found = self.estimate
        if found.insufficient or found.obstacle:
            return 0.0
        return float(np.mean(found.replicates.highs <= self.limit))

    @property
    def strictest_limit(self) -> float | None:
        """The strictest that a fair model passes 80% of the time."""
        if self.estimate.insufficient:
            return None
        return float(np.quantile(self.estimate.replicates.highs, POWER, method="higher"))

    def bounded(self, bound: float) -> "FindingPower":
        """Screened up to `bound`, or to the end of the check's range, which is no claim."""
        end = self.sign * self.check.range[self.sign > 0]
        limit, up_to = self.requirement.limit, self.sign * min(bound, end) + 0.0
        required = Requirement(limit=limit, role="screen", up_to=up_to, no_claim=bound >= end)
        if bound <= self.limit:
            required = Requirement(limit=limit, role="certify")
        return replace(self, requirement=required)


@dataclass(frozen=True, repr=False)
class GatePower:
    findings: Sequence[FindingPower]
    """Those that gate, and that a fair model can pass."""

    def power(self) -> float:
        """The chance that a fair model passes them all."""
        return float(self._passes().mean())

    def power_at_half(self) -> float:
        """The same for a model that is halfway from fair to the limit in every finding."""
        passes = np.ones(REPLICATES, bool)
        for each in self.findings:
            found, precision = each.estimate.replicates, each.estimate.precision
            if np.isinf(found.highs).all():
                passes &= self._other_conditions(each)
                continue
            truth = (each.limit - (precision.null if precision else found.estimates.mean())) / 2
            passes &= self._other_conditions(each, truth)
            if precision and not each.requirement.no_claim:
                passes &= _ranks(each) < precision.power(self.bound(each), truth)
            else:
                passes &= found.highs + truth <= self._bounds(each)
        return float(passes.mean())

    def bound(self, finding: FindingPower) -> float:
        """What its whole interval must be within. Of a default bound, the usual value."""
        return float(np.median(self._bounds(finding)))

    def detectable(self, finding: FindingPower) -> float | None:
        """The least true value that is blocked 80% of the time. None if there is no claim."""
        found, precision = finding.estimate.replicates, finding.estimate.precision
        if finding.requirement.no_claim or finding.estimate.insufficient:
            return None
        if precision:
            return precision.detectable(self.bound(finding))
        reach = float(np.median(found.highs - found.estimates))
        return self.bound(finding) - reach * (1 - _POWER_Z / Z)

    def with_bounds(self, free: Collection[Scope]) -> "GatePower":
        """With the `free` findings screened, each as far as its noise needs.

        A decline keeps its default bound, since its noise changes with each pair of releases.
        """
        findings = [
            each.bounded(math.inf) if each.scope in free and each.estimate.insufficient else each
            for each in self.findings
        ]
        highs = {
            each.scope: each.estimate.replicates.highs
            for each in findings
            if each.scope in free
            if not each.requirement.no_claim and each.check.form != "decline"
        }
        unbounded = [each.bounded(math.inf) if each.scope in highs else each for each in findings]
        limits = [each.limit for each in findings if each.scope in highs]
        others = GatePower(unbounded)._passes()

        def aimed_at(share: float) -> GatePower:
            multiple = common_multiple([*highs.values()], limits, others, share)

            def bounded(each: FindingPower) -> FindingPower:
                if (own := highs.get(each.scope)) is None:
                    return each
                return each.bounded(_rounded(own.mean() + multiple * own.std(), each.limit))

            return replace(self, findings=[bounded(each) for each in findings])

        # Rounding up loosens the bounds, so a lower aim may still keep the promise.
        tighter = (aimed_at(POWER - less) for less in (0.04, 0.02))
        return next((each for each in tighter if each.power() >= POWER), None) or aimed_at(POWER)

    def capped(self, caps: Mapping[Scope, float | None]) -> "GatePower":
        """With no `up_to` looser than its cap."""

        def capped(each: FindingPower) -> FindingPower:
            cap, required = caps.get(each.scope), each.requirement
            if cap is None or (required.up_to is None and not required.no_claim):
                return each
            return each.bounded(min(each.sign * cap, self.bound(each)))

        return replace(self, findings=[capped(each) for each in self.findings])

    @property
    def to_size(self) -> list[FindingPower]:
        """The findings whose noise falls as the table grows. Settings size those on prompts."""
        return [
            each
            for each in self.findings
            if each.estimate.precision and not each.estimate.precision.settings
            if each.check.form != "decline" or each.requirement.role == "certify"
        ]

    def patients_to_certify(self, patients: int) -> int | None:
        """In all, at the present mix, to certify those findings together. None if no size will."""
        sized = [(e.estimate.precision, e.limit, _ranks(e)) for e in self.to_size]
        small = [each for finding in self.findings for each in finding.estimate.insufficient]
        unsized = any(e.estimate.insufficient and not e.estimate.precision for e in self.findings)
        if not sized or unsized or not all(each.patients for each in small):
            return None

        def power_at(growth: float) -> float:
            passes = np.ones(REPLICATES, bool)
            for precision, limit, ranks in sized:
                assert precision
                passes &= ranks < precision.power(limit, 0, growth)
                if passes.mean() < POWER:
                    break
            return float(passes.mean())

        growth = required_growth(power_at)
        to_fill = max((each.needed / each.patients for each in small), default=0)
        return None if growth is None else round_up(patients * max(growth, to_fill))

    def _passes(self) -> Mask:
        passes = np.ones(REPLICATES, bool)
        for each in self.findings:
            passes &= self._other_conditions(each)
            passes &= each.estimate.replicates.highs <= self._bounds(each)
        return passes

    def _other_conditions(self, finding: FindingPower, truth: float = 0.0) -> Mask:
        """A fail blocks under any bound, and a small group under any that makes a claim."""
        found, required = finding.estimate.replicates, finding.requirement
        passes = found.lows <= finding.limit
        if required.estimate_must_pass:
            passes &= found.estimates + truth <= finding.limit
        return passes & (required.no_claim or not finding.estimate.insufficient)

    def _bounds(self, finding: FindingPower) -> Floats | float:
        """In each replicate, as `gate.bounds` has it where no rule states one."""
        found, required, form = finding.estimate.replicates, finding.requirement, finding.check.form
        if required.role != "screen":
            return finding.limit
        if required.no_claim:
            return math.inf
        if required.up_to is not None:
            return max(finding.sign * required.up_to, finding.limit)
        if finding.estimate.insufficient:
            return finding.limit
        reach = found.highs - found.estimates
        if form == "floor":
            return finding.limit + reach
        groups = len(finding.estimate.precision.patients) if finding.estimate.precision else 1
        comparisons = groups if form == "decline" else max(groups * (groups - 1), 2)
        allowed = standard_errors_allowed(self._screened, comparisons)
        return np.maximum(finding.limit, allowed * reach / Z)

    @cached_property
    def _screened(self) -> int:
        return sum(each.requirement.role == "screen" for each in self.findings)


def _ranks(finding: FindingPower) -> Floats:
    """Between 0 and 1. A finding that passes with chance p does so in the replicates under p."""
    return (np.argsort(np.argsort(finding.estimate.replicates.highs)) + 0.5) / REPLICATES


def _rounded(bound: float, limit: float) -> float:
    """Upwards, to one more digit than the limit's first."""
    decimals = 1 - math.floor(math.log10(abs(limit or bound) or 1))
    return round(math.ceil(bound * 10.0**decimals - 1e-9) / 10.0**decimals, decimals)
