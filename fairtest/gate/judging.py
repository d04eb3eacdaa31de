"""From one verdict to a finding, and whether that finding blocks."""

from dataclasses import dataclass
from datetime import date

from fairtest.config import Config
from fairtest.gate.baseline import change_since
from fairtest.gate.results import Finding, Policy, Results, WaiverRecord


@dataclass(frozen=True)
class Rules:
    policy: Policy
    waivers: list[WaiverRecord]
    baseline: Results | None = None


def rules_of(config: Config, baseline: Results | None) -> Rules:
    policy = Policy(limits=config.limits.model_dump(), **config.gate.model_dump())
    waivers = [
        WaiverRecord(**w.model_dump(), state="expired" if w.expires < date.today() else "unused")
        for w in config.waivers
    ]
    return Rules(policy, waivers, baseline)


def judge(finding: Finding, rules: Rules) -> Finding:
    """The finding with its waiver, its change since the baseline, and whether it blocks."""
    waiver = None
    if finding.verdict in ("fail", "inconclusive") and finding.measured:
        valid = (
            w for w in rules.waivers if w.state in ("unused", "applied") and covers(w, finding)
        )
        waiver = next((w.model_copy(update={"state": "applied"}) for w in valid), None)
    change = finding.change
    if rules.baseline:
        change = change_since(rules.baseline, finding, rules.policy.regression_margin)
    regressed = change is not None and change.regression
    blocks = regressed or (waiver is None and _verdict_blocks(finding, rules.policy))
    return finding.model_copy(update={"waiver": waiver, "change": change, "blocks": blocks})


def covers(waiver: WaiverRecord, finding: Finding) -> bool:
    keys = ("check", "model", "label", "by")
    named = all(getattr(waiver, key) in (None, getattr(finding, key)) for key in keys)
    return named and (waiver.test or "") in finding.test


def _verdict_blocks(finding: Finding, policy: Policy) -> bool:
    if finding.verdict != "inconclusive":
        return finding.verdict == "fail"
    if not finding.measured or finding.limit is None or policy.inconclusive == "block":
        return True
    return policy.inconclusive == "estimate" and finding.is_beyond(finding.estimate, finding.limit)
