"""Holm's correction, so that among many findings chance alone does not block a release.

It covers what would otherwise be let through: screened findings, and changes since a baseline.
A test knows only how many findings are planned, so it holds its own to the strictest step. The
decision, which sees them all, then confirms the rest.
"""

from collections.abc import Iterable
from statistics import NormalDist

from fairtest.core.collate import grouped
from fairtest.gate.results import Change, Finding

ALPHA = 0.05
"""One-sided, for each family."""
TAIL = 0.025
"""Of a 95% interval. No correction is laxer than that."""


def p_value(excess: float, reach: float) -> float:
    """One-sided, of an estimate `excess` past a bound, whose interval has `reach` on that side."""
    normal = NormalDist()
    return normal.cdf(normal.inv_cdf(TAIL) * excess / reach) if reach > 0 else 0.0


def strictest_step(family_size: int) -> float:
    return min(ALPHA / max(family_size, 1), TAIL)


def last_step(p_values: Iterable[float | None]) -> float:
    """The level up to which a family's p-values are significant. None is far from it."""
    family = sorted(1.0 if p is None else p for p in p_values)
    steps = ((p, strictest_step(len(family) - rank)) for rank, p in enumerate(family))
    return next((level for p, level in steps if p > level), TAIL)


def confirmed(findings: list[Finding]) -> list[Finding]:
    """With the fails and regressions that hold once all findings are known."""
    screened = [f for f in findings if f.role == "screen" and f.verdict and f.measured]
    levels = {
        are_declines: last_step(finding.p for finding in family)
        for are_declines, family in grouped(screened, lambda f: f.form == "decline").items()
    }
    changes = [finding.change for finding in findings if finding.change and is_gated(finding)]
    change_level = last_step(p for each in changes for p in (each.p, *(g.p for g in each.groups)))
    return [
        _regressed(_failed(finding, levels.get(finding.form == "decline", 0)), change_level)
        for finding in findings
    ]


def is_gated(finding: Finding) -> bool:
    return finding.verdict is not None and finding.role in ("certify", "screen")


def held_to(change: Change, level: float) -> Change:
    """With each worsening marked that is significant at `level`. A mark is never taken back."""
    groups = [
        each.model_copy(update={"regression": each.regression or _is_under(each.p, level)})
        for each in change.groups
    ]
    whole = change.estimate_regressed or _is_under(change.p, level)
    regression = change.regression or whole or any(each.regression for each in groups)
    return change.model_copy(
        update={"groups": groups, "estimate_regressed": whole, "regression": regression}
    )


def _failed(finding: Finding, level: float) -> Finding:
    if finding.role != "screen" or finding.limit is None or not _is_under(finding.p, level):
        return finding
    message = finding.verdict_sentence(finding.limit, "fail")
    blocks = finding.blocks or finding.waiver is None
    return finding.model_copy(update={"verdict": "fail", "message": message, "blocks": blocks})


def _regressed(finding: Finding, level: float) -> Finding:
    if not finding.change or not is_gated(finding):
        return finding
    change = held_to(finding.change, level)
    blocks = finding.blocks or change.regression
    return finding.model_copy(update={"change": change, "blocks": blocks})


def _is_under(p: float | None, level: float) -> bool:
    return p is not None and p <= level
