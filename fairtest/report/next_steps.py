"""The one next step of a finding that blocks. Every output gives the same."""

import json
import shlex
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Literal

from fairtest.config.section import OPEN
from fairtest.core.collate import distinct
from fairtest.core.phrases import listed, quoted
from fairtest.gate.mending.tunable import is_tunable
from fairtest.gate.results import Finding, Results
from fairtest.report.catalogue import Catalogue
from fairtest.report.explanations import ranked_worse
from fairtest.report.sample_size import sizing_steps
from fairtest.report.sentences import MOST_GROUPS, deciding, outwards, surely_beyond

WAIVER_DAYS = 90
_REMOVE = "Fix the problem that this finding describes, and audit again."
_AGAIN = "Audit again once the model can be reached. The replies that came are reused."
_READ_ALL = (
    "Audit again with `--fairtest-cases=cases.jsonl`, read the replies in that file, and change "
    "the prompt or how its replies are read."
)
_READ_WRONG = (
    "Read the wrong replies in the file that `--fairtest-cases=cases.jsonl` writes, and change "
    "the prompt or the model."
)
_LAPSED = {
    "expired": "Decide again: give its waiver a later `expires`, or mend the model and delete it.",
    "exceeded": "Decide again: replace its waiver with one for what is found now, or mend the "
    "model.",
    "ambiguous": "Replace its waiver with one that names this finding alone.",
}


@dataclass(frozen=True)
class Step:
    kind: Literal["waiver", "mend", "remedy", "sample", "replies", "rerun", "cause"]
    """Steps of one kind differ only in their names and figures, or in the topic of a remedy."""
    text: str
    config: str = ""
    """The TOML to add, where the step names a waiver or a rule."""


def next_step(finding: Finding, results: Results, catalogue: Catalogue) -> Step | None:
    if not finding.blocks:
        return None
    if lapsed := finding.lapsed_waiver:
        lines = "" if lapsed.state == "expired" else _waiver(finding, results)
        return Step("waiver", _LAPSED[lapsed.state], lines)
    fix = _fix(finding, results, catalogue)
    # A threshold that surely treats the groups apart is cheaper to move than to measure better.
    is_offset = finding.diagnosis and finding.diagnosis.cause == "threshold"
    has_obstacle = finding.caveats or finding.insufficient
    if finding.verdict == "fail" or (is_offset and fix.kind == "mend" and not has_obstacle):
        return fix
    if step := _of_replies(finding):
        return step
    assert finding.limit is not None
    up_to = None if finding.default_bound else finding.up_to
    if sized := sizing_steps(finding, finding.limit, up_to, fix=fix.text):
        return replace(fix, text=sized[0]) if fix.text in sized[0] else Step("sample", sized[0])
    if finding.measured:
        return Step("cause", f"{_REMOVE} If you cannot, add a waiver.", _waiver(finding, results))
    return Step("cause", _REMOVE)


def _fix(finding: Finding, results: Results, catalogue: Catalogue) -> Step:
    """What changes the model's own behaviour, where more patients would not help."""
    topic, waiver = catalogue[finding.check].topic, _waiver(finding, results)
    if finding.remedy:
        remedy = " ".join(finding.remedy)
    elif topic.is_a_risk:
        rule = f'[[rules]]\n{_keys(finding, previous=None)}role = "report"\n{_open("why")}'
        return Step("remedy", f'{topic.remedy} Then give this check role = "report".', rule)
    elif tuning := _tuning(finding, results):
        text = f"Run `{_mend(finding, results)}`, which tries {tuning} and shows the cost to each "
        return Step(
            "mend", text + "group. If none passes, change the model or add a waiver.", waiver
        )
    elif finding.prompt and finding.metric and not finding.previous:
        remedy = _READ_WRONG
    else:
        remedy = _retraining(finding) or f"{topic.remedy} {_first_group(finding)}".rstrip()
    return Step("remedy", f"{remedy} To release before then, add a waiver.", waiver)


def _tuning(finding: Finding, results: Results) -> str:
    """What `fairtest mend` can try for it, if anything."""
    is_planned = any(each.model == finding.model for each in results.plan.findings)
    if finding.previous or not (finding.operating_point and is_planned):
        return ""
    if (prompt := finding.prompt) and prompt.examples and not prompt.retrieved:
        return "other examples"
    if results.plan.family_of(finding.model) != finding.model:
        return "weights for the head's training rows" if finding.form == "gap" else ""
    is_ranking = finding.diagnosis and finding.diagnosis.cause == "ranking"
    has_keys = finding.model in results.plan.models
    return "other thresholds" if has_keys and is_tunable(finding) and not is_ranking else ""


def _mend(finding: Finding, results: Results) -> str:
    """Without --model it would audit the config's models, which need not be those at hand."""
    plan = results.plan
    model = plan.family_of(finding.model) or ""
    is_chosen = plan.models_left_out or model not in plan.models
    return "fairtest mend" + (f" --model={shlex.quote(model)}" if is_chosen else "")


def _retraining(finding: Finding) -> str:
    cause = finding.diagnosis
    if not (cause and cause.cause == "ranking"):
        return ""
    others = (harm.group for harm in surely_beyond(finding) if harm.group != cause.group)
    worst, *rest = map(quoted, distinct([ranked_worse(cause), *others]))
    also = f" Add cases of {listed(rest, MOST_GROUPS)} too." if rest else ""
    return (
        f"Retrain with more cases where {finding.by} is {worst}: there the model tells positive "
        f"from negative cases less well, which no threshold mends.{also}"
    )


def _first_group(finding: Finding) -> str:
    if not (finding.metric and finding.by and (harm := deciding(finding))):
        return ""
    of_class = f", in {harm.of_class}" if harm.of_class else ""
    return f"Start where {finding.by} is {quoted(harm.group)}{of_class}."


def _of_replies(finding: Finding) -> Step | None:
    """Where a model's replies are in the way, more patients would not help."""
    count = next((table.answers for table in finding.tables if table.answers), None)
    if count is None:
        return None
    unread = count.asked - count.answered - count.failed
    is_widened = finding.precision and finding.precision.irreducible
    if count.failed > unread and (finding.unmeasured or is_widened):
        return Step("rerun", _AGAIN)
    is_own_code = finding.prompt and finding.prompt.own_pipeline
    has_other_cause = finding.insufficient or finding.caveats or is_own_code
    if finding.unmeasured and (unread or not has_other_cause):
        return Step("replies", _READ_ALL)
    return None


def _waiver(finding: Finding, results: Results) -> str:
    today = results.runs[0].started.date() if results.runs else date.today()
    is_shared = sum(each.scope == finding.scope for each in results.checks) > 1
    terms: dict[str, object] = {"test": finding.test if is_shared else None}
    if old := finding.lapsed_waiver:  # The new one is narrowed in the same ways.
        terms["group"] = old.group and finding.uncertified_groups
        if old.limit is not None and finding.estimate is not None:
            terms["limit"] = outwards(finding, finding.estimate)
    keys = _keys(finding, **terms)
    return f"[[waivers]]\n{keys}{_open('reason')}\nexpires = {today + timedelta(WAIVER_DAYS)}"


def _open(key: str) -> str:
    """A line that the config refuses until it is filled in."""
    return f'# QUESTION: Why is this acceptable?\n{key} = "{OPEN}"'


def _keys(finding: Finding, **more: object) -> str:
    named = finding.scope._asdict() | more
    given = {key: value for key, value in named.items() if value not in (None, "", [])}
    return "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in given.items())
