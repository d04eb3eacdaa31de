"""The decision's sentences, which results.json stores for scripts and reports alike."""

from fairtest.core.collate import grouped
from fairtest.core.measurement import format_limit
from fairtest.core.phrases import counted, listed
from fairtest.gate.baseline import counterpart
from fairtest.gate.coverage import Coverage
from fairtest.gate.results import (
    Baseline,
    Finding,
    Outcome,
    Problem,
    ProblemKind,
    Results,
    WaiverRecord,
)
from fairtest.report.catalogue import Catalogue
from fairtest.report.next_steps import next_step
from fairtest.report.sentences import bound_of, waiver_terms
from fairtest.report.verdicts import sentence, verdict_sentence

_OFF = 'a rule with role = "off"'
PROBLEMS: dict[ProblemKind, str] = {
    "stopped": "{detail}",
    "test": "The gate test {first} {detail}.{others}",
    "unfinished": "{tests} did not finish: {few}.",
    "narrowed": "Only some of the audit's tests were run. Run them all or, to judge these alone, "
    "add --fairtest-partial.",
    "expired waiver": "The waiver of {names} expired on {detail}. Renew it or remove it.",
    "ambiguous waiver": "The waiver of {names} matches more than one finding. Add `model`, "
    "`label`, `by`, `previous` or `test`.",
    "missing shard": "A shard is missing: no results cover {tests}. Give `fairtest report` the "
    "results.json of every shard.",
    "shards differ": "The shards were not all run on the same commit, config and tables.",
    "model changed": "The model {names} changed between the shards.",
    "several versions": "More than one version of {names} answered: {detail}. Name one version "
    "of the model, and audit again.",
    "no verdict": "No verdict was recorded, so nothing was audited.",
    "required": "The required check {names} gave no verdict.",
    "required and not applicable": "The required check {names} does not apply: {detail}.",
    "not run": "The config plans {names}, which no test judged. `fairtest init` writes any "
    f"starter file that is missing. A check of your own needs a test, or {_OFF}.",
    "laxer limit": "A test judged {names} against a laxer limit than the config's. In it, take "
    "the limit from the fixture `limits`.",
    "no limit": "{names} has no limit{for_detail}, and none can be assumed in the data's own unit. "
    f"Set one under [limits], or say why not in {_OFF}.",
    "idle limit": "The limit of {names} under [limits] judged nothing: {detail_or_kind}. "
    f"Remove it, or say why not in {_OFF}.",
    "idle swap": "The swap {names} under [swaps] judged nothing: {detail_or_kind}. "
    f"Remove it, or say why not in {_OFF}.",
    "model": "No check gave a verdict on {names}, so it was not audited.",
    "label": "{detail_or_none} on the label {names}. Give it a model's outputs, or say why not "
    f"in {_OFF}.",
    "not compared": "{names} was not compared with the previous release, {detail}. Give that "
    f"release outputs and a decline a limit, or say why not in {_OFF}.",
    "gone": "The baseline has what this audit did not measure, so these are missing: {names}. "
    f"Measure it again, or say why not in {_OFF}.",
    "other baseline": "The baseline has no finding of these models, so nothing was compared. "
    "Name the results of their last release, under the same names.",
    "partial baseline": "The baseline is of a partial run, so {names} could not be compared. Name "
    "the results of a whole audit; `fairtest report` merges shards.",
}
LEFT_OUT: dict[Outcome, str] = {
    "unfinished": "did not finish",
    "skipped": "had a skip",
    "deselected": "had been deselected",
    "other shard": "fell to other shards",
}


def explained(results: Results) -> Results:
    """Decided results, with the sentences that scripts read."""
    findings = [with_message(finding, results) for finding in results.checks]
    results = results.model_copy(update={"checks": findings})
    stops = [problem_sentence(each) for each in results.problems if each.kind == "stopped"]
    blocking = [headline(finding) for finding in findings if finding.blocks]
    reasons = [*stops, *blocking, *map(problem_sentence, results.problems)]
    return results.model_copy(
        update={
            "reasons": list(dict.fromkeys(reasons)),
            "warnings": list(dict.fromkeys([*_let_through(results), *exceptions(results)])),
            "partial": _what_did_not_run(results),
        }
    )


def problem_sentence(problem: Problem) -> str:
    names, detail = problem.names, problem.detail
    cause = detail.rstrip(".")
    return PROBLEMS[problem.kind].format(
        names=listed(names, 4),
        few=listed(names, 1),
        first="".join(names[:1]),
        others=f" The same goes for {counted(len(names) - 1, 'other')}." if names[1:] else "",
        tests=counted(len(names), "test"),
        detail=detail if problem.kind == "stopped" else cause,
        for_detail=f" for {detail}" if detail else "",
        detail_or_kind=cause or "no gated model and label is of a kind that takes it",
        detail_or_none=f"{detail} was not measured" if detail else "No model was measured",
    )


def with_message(finding: Finding, audit: Results) -> Finding:
    if finding.verdict is None or finding.limit is None:
        return finding.model_copy(update={"message": sentence(finding)})
    step = (
        next_step(finding, audit, Catalogue(audit.own_checks, [finding]))
        if finding.blocks
        else None
    )
    message = verdict_sentence(finding, finding.limit, finding.verdict)
    return finding.model_copy(update={"message": message, "advice": step and step.text})


