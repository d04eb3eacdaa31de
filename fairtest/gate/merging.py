"""Joins what several tests, workers or runs found."""

from collections.abc import Iterable, Sequence

from fairtest.core.collate import distinct, grouped
from fairtest.core.model_info import ModelInfo, Usage
from fairtest.gate.decision import decide
from fairtest.gate.results import Baseline, CollectedTest, Plan, Results

# When runs disagree about a test, the first of these stands: trouble in one run is never
# outvoted, and a test that any run ran is no longer left out.
PRECEDENCE = (
    "error",
    "skipped",
    "unfinished",
    "finished",
    "not applicable",
    "off",
    "other shard",
    "deselected",
)


def merge(parts: Sequence[Results]) -> Results:
    """One decision over several results. Each finding keeps what its own run required of it."""
    parts = distinct(parts)
    lists = {
        key: distinct(name for part in parts for name in getattr(part.policy, key))
        for key in ("require", "previous", "given_limits")
    }
    waivers = [
        waiver.model_copy(update={"state": "unused"}) if waiver.state != "expired" else waiver
        for part in parts
        for waiver in part.waivers
    ]
    merged = {
        "checks": [finding for part in parts for finding in part.checks],
        "not_applicable": list(dict.fromkeys(e for part in parts for e in part.not_applicable)),
        "tests": _merge_tests(test for part in parts for test in part.tests),
        "plan": _merge_plans([part.plan for part in parts]),
        "own_checks": distinct(check for part in parts for check in part.own_checks),
        "policy": parts[0].policy.model_copy(update=lists),
        "waivers": distinct(waivers),
        "tuned": distinct(each for part in parts for each in part.tuned),
        "baseline": _merge_baselines([part.baseline for part in parts if part.baseline]),
        "datasets": distinct(info for part in parts for info in part.datasets),
        "models": merge_models(info for part in parts for info in part.models),
        "usage": total_usage(usage for part in parts for usage in part.usage),
        "runs": [run for part in parts for run in part.runs],
    }
    return decide(parts[0].model_copy(update=merged))


def _merge_plans(plans: Sequence[Plan]) -> Plan:
    findings = {(each.scope, each.limit, each.role): each for p in plans for each in p.findings}
    audited = {each.model for each in findings.values()}
    left_out = distinct(model for plan in plans for model in plan.models_left_out)
    return Plan(
        findings=list(findings.values()),
        without_limit=distinct(each for plan in plans for each in plan.without_limit),
        labels=distinct(label for plan in plans for label in plan.labels),
        swaps=distinct(swap for plan in plans for swap in plan.swaps),
        models=distinct(model for plan in plans for model in plan.models),
        models_left_out=[model for model in left_out if model not in audited],
    )


def merge_models(infos: Iterable[ModelInfo]) -> list[ModelInfo]:
    """One entry a model, with every version and note that any check saw."""
    merged: dict[str, ModelInfo] = {}
    for info in infos:
        known = merged.get(info.name, info)
        merged[info.name] = info.model_copy(
            update={
                "versions": sorted({*known.versions, *info.versions}),
                "reused_from": min(
                    filter(None, (known.reused_from, info.reused_from)), default=None
                ),
                "settings": known.settings | info.settings,
                "notes": distinct(known.notes + info.notes),
            }
        )
    return [merged[name] for name in sorted(merged)]


def total_usage(entries: Iterable[Usage]) -> list[Usage]:
    """One entry a model. An unknown price stays unknown."""
    totals = []
    for model, usages in sorted(grouped(entries, lambda entry: entry.model).items()):
        columns = {key: [getattr(usage, key) for usage in usages] for key in Usage.model_fields}
        del columns["model"]
        sums = {key: None if None in column else sum(column) for key, column in columns.items()}
        totals.append(Usage.model_validate(sums | {"model": model}))
    return totals


def _merge_tests(tests: Iterable[CollectedTest]) -> list[CollectedTest]:
    merged: dict[str, CollectedTest] = {}
    for test in tests:
        rivals = (merged.get(test.id, test), test)
        merged[test.id] = min(rivals, key=lambda rival: PRECEDENCE.index(rival.outcome))
    return list(merged.values())


def _merge_baselines(baselines: Sequence[Baseline]) -> Baseline | None:
    lists = {
        key: distinct(text for each in baselines for text in getattr(each, key))
        for key in ("differences", "not_compared")
    }
    return baselines[0].model_copy(update=lists) if baselines else None
