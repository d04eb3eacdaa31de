"""One finding: its bound, its waiver and its state."""

import re
from collections.abc import Sequence

from fairtest.config.requirement import Requirement
from fairtest.core.check import CHECKS
from fairtest.core.measurement import Measurement
from fairtest.core.result import Result, status_of
from fairtest.gate.bounds import default_bound, widened
from fairtest.gate.results import BLOCKING, Finding, Plan, Results, State, WaiverRecord


def finding_of(
    found: Measurement,
    limit: float | None,
    requirement: Requirement,
    audit: Results,
    test: str = "",
) -> Finding:
    """`found`, judged against `limit` under an audit's plan and waivers."""
    check = CHECKS.get(found.check)
    finding = Finding(
        **{name: getattr(found, name) for name in Measurement.model_fields},
        **dict(requirement) | {"limit": limit},
        test=test,
        remedy=found.remedy if isinstance(found, Result) else [],
        form="decline" if found.previous else check.form if check else None,
    )
    return judge(with_bound(finding, audit.plan), audit.waivers)


def with_bound(finding: Finding, plan: Plan) -> Finding:
    """Every screened finding has a bound, and it is never stricter than the limit."""
    limit, up_to = finding.limit, finding.up_to
    if finding.role != "screen" or limit is None:
        return finding.model_copy(update={"up_to": None, "no_claim": False})
    if finding.form == "decline":
        finding = widened(finding, plan.declines)
    if up_to is None and finding.no_claim:
        return finding
    if up_to is None:
        up_to = default_bound(finding, limit, finding.form, plan.screened)
        return finding.model_copy(update={"up_to": up_to, "default_bound": True})
    return (
        finding
        if finding.is_beyond(up_to, limit)
        else finding.model_copy(update={"up_to": limit, "no_claim": False})
    )


def judge(finding: Finding, waivers: Sequence[WaiverRecord]) -> Finding:
    """The only place where a finding's outcome is settled. It reads nothing but its arguments."""
    verdict = None if finding.limit is None else status_of(finding, finding.limit)
    state = _state(finding.model_copy(update={"verdict": verdict}))
    waiver = lapsed = None
    if state in ("fail", "inconclusive"):
        named = [each for each in waivers if names(each, finding)]
        valid = [each for each in named if each.state not in ("expired", "ambiguous")]
        if held := [each for each in valid if _holds(each, finding)]:
            state, waiver = "waived", held[0].model_copy(update={"state": "applied"})
        elif named:
            lapsed = valid[0].model_copy(update={"state": "exceeded"}) if valid else named[0]
    outcome = {"verdict": verdict, "state": state, "blocks": state in BLOCKING}
    return finding.model_copy(update=outcome | {"waiver": waiver, "lapsed_waiver": lapsed})


def _state(finding: Finding) -> State:
    if finding.verdict is None or finding.limit is None or not finding.gates:
        return "reported"
    if finding.verdict != "inconclusive":
        return finding.verdict
    if finding.no_claim and not finding.unmeasured and (finding.measured or finding.insufficient):
        return "bounded"
    if not finding.measured:
        return "unmeasured"
    is_bounded = (
        finding.up_to is not None
        and not finding.caveats
        and not finding.is_beyond(finding.worst_case, finding.up_to)
        and not (finding.estimate_must_pass and finding.is_beyond(finding.estimate, finding.limit))
    )
    return "bounded" if is_bounded else "inconclusive"


def names(waiver: WaiverRecord, finding: Finding) -> bool:
    if finding.is_previous and not waiver.model:
        return False  # It is not gated, so the waiver is for another model's finding.
    pairs = zip(waiver.scope, finding.scope, strict=True)
    return all(ours in (None, theirs) for ours, theirs in pairs) and (
        (waiver.test or "") in finding.test
    )


def _holds(waiver: WaiverRecord, finding: Finding) -> bool:
    """Whether the finding is no worse, and harms no others, than the waiver accepts."""
    if waiver.limit is not None and finding.is_beyond(finding.estimate, waiver.limit):
        return False
    classes = [harm.of_class or "" for harm in finding.open_harms]
    classes += [each.kind for each in finding.insufficient if not finding.no_claim]
    classes = [re.sub("^(class|grade) ", "", name) for name in classes]
    return _covers(waiver.group, finding.uncertified_groups) and _covers(waiver.of_class, classes)


def _covers(accepted: list[str] | None, harmed: list[str]) -> bool:
    if accepted is None:
        return True
    return bool(harmed) and {*map(str.casefold, harmed)} <= {*map(str.casefold, accepted)}
