"""Brings results.json of an earlier format to the present one. Nothing else knows those formats."""

from collections.abc import Iterator
from typing import Any

from fairtest.config.models import encoder_of
from fairtest.config.requirement import BASELINE
from fairtest.core.check import CHECKS
from fairtest.core.measurement import Harm, Scope
from fairtest.gate.baseline import WHOLE, largest_loss
from fairtest.gate.judging import judge, with_bound
from fairtest.gate.results import FORMAT, Results

Json = dict[str, Any]

_SHARES_IN_FORMAT_1 = ("Answer rate", "Share of the variance", "With the modes before it")
_ENDS = {"estimate": "", "low": "_low", "high": "_high"}
_OVERALL = {"sensitivity": "tpr", "specificity": "specificity"}
_PLANNED = {*Scope._fields, "limit", "role", "form"}
_CLASS_TABLE = " of each class against the rest"


def migrated(stored: Json) -> Results:
    """Each finding is judged as it would be today, with the default bound if it was screened."""
    if stored["format"] == 1:
        stored = _format_2(stored)
    results = Results.model_validate(_format_3(stored))
    findings = [judge(with_bound(each, results.plan), results.waivers) for each in results.checks]
    return results.model_copy(update={"checks": findings})


def _format_2(stored: Json) -> Json:
    """Format 1 had no plan: it asked for each check that had a limit."""
    policy = stored.get("policy", {})
    asked = [
        {"check": check, "limit": limit}
        for check, limit in policy.get("limits", {}).items()
        if limit is not None or check in policy.get("require", [])
    ]
    checks = [_finding_2(finding) for finding in stored["checks"]]
    return stored | {"plan": {"findings": asked}, "checks": checks}


def _finding_2(finding: Json) -> Json:
    check, settings = CHECKS.get(finding["check"]), finding.get("settings", {})
    threshold, target = finding.get("facts", {}).get("threshold"), settings.get("target_fpr")
    point = None
    if isinstance(threshold, float) and isinstance(target, float):
        point = {"source": "target_fpr", "threshold": threshold, "target": target}
    elif isinstance(threshold, float) and "threshold" in settings:
        point = {"source": "deployed", "threshold": threshold}
    return finding | {
        "tables": [_table_2(table) for table in finding.get("tables", [])],
        "metric": settings.get("metric") or (check and check.metric),
        "form": check and check.form,
        "operating_point": point,
    }


def _table_2(table: Json) -> Json:
    """Format 1 told its kinds of column by their headings alone."""
    totals = {
        heading: sum(cell for cell in column if isinstance(cell, int))
        for heading, *column in zip(table["columns"], *table["rows"], strict=False)
    }
    answers = None
    if {"Asked", "Answered"} <= totals.keys():
        answers = {"asked": totals["Asked"], "answered": totals["Answered"]}
    shares = [heading for heading in table["columns"] if heading in _SHARES_IN_FORMAT_1]
    return table | {"shares": shares, "answers": answers}


def _without(stored: Json, *keys: str) -> Json:
    return {key: value for key, value in stored.items() if key not in keys}


def _format_3(stored: Json) -> Json:
    policy, plan = stored.get("policy", {}), stored.get("plan", {})
    previous, margin = policy.get("previous"), policy.get("regression_margin", 0.02)

    def with_requirement(entry: Json) -> Json:
        check, model = CHECKS.get(entry["check"]), entry.get("model")
        form = entry.get("form") or (check.form if check else None)
        is_default = entry.get("role", "certify") == "certify"
        is_screened = is_default and policy.get("inconclusive", "block") != "block"
        return entry | {
            "form": form,
            "previous": previous if form == "decline" else None,
            "is_previous": previous is not None
            and previous in (model, encoder_of(model or "", [])),
            "role": "screen" if is_screened else entry.get("role", "certify"),
            "estimate_must_pass": is_screened and policy["inconclusive"] == "estimate",
        }

    def planned(entry: Json) -> Json:
        can_apply = bool(entry.get("model") or entry.get("demands"))
        return with_requirement(_without(entry, "demands")) | {"can_apply": can_apply}

    declines = [each for finding in stored["checks"] for each in _declines(finding, margin)]
    asked = [planned(each) for each in plan.get("findings", [])]
    asked += [{key: each[key] for key in _PLANNED} for each in declines]
    baseline = stored.get("baseline")
    if baseline:
        lacking = [f"The baseline also had {name}." for name in baseline.get("dropped", [])]
        differences = baseline.get("mismatches", []) + lacking
        baseline = _without(baseline, "mismatches", "dropped") | {"differences": differences}
    return _without(stored, "problems", "cautions", "basis") | {
        "format": FORMAT,
        "checks": [with_requirement(_finding_3(each)) for each in stored["checks"]] + declines,
        "policy": policy | {"previous": [previous] if previous else []},
        "baseline": baseline,
        "plan": _without(plan, "demands")
        | {
            "findings": asked,
            "without_limit": [planned(each) for each in plan.get("without_limit", [])],
            "swaps": [each["name"] for each in plan.get("demands", []) if each["source"] == "swap"],
        },
    }


