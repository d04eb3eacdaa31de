"""What an auditor asks for, collected from all the findings."""

from dataclasses import dataclass

from fairtest.collate import distinct, grouped
from fairtest.details import Cell
from fairtest.gate.results import Finding, Results
from fairtest.report.catalogue import describe, position
from fairtest.report.outline import in_reading_order
from fairtest.report.tables import listing_of


@dataclass(frozen=True)
class RuledOut:
    """The checks that did not apply for one reason."""

    reason: str
    checks: list[str]
    models: list[str]
    cases: list[str]


@dataclass(frozen=True)
class Answers:
    finding: Finding
    asked: int
    unanswered: int


def ruled_out(results: Results) -> list[RuledOut]:
    """One entry for each reason and set of checks, however many models, labels and attributes."""
    entries = sorted(results.not_applicable, key=lambda entry: position(entry.check))
    by_model = grouped(entries, lambda entry: (entry.reason, entry.model)).values()
    alike = grouped(by_model, lambda own: (own[0].reason, *distinct(e.check for e in own)))
    return [
        RuledOut(
            reason,
            [describe(check).name for check in checks],
            sorted(own[0].model for own in models if own[0].model),
            sorted({name for own in models for e in own for name in (e.label, e.by) if name}),
        )
        for (reason, *checks), models in alike.items()
    ]


def limits(results: Results) -> list[tuple[str, float | None, list[float]]]:
    """Each check's limit in the config, and those that tests applied, which may differ."""
    configured = results.policy.limits
    found = grouped(results.checks, lambda finding: finding.check)
    checks = {check for check, limit in configured.items() if limit is not None} | set(found)
    return [
        (
            check,
            configured.get(check),
            sorted({each.limit for each in found.get(check, []) if each.limit is not None}),
        )
        for check in sorted(checks, key=position)
    ]


def settings(results: Results) -> dict[str, dict[str, list[Cell]]]:
    """For each topic, the values that each setting took."""
    topics = grouped(in_reading_order(results.checks), lambda f: describe(f.check).topic.title)
    taken: dict[str, dict[str, list[Cell]]] = {}
    for title, members in topics.items():
        for key, value in distinct(item for each in members for item in each.settings.items()):
            taken.setdefault(title, {}).setdefault(key, []).append(value)
    return taken


def answers(results: Results) -> list[Answers]:
    """The totals of each finding's first table of answer rates. Others split the same queries."""
    totals = []
    for finding in in_reading_order(results.checks):
        for table in finding.tables:
            if {"Asked", "Answered"} <= set(table.columns):
                records = listing_of(table).records
                asked, answered = (
                    sum(count for record in records if isinstance(count := record.get(key), int))
                    for key in ("Asked", "Answered")
                )
                totals.append(Answers(finding, asked, asked - answered))
                break
    return totals
