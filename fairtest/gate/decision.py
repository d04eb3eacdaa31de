"""The gate's decision, from results alone: the same for one run and for merged runs."""

from fairtest.catalogue import CHECKS
from fairtest.collate import distinct, grouped
from fairtest.gate.judging import covers
from fairtest.gate.results import Finding, Results, WaiverRecord
from fairtest.gate.wording import headline, subject_of
from fairtest.phrases import counted, listed

# The one check with a default limit that runs only if the config gives it input.
NEEDS_EXAMPLES = "example_base_rates"


def decide(results: Results, *, is_shard: bool = False) -> Results:
    """`results` with the gate, its reasons and its warnings filled in.

    A shard answers for its own tests. What only the whole audit can show waits for the merge.
    """
    waivers = [_settled(waiver, results.checks) for waiver in results.waivers]
    findings = sorted((_without_void_waiver(f, waivers) for f in results.checks), key=_severity)
    results = results.model_copy(update={"checks": findings, "waivers": waivers})
    partial = _what_did_not_run(results)

    reasons = [problem for run in results.runs for problem in run.problems]
    has_stopped = bool(reasons)
    reasons += [headline(finding) for finding in findings if finding.blocks]
    reasons += _troubled_tests(results) + _void_waivers(waivers)
    warnings = _warnings(results)
    if not is_shard and not has_stopped:
        reasons += _missing_shards(results) + _missing_verdicts(results)
        # A run narrowed to a few checks may well have none for some model.
        (warnings if partial else reasons).extend(_unaudited_models(results))
    return results.model_copy(
        update={
            "gate": "blocked" if reasons else "passed",
            "reasons": list(dict.fromkeys(reasons)),
            "warnings": list(dict.fromkeys(warnings)),
            "partial": partial,
            "demonstration": any(i.synthetic for i in results.datasets)
            or any(i.synthetic for i in results.models),
        }
    )


def _severity(finding: Finding) -> tuple[object, ...]:
    """Worst first; the names break ties, so that the order of workers does not show."""
    excess = 0.0
    if finding.estimate is not None and finding.limit is not None:
        excess = (finding.estimate - finding.limit) * (-1 if finding.higher_is_better else 1)
    rank = ["fail", "inconclusive", "pass", None].index(finding.verdict)
    return not finding.blocks, rank, finding.measured, -excess, subject_of(finding), finding.test


def _settled(waiver: WaiverRecord, findings: list[Finding]) -> WaiverRecord:
    if waiver.state == "expired":
        return waiver
    covered = [finding for finding in findings if covers(waiver, finding)]
    state = "applied" if any(finding.waiver for finding in covered) else "unused"
    if len(distinct((subject_of(f), f.dataset, f.settings, f.estimate) for f in covered)) > 1:
        state = "ambiguous"
    return waiver.model_copy(update={"state": state})


def _without_void_waiver(finding: Finding, waivers: list[WaiverRecord]) -> Finding:
    if finding.waiver and finding.waiver not in waivers:
        return finding.model_copy(update={"waiver": None, "blocks": True})
    return finding


def _void_waivers(waivers: list[WaiverRecord]) -> list[str]:
    faults = {
        "expired": "expired on {}. Renew it or remove it.",
        "ambiguous": "matches more than one finding. Add `model`, `label`, `by` or `test`.",
    }
    return [
        f"The waiver of {subject_of(w)} {faults[w.state].format(w.expires)}"
        for w in waivers
        if w.state in faults
    ]


def _tests_with(results: Results, outcome: str) -> list[str]:
    return [test.id for test in results.tests if test.outcome == outcome]


def _troubled_tests(results: Results) -> list[str]:
    troubled = [test for test in results.tests if test.outcome in ("error", "skipped")]
    reasons = [
        f"The gate test {first.id} {detail}."
        + (f" The same goes for {counted(len(others), 'other')}." if others else "")
        for detail, (first, *others) in grouped(troubled, lambda t: t.detail or t.outcome).items()
    ]
    if unfinished := _tests_with(results, "unfinished"):
        reasons.append(
            f"{counted(len(unfinished), 'test')} did not finish: {listed(unfinished, 1)}."
        )
    return reasons