def _finding_3(finding: Json) -> Json:
    facts, is_fail = finding.get("facts", {}), finding.get("verdict") == "fail"
    of_class, advice = facts.get("against_the_rest"), finding.get("advice")
    mix = finding.get("case_mix")
    kept = _without(finding, "p", "steps", "change", "shortages", "other_thresholds")
    return kept | {
        "insufficient": finding.get("shortages", []),
        "remedy": (finding.get("steps") or [advice]) if is_fail and advice else [],
        "facts": facts | dict(_flattened("other_thresholds", finding.get("other_thresholds"))),
        "of_class": of_class,
        "harms": [harm | {"of_class": of_class} for harm in finding.get("harms", [])],
        "values": [] if finding.get("form") == "decline" else _values(finding),
        "overall": [
            {"group": "", "metric": metric} | _interval(facts, name)
            for name, metric in _OVERALL.items()
            if name in facts
        ],
        "case_mix": mix and mix | _interval(facts, "adjusted"),
    }


def _interval(cells: Json, name: str) -> Json:
    return {key: cells.get(name + end) for key, end in _ENDS.items()}


def _flattened(name: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(f"{name}_{key}", part)
    elif value is not None:
        yield name, value


def _values(finding: Json) -> list[Json]:
    metric = finding.get("metric")
    small = {each["group"] for each in finding.get("shortages", [])}
    values = [
        {"group": group, "metric": metric, "of_class": name} | dict(zip(_ENDS, ends, strict=True))
        for table in finding.get("tables", [])
        if table["title"].endswith(_CLASS_TABLE)
        for name, group, *ends in table["rows"]
    ] or [
        {"group": group, "metric": name} | _interval(cells, name)
        for name in ([metric, "auc"] if metric == "youden_j" else [metric])
        for group, cells in finding.get("groups", {}).items()
        if name
    ]
    return [v for v in values if v["group"] not in small and None not in map(v.get, _ENDS)]


def _declines(finding: Json, margin: float) -> Iterator[Json]:
    """A finding's comparison with a baseline, as findings of their own."""
    if not (change := finding.get("change")):
        return
    rises = {check.metric: check.metric_rises for check in CHECKS.values()}
    whole = {"group": WHOLE, "metric": None, "previous": change["previous_estimate"]}
    moves = change.get("groups", [])
    if not moves or change.get("estimate_regressed"):
        moves = [change | whole | {"now": finding["estimate"]}, *moves]
    gates = finding.get("verdict") and finding.get("role", "certify") in ("certify", "screen")
    for metric in dict.fromkeys(each["metric"] for each in moves):
        more_is_better = rises.get(metric) if metric else finding.get("higher_is_better")
        sign = -1 if more_is_better else 1
        harms = [
            Harm(
                group=each["group"],
                estimate=sign * (each["now"] - each["previous"]),
                low=min(sign * each["low"], sign * each["high"]),
                high=max(sign * each["low"], sign * each["high"]),
                value=each["now"],
                other=each["previous"],
            )
            for each in moves
            if each["metric"] == metric
        ]
        model, label, by = map(finding.get, ("model", "label", "by"))
        scope = Scope(f"{metric or finding['check']}_decline", model, label, by, BASELINE)
        yield largest_loss(scope, harms).model_dump() | {
            "metric": metric,
            "title": metric or finding.get("title") or finding["check"],
            "test": finding.get("test", ""),
            "form": "decline",
            "limit": margin,
            "role": "screen" if gates else "report",
        }
