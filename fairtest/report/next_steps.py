"""The one next step of a finding that blocks. Every output gives the same."""

import json
from dataclasses import dataclass
from datetime import date, timedelta

from fairtest.gate.results import Finding, Results
from fairtest.report.advice import next_steps
from fairtest.report.catalogue import Catalogue

WAIVER_DAYS = 90
_UNTIL_THEN = "To release before then, add a waiver."
_REMOVE = "Remove the cause that it names, and audit again."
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
    if finding.verdict == "fail":
        return fix
    assert finding.limit is not None
    up_to = None if finding.default_bound else finding.up_to
    sized = next_steps(finding, finding.limit, up_to, fix=fix.text)
    if sized and finding.advice and not finding.precision:
        return Step(finding.advice)  # An earlier format kept it, and not what it came from.
    if sized and (finding.measured or finding.insufficient):
        return Step(sized[0], fix.config if fix.text in sized[0] else "")
    if finding.measured:
        return Step(f"{_REMOVE} If you cannot, add a waiver.", _waiver(finding, results))
    return Step(f"{_REMOVE} If you cannot, switch it off by a rule.", _rule(finding, "off"))


def _fix(finding: Finding, results: Results, catalogue: Catalogue) -> Step:
    """What changes the model's own behaviour, where more patients would not help."""
    remedy = " ".join(finding.remedy) or catalogue[finding.check].topic.remedy
    return Step(f"{remedy} {_UNTIL_THEN}", _waiver(finding, results))


def _waiver(finding: Finding, results: Results) -> str:
    today = results.runs[0].started.date() if results.runs else date.today()
    expires = today + timedelta(WAIVER_DAYS)
    scope = _scope(finding, previous=finding.previous)
    return f'[[waivers]]\n{scope}reason = "…"\nexpires = {expires}'


def _rule(finding: Finding, role: str) -> str:
    return f'[[rules]]\n{_scope(finding)}role = "{role}"\nwhy = "…"'


def _scope(finding: Finding, **more: str | None) -> str:
    named = {key: getattr(finding, key) for key in ("check", "model", "label", "by")} | more
    return "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in named.items() if v)
