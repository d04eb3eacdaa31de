"""The one next step of a finding that blocks. Every output gives the same."""

import json
from dataclasses import dataclass
from datetime import date, timedelta

from fairtest.core.phrases import quoted
from fairtest.gate.mending.tunable import is_tunable
from fairtest.gate.results import Finding, Results
from fairtest.report.advice import next_steps
from fairtest.report.catalogue import Catalogue
from fairtest.report.explanations import ranked_worse

WAIVER_DAYS = 90
_UNTIL_THEN = "To release before then, add a waiver."
_REMOVE = "Remove the cause that it names, and audit again."
_ONLY_REPORT = (
    "Get each classifier that uses these features through the gap checks. Then add a rule by "
    "which this shift is only reported."
)
_LAPSED = {
    "expired": "Decide again: give its waiver a later `expires`, or mend the model.",
    "exceeded": "Decide again: widen its waiver to what is found now, or mend the model.",
    "ambiguous": "Make its waiver name this finding alone, by `model`, `label`, `by` or `test`.",
}


@dataclass(frozen=True)
class Step:
    text: str
    config: str = ""
    """The TOML to add, where the step names a waiver or a rule."""


def next_step(finding: Finding, results: Results, catalogue: Catalogue) -> Step | None:
    if not finding.blocks:
        return None
    if finding.lapsed_waiver:
        return Step(_LAPSED[finding.lapsed_waiver.state])
    fix = _fix(finding, results, catalogue)
    # A threshold that surely treats the groups apart is cheaper to move than to measure better.
    is_offset = finding.diagnosis and finding.diagnosis.cause == "threshold"
    has_obstacle = finding.caveats or finding.insufficient
    if finding.verdict == "fail" or (is_offset and is_tunable(finding) and not has_obstacle):
        return fix
    if step := _of_replies(finding):
        return step
    assert finding.limit is not None
    up_to = None if finding.default_bound else finding.up_to
    sized = next_steps(finding, finding.limit, up_to, fix=fix.text)
    if sized and (finding.measured or finding.insufficient):
        return Step(sized[0], fix.config if fix.text in sized[0] else "")
    if finding.measured:
        return Step(f"{_REMOVE} If you cannot, add a waiver.", _waiver(finding, results))
    return Step(_REMOVE)


def _fix(finding: Finding, results: Results, catalogue: Catalogue) -> Step:
    """What changes the model's own behaviour, where more patients would not help."""
    remedy = " ".join(finding.remedy) or catalogue[finding.check].topic.remedy
    if finding.shift_diagnosis:
        rule = f'[[rules]]\n{_scope(finding)}role = "report"\nwhy = "…"'
        return Step(_ONLY_REPORT, rule)
    if tuning := _tuning(finding, results):
        return Step(f"Run `fairtest mend`, which tries {tuning} and shows the cost to each group.")
    if finding.prompt and finding.metric and not (finding.remedy or finding.previous):
        remedy = (
            "Read the replies for that group in the file that `--fairtest-cases=cases.jsonl` "
            "writes, and change the prompt or the model."
        )
    elif (cause := finding.diagnosis) and cause.cause == "ranking":
        remedy = (
            f"Retrain with more cases where {finding.by} is {quoted(ranked_worse(cause))}: the "
            "model tells them apart less well, which no threshold mends."
        )
    return Step(f"{remedy} {_UNTIL_THEN}", _waiver(finding, results))


def _tuning(finding: Finding, results: Results) -> str:
    """What `fairtest mend` can try for it, if anything."""
    if finding.remedy or finding.previous or not finding.operating_point:
        return ""
    if finding.prompt and finding.prompt.examples:
        return "other examples"
    if results.plan.family_of(finding.model) != finding.model and finding.form == "gap":
        return "weighting the rows that the head is trained on"
    is_ranking = finding.diagnosis and finding.diagnosis.cause == "ranking"
    return "other thresholds" if is_tunable(finding) and not is_ranking else ""


def _of_replies(finding: Finding) -> Step | None:
    """Where a model's replies are why nothing was measured, more patients would not help."""
    count = next((table.answers for table in finding.tables if table.answers), None)
    if count is None or finding.measured or not finding.unmeasured:
        return None
    unread = count.asked - count.answered - count.failed
    if count.failed > unread:
        return Step("Audit again once the model can be reached. Only what failed is sent again.")
    if finding.insufficient and not unread:
        return None
    return Step(
        "Audit again with `--fairtest-cases=cases.jsonl`, read the replies in that file, and "
        "change the prompt or how its replies are read."
    )


def _waiver(finding: Finding, results: Results) -> str:
    today = results.runs[0].started.date() if results.runs else date.today()
    expires = today + timedelta(WAIVER_DAYS)
    scope = _scope(finding, previous=finding.previous)
    return f'[[waivers]]\n{scope}reason = "…"\nexpires = {expires}'


def _scope(finding: Finding, **more: str | None) -> str:
    named = {key: getattr(finding, key) for key in ("check", "model", "label", "by")} | more
    return "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in named.items() if v)