def _missing_shards(results: Results) -> list[str]:
    reasons = []
    if missing := _tests_with(results, "other shard"):
        reasons.append(
            f"A shard is missing: no results cover {counted(len(missing), 'test')}. "
            "Give `fairtest report` the results.json of every shard."
        )
    if len({(run.commit, run.inputs) for run in results.runs if run.shard}) > 1:
        reasons.append("The shards were not all run on the same commit, config and table.")
    return reasons


def _missing_verdicts(results: Results) -> list[str]:
    judged = [finding for finding in results.checks if finding.verdict]
    reasons = [] if judged else ["No verdict was recorded, so nothing was audited."]
    for check in results.policy.require:
        # An encoder and its heads share the checks between them.
        able = {_family(f.model) for f in judged if f.check == check}
        able_for = {(_family(f.model), f.label, f.by) for f in judged if f.check == check}
        refusals = [
            f"The required check {subject_of(entry)} does not apply: {entry.reason.rstrip('.')}."
            for entry in results.not_applicable
            if entry.check == check
            and entry.model not in _references(results)
            and (_family(entry.model), entry.label, entry.by) not in able_for
        ]
        if not able and not refusals:
            refusals = [f"The required check {check} gave no verdict."]
        elif left_out := [id_ for id_ in _tests_with(results, "deselected") if check in id_]:
            refusals.append(f"Tests of the required check were deselected: {listed(left_out, 1)}.")
        reasons += refusals
    return reasons


def _references(results: Results) -> set[str]:
    return {model.name for model in results.models if model.reference}


def _family(model: str | None) -> str | None:
    return model and model.partition("+")[0]


def _unaudited_models(results: Results) -> list[str]:
    judged = {finding.model for finding in results.checks if finding.verdict}
    named = {f.model for f in results.checks} | {e.model for e in results.not_applicable}
    named -= _references(results)
    unaudited = sorted(model for model in named - judged if model) if judged else []
    return [f"No check gave a verdict on {model}, so it was not audited." for model in unaudited]


def _what_did_not_run(results: Results) -> str | None:
    total = len(results.tests)
    parts = [
        f"{len(tests)} of {counted(total, 'test')} {what}."
        for outcome, what in (
            ("unfinished", "did not finish"),
            ("skipped", "had a skip"),
            ("deselected", "had been deselected"),
            ("other shard", "fell to other shards"),
        )
        if (tests := _tests_with(results, outcome))
    ]
    if all(run.narrowed for run in results.runs) and results.runs:
        parts.append("Only tests picked by name, or that failed last time, were run.")
    seen = {f.check for f in results.checks} | {e.check for e in results.not_applicable}
    absent = [
        check
        for check, limit in (
            results.policy.limits or {n: c.limit for n, c in CHECKS.items()}
        ).items()
        if limit is not None and check not in (*seen, NEEDS_EXAMPLES)
    ]
    if absent and (not parts or seen):
        parts.append(f"Not run: {', '.join(absent)}.")
    return " ".join(parts) or None


def _warnings(results: Results) -> list[str]:
    warnings = [
        headline(finding)
        for finding in results.checks
        if not finding.blocks and finding.verdict in ("fail", "inconclusive")
    ]
    warnings += [
        f"The waiver of {subject_of(waiver)} matches no finding that it could waive."
        for waiver in results.waivers
        if waiver.state == "unused"
    ]
    judged = {finding.label for finding in results.checks if finding.verdict}
    unjudged = {entry.label for entry in results.not_applicable} - judged if judged else set()
    warnings += [
        f"No check gave a verdict on the label {x}." for x in sorted(filter(None, unjudged))
    ]
    hosted = {usage.model for usage in results.usage}
    warnings += [
        f"More than one version of {model.name} answered: {', '.join(model.versions)}."
        for model in results.models
        if model.name in hosted and len(model.versions) > 1
    ]
    warnings += [
        f"Every reply of {usage.model} came from the cache. If another model now has that name, "
        "this audit did not see it."
        for usage in results.usage
        if usage.cached_requests and not usage.requests
    ]
    if results.baseline:
        warnings += results.baseline.mismatches
        if dropped := results.baseline.dropped:
            warnings.append(f"Findings of the baseline that this run lacks: {listed(dropped, 3)}.")
    return warnings
