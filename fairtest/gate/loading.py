"""Reads results.json back, in any released format."""

import json
from pathlib import Path

from pydantic import ValidationError

from fairtest.core.charts import AnswerCount, Table
from fairtest.core.check import CHECKS
from fairtest.core.errors import InputError
from fairtest.core.measurement import OperatingPoint
from fairtest.gate.results import FORMAT, Finding, Plan, Planned, Results

RESULTS = "results.json"
SHARES_IN_FORMAT_1 = ("Answer rate", "Share of the variance", "With the modes before it")


def read_results(path: Path | str) -> Results:
    """The results in a results.json, or in the one of a report folder."""
    file = Path(path)
    if file.is_dir():
        file /= RESULTS
    expected = f"Give the {RESULTS} that an audit wrote to its report folder."
    try:
        stored = json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. {expected}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{file} is not JSON, or is cut short. {expected}") from None
    version = stored.get("format") if isinstance(stored, dict) else None
    if type(version) is int and version > FORMAT:
        raise InputError(
            f"{file} is in format {version}, and this fairtest reads format {FORMAT}. "
            "Upgrade fairtest."
        )
    if version not in range(1, FORMAT + 1) or not {"gate", "checks"} <= stored.keys():
        raise InputError(f"{file} does not hold fairtest's results. {expected}")
    try:
        return Results.model_validate(stored)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InputError(
            f"{file} does not follow format {version} at {where}: {first['msg']}. If a newer "
            "fairtest wrote it, upgrade; if it was edited, use the original."
        ) from None


def upgraded(results: Results) -> Results:
    """In the present format. Format 1 had no plan: it asked for each check that had a limit."""
    if results.format == FORMAT:
        return results
    policy = results.policy
    asked = [
        Planned(check=check, limit=limit)
        for check, limit in policy.limits.items()
        if check in policy.require or (limit is not None and check != "example_base_rates")
    ]
    checks = [_upgraded_finding(finding) for finding in results.checks]
    return results.model_copy(
        update={"format": FORMAT, "plan": Plan(findings=asked), "checks": checks}
    )


def _upgraded_finding(finding: Finding) -> Finding:
    check, change = CHECKS.get(finding.check), finding.change
    return finding.model_copy(
        update={
            "tables": [_upgraded_table(table) for table in finding.tables],
            "metric": finding.settings.get("metric") or (check and check.metric),
            "form": check and check.form,
            "operating_point": _operating_point(finding),
            "change": change
            and change.model_copy(update={"estimate_regressed": change.regression}),
        }
    )


def _operating_point(finding: Finding) -> OperatingPoint | None:
    threshold, target = finding.facts.get("threshold"), finding.settings.get("target_fpr")
    if not isinstance(threshold, float):
        return None
    if isinstance(target, float):
        return OperatingPoint(source="target_fpr", threshold=threshold, target=target)
    is_deployed = "threshold" in finding.settings
    return OperatingPoint(source="deployed", threshold=threshold) if is_deployed else None


def _upgraded_table(table: Table) -> Table:
    """Format 1 told its kinds of column by their headings alone."""
    totals = {
        heading: sum(cell for cell in column if isinstance(cell, int))
        for heading, *column in zip(table.columns, *table.rows, strict=False)
    }
    answers = None
    if {"Asked", "Answered"} <= totals.keys():
        answers = AnswerCount(asked=totals["Asked"], answered=totals["Answered"])
    shares = [heading for heading in table.columns if heading in SHARES_IN_FORMAT_1]
    return table.model_copy(update={"shares": shares, "answers": answers})
