"""Whether one finding blocks: its role, its waiver, and its change since the baseline."""

from datetime import date

from fairtest.config import Config
from fairtest.config.requirement import family_of
from fairtest.core.check import CHECKS
from fairtest.gate.baseline import change_since, comparisons_in
from fairtest.gate.multiplicity import held_to, is_gated, strictest_step
from fairtest.gate.results import (
    Finding,
    OwnCheck,
    Plan,
    Policy,
    Product,
    Results,
    WaiverRecord,
)


def blank_results(config: Config, plan: Plan) -> Results:
    """All that the config decides, before any finding."""
    limits = config.limits.model_dump()
    return Results(
        plan=plan,
        policy=Policy(
            limits={check: limit for check, limit in limits.items() if limit is not None},
            given_limits=list(config.given_limits),
            **config.gate.model_dump(),
        ),
        waivers=[
            WaiverRecord(
                **waiver.model_dump(exclude={"group"}),
                group=[str(name) for name in waiver.group] if waiver.group else None,
                state="expired" if waiver.expires < date.today() else "unused",
            )
            for waiver in config.waivers
        ],
        own_checks=[
            OwnCheck(**{field: getattr(check, field) for field in OwnCheck.model_fields})
            for check in CHECKS.values()
            if not check.builtin
        ],
        product=Product(**config.product.model_dump()),
    )


def judge_alone(finding: Finding, audit: Results, baseline: Results | None) -> Finding:
    """As far as one test can tell, without the audit's other findings."""
    if finding.role == "screen" and finding.p is not None and finding.limit is not None:
        is_decline = finding.form == "decline"
        family = sum(
            each.role == "screen" and (CHECKS[each.check].form == "decline") == is_decline
            for each in audit.plan.findings
        )
        if family > 1 and finding.p > strictest_step(family):
            message = finding.verdict_sentence(finding.limit, "inconclusive")
            finding = finding.model_copy(update={"verdict": "inconclusive", "message": message})
    if baseline and (change := change_since(baseline, finding, audit.policy.regression_margin)):
        level = strictest_step(comparisons_in(baseline))
        change = held_to(change, level) if is_gated(finding) else change
        finding = finding.model_copy(update={"change": change})
    return judge(finding, audit)


def judge(finding: Finding, audit: Results) -> Finding:
    """The finding with its waiver, and whether it blocks."""
    waiver = lapsed = None
    if finding.verdict in ("fail", "inconclusive") and finding.measured:
        named = [each for each in audit.waivers if names(each, finding, audit.policy)]
        valid = [each for each in named if each.state != "expired"]
        if held := [each for each in valid if _holds(each, finding, audit.policy)]:
            waiver = held[0].model_copy(update={"state": "applied"})
        elif named:
            lapsed = valid[0].model_copy(update={"state": "exceeded"}) if valid else named[0]
    regressed = finding.change is not None and finding.change.regression
    blocks = regressed or (waiver is None and _verdict_blocks(finding, audit.policy))
    return finding.model_copy(update={"waiver": waiver, "lapsed_waiver": lapsed, "blocks": blocks})


def names(waiver: WaiverRecord, finding: Finding, policy: Policy) -> bool:
    if not waiver.model and policy.previous and family_of(finding.model) == policy.previous:
        return False  # it is not gated, so the waiver is for another model's finding
    keys = ("check", "model", "label", "by")
    named = all(getattr(waiver, key) in (None, getattr(finding, key)) for key in keys)
    return named and (waiver.test or "") in finding.test


def _holds(waiver: WaiverRecord, finding: Finding, policy: Policy) -> bool:
    """Whether the finding is no worse, and harms no others, than the waiver accepts."""
    if waiver.limit is not None and finding.is_beyond(finding.estimate, waiver.limit):
        return False
    if waiver.group is None or finding.limit is None:
        return True
    accepted = {name.casefold() for name in waiver.group}
    harmed = [
        harm.group
        for harm in finding.harms
        if finding.is_beyond(harm.high if finding.higher_is_better else harm.low, finding.limit)
        or (policy.inconclusive == "estimate" and finding.is_beyond(harm.estimate, finding.limit))
    ]
    if not harmed or (finding.role == "certify" and policy.inconclusive == "block"):
        harmed = finding.uncertified_groups
    return bool(harmed) and {name.casefold() for name in harmed} <= accepted


def _verdict_blocks(finding: Finding, policy: Policy) -> bool:
    if not is_gated(finding) or finding.verdict == "pass":
        return False
    if finding.verdict == "fail" or not finding.measured or finding.limit is None:
        return True
    if finding.role == "screen" or policy.inconclusive == "warn":
        return False
    return policy.inconclusive == "block" or finding.is_beyond(finding.estimate, finding.limit)
