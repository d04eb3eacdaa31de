"""The gate's decision, from results alone: the same for one run, a shard and merged runs."""

from collections.abc import Iterable, Iterator
from typing import get_args

from fairtest.core.collate import distinct, grouped
from fairtest.gate.coverage import Coverage
from fairtest.gate.judging import judge, names
from fairtest.gate.results import Finding, Problem, Results, State, WaiverRecord

_WORST_FIRST = get_args(State)


def decide(results: Results, *, is_shard: bool = False) -> Results:
    """`results` with each finding's outcome, the problems and the gate filled in.

    A shard answers for its own tests. What only the whole audit can show waits for the merge.
    """
    findings = _each_once(results.checks)
    void = [each for each in results.waivers if _is_ambiguous(each, findings)]
    findings = sorted((judge(f, _own_waivers(f, void)) for f in findings), key=_severity)
    waivers = [_settled(waiver, findings, void) for waiver in results.waivers]
    results = results.model_copy(update={"checks": findings, "waivers": waivers})

    stops = [Problem(kind="stopped", detail=text) for run in results.runs for text in run.problems]
    problems = [*stops, *_test_problems(results), *_void_waivers(waivers), *_versions(results)]
    if not is_shard and not stops:
        problems += [*_shard_problems(results), *Coverage(results).problems()]
    is_blocked = problems or any(finding.blocks for finding in findings)
    return results.model_copy(
        update={
            "gate": "blocked" if is_blocked else "passed",
            "problems": distinct(problems),
            "demonstration": any(info.synthetic for info in results.datasets)
            or any(info.synthetic for info in results.models),
        }
    )


def _each_once(findings: Iterable[Finding]) -> list[Finding]:
    """Two tests, or two runs, may record one finding."""
    kept: dict[object, Finding] = {}
    for finding in sorted(findings, key=lambda each: each.test):
        kept.setdefault((*_identity(finding), finding.limit, finding.up_to, finding.state), finding)
    return list(kept.values())


def _identity(finding: Finding) -> tuple[object, ...]:
    interval = finding.estimate, finding.low, finding.high
    return finding.scope, finding.dataset, str(finding.settings), *interval


def _severity(finding: Finding) -> tuple[object, ...]:
    """Worst first; the names break ties, so that the order of workers does not show."""
    excess = 0.0
    if finding.estimate is not None and finding.limit is not None:
        # As a share of the limit, since findings differ in their units.
        excess = (finding.estimate - finding.limit) / (abs(finding.limit) or 1)
        excess *= -1 if finding.higher_is_better else 1
    verdict = ["fail", "inconclusive", "pass", None].index(finding.verdict)
    rank = _WORST_FIRST.index(finding.state) if finding.gates and finding.verdict else 9
    return rank, verdict, -excess, str(finding.scope), finding.test


def _in_state(waiver: WaiverRecord, state: str) -> WaiverRecord:
    return waiver if waiver.state == "expired" else waiver.model_copy(update={"state": state})


def _is_ambiguous(waiver: WaiverRecord, findings: list[Finding]) -> bool:
    return len({_identity(finding) for finding in findings if names(waiver, finding)}) > 1


def _own_waivers(finding: Finding, void: list[WaiverRecord]) -> list[WaiverRecord]:
    """A finding keeps the waiver of its own run, so that no other run's can cover it."""
    own = [_in_state(each, "unused") for each in (finding.waiver, finding.lapsed_waiver) if each]
    ambiguous = [_in_state(each, "unused") for each in void]
    return [_in_state(each, "ambiguous") if each in ambiguous else each for each in own]


def _settled(
    waiver: WaiverRecord, findings: list[Finding], void: list[WaiverRecord]
) -> WaiverRecord:
    if waiver in void:
        return _in_state(waiver, "ambiguous")
    named = [finding for finding in findings if names(waiver, finding)]
    if any(finding.waiver == _in_state(waiver, "applied") for finding in named):
        return _in_state(waiver, "applied")
    return _in_state(waiver, "exceeded" if any(f.lapsed_waiver for f in named) else "unused")


def _void_waivers(waivers: list[WaiverRecord]) -> Iterator[Problem]:
    for waiver in waivers:
        if waiver.state == "expired":
            yield Problem(
                kind="expired waiver", names=[str(waiver.scope)], detail=str(waiver.expires)
            )
        elif waiver.state == "ambiguous":
            yield Problem(kind="ambiguous waiver", names=[str(waiver.scope)])


def _test_problems(results: Results) -> Iterator[Problem]:
    troubled = [test for test in results.tests if test.outcome in ("error", "skipped")]
    for detail, tests in grouped(troubled, lambda test: test.detail or test.outcome).items():
        yield Problem(kind="test", names=[test.id for test in tests], detail=detail)
    if unfinished := results.tests_with("unfinished"):
        yield Problem(kind="unfinished", names=unfinished)


def _versions(results: Results) -> Iterator[Problem]:
    """Findings on two versions of a hosted model describe neither."""
    hosted = {usage.model for usage in results.usage}
    for model in results.models:
        if model.name in hosted and len(model.versions) > 1:
            versions = ", ".join(model.versions)
            yield Problem(kind="several versions", names=[model.name], detail=versions)


def _shard_problems(results: Results) -> Iterator[Problem]:
    if missing := results.tests_with("other shard"):
        yield Problem(kind="missing shard", names=missing)
    shards = [run for run in results.runs if run.shard]
    if len({(run.commit, run.inputs) for run in shards}) > 1:
        yield Problem(kind="shards differ")
    local = {model.name for model in results.models} - {usage.model for usage in results.usage}
    for name in sorted(local):
        if len(distinct(run.versions[name] for run in shards if run.versions.get(name))) > 1:
            yield Problem(kind="model changed", names=[name])
