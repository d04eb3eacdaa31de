"""The gate's decision, from results alone: the same for one run and for merged runs."""

from fairtest.core.collate import distinct, grouped
from fairtest.core.phrases import counted, listed
from fairtest.gate import wording
from fairtest.gate.coverage import Coverage
from fairtest.gate.judging import judge, names
from fairtest.gate.multiplicity import confirmed
from fairtest.gate.results import Finding, Policy, Results, WaiverRecord


def decide(results: Results, *, is_shard: bool = False) -> Results:
    """`results` with the gate, its reasons and its warnings filled in.

    A shard answers for its own tests. What only the whole audit can show waits for the merge.
    """
    findings = results.checks if is_shard else confirmed(results.checks)
    waivers = [_settled(waiver, findings, results.policy) for waiver in results.waivers]
    findings = sorted((_without_void_waiver(f, waivers, results) for f in findings), key=_severity)
    results = results.model_copy(update={"checks": findings, "waivers": waivers})
    coverage = Coverage(results)

    stops = [problem for run in results.runs for problem in run.problems]
    problems = _troubled_tests(results, coverage) + wording.void_waivers(waivers)
    cautions = wording.cautions(results)
    if not is_shard and not stops:
        problems += _mismatched_shards(results, coverage)
        problems += coverage.no_verdict() + coverage.unmet_requirements()
        # What a run leaves out on purpose may be what would have covered a model or a label.
        unaudited, unmeasured = coverage.unaudited_models(), coverage.unmeasured_labels()
        if coverage.is_narrowed or coverage.tests_with("other shard"):
            cautions += unaudited + unmeasured
        else:
            problems += coverage.unapplied_demands() + unaudited
            (cautions if results.plan.models_left_out else problems).extend(unmeasured)
        cautions += coverage.holes()
    blocking = [wording.headline(finding) for finding in findings if finding.blocks]
    return results.model_copy(
        update={
            "gate": "blocked" if stops or blocking or problems else "passed",
            "reasons": distinct(stops + blocking + problems),
            "problems": distinct(stops + problems),
            "warnings": distinct(wording.let_through(results) + cautions),
            "cautions": distinct(cautions),
            "basis": wording.basis(results),
            "partial": coverage.what_did_not_run(),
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
    return not finding.blocks, rank, finding.measured, -excess, str(finding.scope), finding.test


def _settled(waiver: WaiverRecord, findings: list[Finding], policy: Policy) -> WaiverRecord:
    if waiver.state == "expired":
        return waiver
    named = [finding for finding in findings if names(waiver, finding, policy)]
    state = "unused"
    if len(distinct((f.scope, f.dataset, f.settings, f.estimate) for f in named)) > 1:
        state = "ambiguous"
    elif any(finding.waiver == waiver.model_copy(update={"state": "applied"}) for finding in named):
        state = "applied"
    elif any(finding.lapsed_waiver for finding in named):
        state = "exceeded"
    return waiver.model_copy(update={"state": state})


def _without_void_waiver(finding: Finding, waivers: list[WaiverRecord], audit: Results) -> Finding:
    if not finding.waiver or finding.waiver in waivers:
        return finding
    lapsed = finding.waiver.model_copy(update={"state": "ambiguous"})
    unwaived = judge(finding, audit.model_copy(update={"waivers": []}))
    return unwaived.model_copy(update={"lapsed_waiver": lapsed})


def _troubled_tests(results: Results, coverage: Coverage) -> list[str]:
    troubled = [test for test in results.tests if test.outcome in ("error", "skipped")]
    reasons = [
        f"The gate test {first.id} {detail}."
        + (f" The same goes for {counted(len(others), 'other')}." if others else "")
        for detail, (first, *others) in grouped(troubled, lambda t: t.detail or t.outcome).items()
    ]
    if unfinished := coverage.tests_with("unfinished"):
        reasons.append(
            f"{counted(len(unfinished), 'test')} did not finish: {listed(unfinished, 1)}."
        )
    return reasons


def _mismatched_shards(results: Results, coverage: Coverage) -> list[str]:
    reasons = []
    if missing := coverage.tests_with("other shard"):
        reasons.append(
            f"A shard is missing: no results cover {counted(len(missing), 'test')}. "
            "Give `fairtest report` the results.json of every shard."
        )
    shards = [run for run in results.runs if run.shard]
    if len({(run.commit, run.inputs) for run in shards}) > 1:
        reasons.append("The shards were not all run on the same commit, config and tables.")
    # A provider may answer one run with several versions, which is a warning of its own.
    local = {model.name for model in results.models} - {usage.model for usage in results.usage}
    return reasons + [
        f"The model {name} changed between the shards."
        for name in sorted(local)
        if len(distinct(run.versions[name] for run in shards if run.versions.get(name))) > 1
    ]
