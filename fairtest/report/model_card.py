"""model-card.md: a Markdown section with each group's values, the limits and the bounds."""

from collections.abc import Sequence

from fairtest.core.collate import distinct, grouped
from fairtest.core.measurement import GroupValue
from fairtest.core.phrases import counted
from fairtest.gate.results import Finding, Results
from fairtest.report.decision import Decision
from fairtest.report.formatting import exact, joined, moment, rounded
from fairtest.report.markdown import escape, findings_table, listing, point, prose, standing, table
from fairtest.report.outline import in_page_order

TOO_FEW = "too few patients"
HOW_TO_READ = (
    "Brackets hold 95% intervals, which take the patient as the unit. A finding passes if its "
    "whole interval is within its limit. One that is only bounded is within its wider bound."
)
SCOPE = (
    "The audit covers only these groups, labels and data. It does not show that the model is "
    "accurate or safe, and it cannot see bias in the reference labels."
)


def model_card(results: Results) -> str:
    """It leaves out no finding and no group. Earlier releases are not part of it."""
    decision = Decision(results)
    findings = in_page_order(decision.gated, decision.catalogue)
    parts = ["## Fairness audit", f"**{decision.headline}.**", *standing(decision)]
    parts += listing("What was audited", [*map(prose, [*_subject(results), *decision.basis])])
    for part in decision.parts(len(findings) + len(decision.problems), with_steps=False):
        parts += listing(part.title, [*map(point, part.points)])
    with_values = (each for each in findings if each.values or (each.metric and each.insufficient))
    for scope, alike in grouped(with_values, lambda f: (f.model, f.label, f.by)).items():
        model, label, by = scope
        parts += [f"### {escape(joined(model, label, f'by {by}'))}", _groups(alike, decision)]
    if findings:
        parts += ["### Limits and bounds", findings_table(findings, decision), HOW_TO_READ]
    return "\n\n".join(filter(None, [*parts, escape(decision.not_applicable), SCOPE])) + "\n"


def _subject(results: Results) -> list[str]:
    said = [
        f"{key.replace('_', ' ').capitalize()}: {text}" for key, text in results.product if text
    ]
    for dataset in results.datasets:
        said.append(f"{counted(dataset.rows, 'row')} from {counted(dataset.patients, 'patient')}.")
        said += [f"Left out: {counted(e.rows, 'row')}: {e.reason}" for e in dataset.left_out]
    said += [f"{each.name}: {', '.join(each.versions)}" for each in results.models if each.versions]
    return said + [f"Audited on {moment(run.started)}." for run in results.runs[:1]]


def _groups(findings: Sequence[Finding], decision: Decision) -> str:
    values = [each for finding in findings if not finding.unmeasured for each in finding.values]
    found = {(each.of_class, each.group, each.metric): each for each in reversed(values)}
    metrics = distinct([*(each.metric for each in values), *(f.metric or "" for f in findings)])
    sizes = {name: size for finding in findings for name, size in finding.patients.items()}
    small = {each.group for finding in findings for each in finding.insufficient}
    unit = next((f" ({finding.unit})" for finding in findings if finding.unit), "")
    rows = [
        {"Class": escape(of_class or ""), "Group": escape(group), "Patients": exact(size or "")}
        | {
            decision.catalogue.metric(metric).title + unit: _cell(
                found.get((of_class, group, metric)), group in small
            )
            for metric in metrics
        }
        for of_class in distinct(each.of_class for each in values) or [None]
        for group, size in sizes.items()
    ]
    return table(rows, numeric=rows[0].keys() - {"Class", "Group"}) if rows else ""


def _cell(value: GroupValue | None, is_small: bool) -> str:
    if value is None:
        return TOO_FEW if is_small else "not measured"
    return f"{rounded(value.estimate)} ({rounded(value.low)} to {rounded(value.high)})"
