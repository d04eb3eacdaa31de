"""report.html: one file, with no script and nothing to fetch."""

import hashlib
from collections.abc import Sequence

from fairtest.details import Cell
from fairtest.report import decision, outline
from fairtest.report.catalogue import describe, position
from fairtest.report.evidence import distinct, grouped
from fairtest.report.palette import palette
from fairtest.report.rendering import environment
from fairtest.report.results import Finding, Results


def render(results: Results, stored: str) -> str:
    """The page. `stored` is the text of results.json, whose digest the reviewer signs."""
    findings = outline.in_reading_order(results)
    anchors = {id(finding): f"finding-{n}" for n, finding in enumerate(findings, 1)}
    return (
        environment()
        .get_template("report.html")
        .render(
            results=results,
            digest=hashlib.sha256(stored.encode()).hexdigest(),
            headline=decision.headline(results),
            demonstration=decision.DEMONSTRATION,
            reasons=decision.points(results.reasons, findings),
            warnings=decision.points(results.warnings, findings),
            model_names=sorted({each.model for each in findings if each.model}),
            anchor=lambda finding: anchors[id(finding)],
            styles=palette(findings),
            grids=outline.grids(findings),
            sections=outline.sections(findings),
            not_applicable=_not_applicable(results),
            limits=_limits(results),
            settings=_settings(findings),
        )
    )


def _not_applicable(results: Results) -> list[tuple[str, list[str], list[str], list[str]]]:
    """Each reason once, with the checks, the models and the cases that it rules out."""
    entries = sorted(results.not_applicable, key=lambda entry: position(entry.check))
    return [
        (
            reason,
            distinct(describe(each.check).name for each in alike),
            distinct(each.model for each in alike if each.model),
            distinct(name for each in alike for name in (each.label, each.by) if name),
        )
        for reason, alike in grouped(entries, lambda entry: entry.reason).items()
    ]


def _limits(results: Results) -> list[tuple[str, float | None, list[float]]]:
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


def _settings(findings: Sequence[Finding]) -> dict[str, dict[str, list[Cell]]]:
    """For each topic, the values that each setting took."""
    topics = grouped(findings, lambda finding: describe(finding.check).topic.title)
    settings: dict[str, dict[str, list[Cell]]] = {}
    for title, members in topics.items():
        for key, value in distinct(item for each in members for item in each.settings.items()):
            settings.setdefault(title, {}).setdefault(key, []).append(value)
    return settings
