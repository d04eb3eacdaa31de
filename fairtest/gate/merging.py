"""Joins what several tests, workers or runs found."""

from collections.abc import Iterable, Sequence

from fairtest.collate import distinct, grouped
from fairtest.details import ModelInfo, Usage
from fairtest.gate.decision import decide
from fairtest.gate.judging import Rules, judge
from fairtest.gate.results import Baseline, CollectedTest, Results
from fairtest.gate.wording import subject_of

# When runs disagree about a test, the first of these stands: trouble in one run is never
# outvoted, and a test that any run ran is no longer left out.
PRECEDENCE = (
    "error",
    "skipped",
    "unfinished",
    "finished",
    "not applicable",
    "other shard",
    "deselected",
)


def merge(parts: Sequence[Results]) -> Results:
    """One decision over several results. Each finding is judged by its own run's policy."""
    parts = distinct(parts)
    findings = [
        judge(finding, Rules(part.policy, part.waivers))
        for part in parts
        for finding in part.checks
    ]
    require = distinct(check for part in parts for check in part.policy.require)
    waivers = [
        waiver.model_copy(update={"state": "unused"}) if waiver.state != "expired" else waiver
        for part in parts
        for waiver in part.waivers
    ]
    merged = decide(
        Results(
            checks=distinct(findings),
            not_applicable=distinct(entry for part in parts for entry in part.not_applicable),
            tests=_merge_tests(test for part in parts for test in part.tests),
            policy=parts[0].policy.model_copy(update={"require": require}),
            waivers=distinct(waivers),
            baseline=_merge_baselines(parts),
            datasets=distinct(info for part in parts for info in part.datasets),
            models=merge_models(info for part in parts for info in part.models),
            usage=total_usage(usage for part in parts for usage in part.usage),
            runs=[run for part in parts for run in part.runs],
        )
    )
    if len(distinct(part.policy for part in parts)) > 1:
        differ = "The runs had different limits or policies. The first run's are listed."
        return merged.model_copy(update={"warnings": [*merged.warnings, differ]})
    return merged


def merge_models(infos: Iterable[ModelInfo]) -> list[ModelInfo]:
    """One entry a model, with every version and note that any check saw."""
    merged: dict[str, ModelInfo] = {}
    for info in infos:
        known = merged.get(info.name, info)
        merged[info.name] = info.model_copy(
            update={
                "versions": sorted({*known.versions, *info.versions}),
                "settings": known.settings | info.settings,
                "notes": distinct(known.notes + info.notes),
            }
        )
    return [merged[name] for name in sorted(merged)]


def total_usage(entries: Iterable[Usage]) -> list[Usage]:
    by_model = grouped(entries, lambda entry: entry.model)
    counts = ("requests", "cached_requests", "input_tokens", "output_tokens")
    totals = []
    for model, usages in sorted(by_model.items()):
        costs = [usage.cost for usage in usages if usage.cost is not None]
        sums = {count: sum(getattr(usage, count) for usage in usages) for count in counts}
        totals.append(
            Usage(model=model, cost=sum(costs) if len(costs) == len(usages) else None, **sums)
        )
    return totals


def _merge_tests(tests: Iterable[CollectedTest]) -> list[CollectedTest]:
    merged: dict[str, CollectedTest] = {}
    for test in tests:
        rivals = (merged.get(test.id, test), test)
        merged[test.id] = min(rivals, key=lambda rival: PRECEDENCE.index(rival.outcome))
    return list(merged.values())


def _merge_baselines(parts: Sequence[Results]) -> Baseline | None:
    baselines = [part.baseline for part in parts if part.baseline]
    if not baselines:
        return None
    found = {subject_of(finding) for part in parts for finding in part.checks}
    dropped = [
        subject
        for subject in baselines[0].dropped
        if subject not in found and all(subject in other.dropped for other in baselines)
    ]
    mismatches = distinct(text for baseline in baselines for text in baseline.mismatches)
    return baselines[0].model_copy(update={"dropped": dropped, "mismatches": mismatches})
