"""What an auditor asks for, collected from all the findings."""

from dataclasses import dataclass

from fairtest.core.check import CHECKS
from fairtest.core.collate import distinct, grouped
from fairtest.core.measurement import OperatingPoint, format_limit
from fairtest.core.stored import Cell
from fairtest.gate.results import Finding, Results
from fairtest.report.catalogue import Catalogue
from fairtest.report.decision import Decision
from fairtest.report.formatting import joined, threshold_of
from fairtest.report.outline import in_page_order
from fairtest.report.tables import Sheet, columns_of

LONGEST_OPEN_TABLE = 8


@dataclass(frozen=True)
class RuledOut:
    """The checks that did not apply for one reason."""

    reason: str
    checks: list[str]
    models: list[str]
    cases: list[str]


@dataclass(frozen=True)
class AppliedLimit:
    """One limit of a check, with its reason and the findings that were held to it."""

    check: str
    limit: float | None
    source: str
    reason: str | None
    findings: list[Finding]


@dataclass(frozen=True)
class Answers:
    finding: Finding
    asked: int
    unanswered: int


def ruled_out(results: Results, catalogue: Catalogue) -> list[RuledOut]:
    """One entry for each reason and set of checks, however many models, labels and attributes."""
    entries = sorted(results.not_applicable, key=lambda entry: catalogue[entry.check].position)
    by_model = grouped(entries, lambda entry: (entry.reason, entry.model)).values()
    alike = grouped(by_model, lambda own: (own[0].reason, *distinct(e.check for e in own)))
    return [
        RuledOut(
            reason,
            [catalogue[check].name for check in checks],
            sorted(own[0].model for own in models if own[0].model),
            sorted({name for own in models for e in own for name in (e.label, e.by) if name}),
        )
        for (reason, *checks), models in alike.items()
    ]


def limits(results: Results, catalogue: Catalogue) -> list[AppliedLimit]:
    """Each limit that was applied, and those of the config that no test applied."""
    policy = results.policy
    judged = [finding for finding in results.checks if finding.limit is not None]
    applied = []
    for (check, limit, why), alike in grouped(
        judged, lambda each: (each.check, each.limit, each.limit_why)
    ).items():
        configured = policy.limits.get(check)
        if configured is None:
            source = "a rule or a test"
        elif limit != configured:
            source = f"a rule or a test, in place of {format_limit(configured)}"
        elif check in policy.given_limits:
            source = "the config"
        elif catalogue[check].form == "decline":
            source = "the regression margin"
        else:
            source = (
                "the default"
                if check not in CHECKS or CHECKS[check].limit == limit
                else "the config"
            )
        applied.append(AppliedLimit(check, limit, source, why, alike))
    applied += [
        AppliedLimit(check, policy.limits.get(check), "the config", None, [])
        for check in policy.given_limits
        if all(finding.check != check for finding in judged)
    ]
    return sorted(applied, key=lambda each: (catalogue[each.check].position, each.limit or 0))


def overall(decision: Decision) -> Sheet:
    """How each model does on each label, on all patients together."""
    records: dict[tuple[str, str, str], dict[str, Cell]] = {}
    findings = [each for each in decision.results.checks if each.overall and not each.previous]
    # A check that needs no threshold, as AUC does, adds to the row of one that has it.
    for (model, label), alike in grouped(findings, lambda f: (f.model, f.label)).items():
        usual = next((each.operating_point for each in alike if each.operating_point), None)
        for finding in alike:
            point = finding.operating_point or usual
            for each in finding.overall:
                name = joined(label, each.of_class)
                cells: dict[str, Cell] = {each.metric: each.estimate}
                if each.low is not None:
                    cells |= {f"{each.metric}_low": each.low, f"{each.metric}_high": each.high}
                where = model or "", name, _threshold(point) if point else ""
                records[where] = records.get(where, {}) | cells
    rows = [
        {"model": model, "label": label, "threshold": threshold, **cells}
        for (model, label, threshold), cells in sorted(records.items())
    ]
    columns = [c for c in columns_of(rows) if c.key != "model" or decision.name_models]
    columns = [column for column in columns if any(each.text for each in column.entries)]
    return Sheet("Performance on all patients", columns, folded=len(rows) > LONGEST_OPEN_TABLE)


def _threshold(point: OperatingPoint) -> str:
    if point.source == "answers":
        return "its own yes or no"
    return f"{threshold_of(point)} ({'deployed' if point.source == 'deployed' else 'automatic'})"


def settings(results: Results, catalogue: Catalogue) -> dict[str, dict[str, list[Cell]]]:
    """For each topic, the values that each setting took."""
    ordered = in_page_order(results.checks, catalogue)
    taken: dict[str, dict[str, list[Cell]]] = {}
    for title, members in grouped(ordered, lambda f: catalogue[f.check].topic.title).items():
        for key, value in distinct(item for each in members for item in each.settings.items()):
            taken.setdefault(title, {}).setdefault(key, []).append(value)
    return taken


def answers(results: Results, catalogue: Catalogue) -> list[Answers]:
    """The totals of each finding's first table of answer rates. Others split the same queries."""
    return [
        Answers(finding, count.asked, count.asked - count.answered)
        for finding in in_page_order(results.checks, catalogue)
        if (count := next((table.answers for table in finding.tables if table.answers), None))
    ]