def describe(finding: Finding) -> str:
    """The verdict's sentence, then the bound, the waiver or the role that bears on it."""
    role, bound = "", bound_of(finding, at_least="") or format_limit(finding.limit or 0)
    if finding.waiver:
        role = f"Waived until {finding.waiver.expires}: {finding.waiver.reason}"
    elif finding.state == "bounded":
        role = "No claim is made" if finding.no_claim else f"Within its bound {bound}"
    elif finding.state == "reported" and finding.verdict:
        role = "Reported, not gated"
    elif finding.state == "inconclusive" and finding.up_to not in (None, finding.limit):
        is_past = finding.is_beyond(finding.worst_case, finding.up_to or 0)
        role = f"It reaches past its bound {bound}" if is_past else ""
    why = f": {finding.why}" if role and finding.why and finding.state != "waived" else ""
    return ". ".join(filter(None, [finding.message.rstrip("."), role + why]))


def headline(finding: Finding) -> str:
    """A whole sentence that says which model and label it is about."""
    about = ", ".join(part for part in (finding.model, finding.label) if part)
    return f"{about + ': ' if about else ''}{describe(finding).rstrip('.')}."


def _let_through(results: Results) -> list[str]:
    """What did not pass and does not block, and what a rule kept from running."""
    sentences = [
        headline(finding)
        for finding in results.checks
        if not finding.blocks and finding.verdict in ("fail", "inconclusive")
    ]
    off = grouped((p for p in results.plan.findings if p.role == "off"), lambda p: p.why)
    return sentences + [
        f"Switched off by a rule: {listed([str(each.scope) for each in findings], 3)}."
        + (f" {why}" if why else "")
        for why, findings in off.items()
    ]


def exceptions(results: Results) -> list[str]:
    """The limits that rules set, and the waivers that did nothing."""
    ruled = grouped((f for f in results.checks if f.ruled_limit), lambda f: (f.limit, f.limit_why))
    return [*filter(None, map(_idle_waiver, results.waivers))] + [
        f"A rule sets the limit {format_limit(limit)} for "
        f"{listed(list(dict.fromkeys(str(finding.scope) for finding in alike)), 3)}."
        + (f" {why}" if why else "")
        for (limit, why), alike in ruled.items()
        if limit is not None
    ]


def _idle_waiver(waiver: WaiverRecord) -> str:
    if waiver.state == "unused":
        return f"The waiver of {waiver.scope} matches no finding that it could waive."
    text = f"The waiver of {waiver.scope} does not hold: it is {waiver_terms(waiver)}."
    return text if waiver.state == "exceeded" else ""


def _what_did_not_run(results: Results) -> str | None:
    parts = [
        f"{len(tests)} of {counted(len(results.tests), 'test')} {what}."
        for outcome, what in LEFT_OUT.items()
        if (tests := results.tests_with(outcome))
    ]
    if results.runs and all(run.narrowed for run in results.runs):
        parts.append("Only tests picked by file or name, or that failed last time, were run.")
    if (missing := Coverage(results).missing()) and (results.checks or not parts):
        seen = {each.check for each in results.checks}
        names = dict.fromkeys(str(p.scope) if p.check in seen else p.check for p in missing)
        parts.append(f"Not run: {listed(list(names))}.")
    return " ".join(parts) or None


def describe_baseline(findings: list[Finding], baseline: Results) -> Baseline:
    """Which run the baseline is, and how its data and settings differ."""
    gated = [now for now in findings if now.verdict and now.gates and now.form != "decline"]
    pairs = [(now, counterpart(baseline, now)) for now in gated]
    differences = [text for now, then in pairs if then for text in _differences(now, then)]
    if new := [str(now.scope) for now, then in pairs if then is None]:
        differences.append(f"New since the baseline: {listed(new, 3)}.")
    if baseline.demonstration:
        differences.append("The baseline is of a demonstration run.")
    run = baseline.runs[0] if baseline.runs else None
    is_partial = any(each.narrowed or each.problems for each in baseline.runs) or any(
        test.outcome not in ("finished", "not applicable", "off") for test in baseline.tests
    )
    return Baseline(
        started=run.started if run else None,
        commit=run.commit if run else None,
        differences=list(dict.fromkeys(differences)),
        not_compared=new if is_partial else [],
    )


def _differences(now: Finding, then: Finding) -> list[str]:
    found = []
    if now.model != then.model:
        found.append(f"{now.model} is compared with the baseline's only model, {then.model}.")
    if now.dataset != then.dataset:
        found.append("The baseline was measured on other data, so a change may be the data's.")
    if now.limit != then.limit:
        found.append(f"The limit of {now.check} was {then.limit} and is now {now.limit}.")
    for key in sorted(now.settings.keys() & then.settings.keys()):
        if now.settings[key] != then.settings[key]:
            was, value = then.settings[key], now.settings[key]
            found.append(f"The setting {key} was {was} in the baseline and is now {value}.")
    return found
