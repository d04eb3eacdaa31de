"""report.html: one file, with no script and nothing to fetch."""

import hashlib

from fairtest.gate.results import Results
from fairtest.report import decision, grid, outline, record, words
from fairtest.report.palette import palette
from fairtest.report.rendering import environment


def render(results: Results, stored: str) -> str:
    """The page. `stored` is the text of results.json, whose digest the reviewer signs."""
    findings = outline.in_reading_order(results.checks)
    anchors = {id(finding): f"finding-{n}" for n, finding in enumerate(findings, 1)}
    models = sorted({finding.model for finding in findings if finding.model})
    name_models = len(models) > 1
    warnings = decision.points(results.warnings, findings)
    template = environment().get_template("report.html")
    return template.render(
        results=results,
        digest=hashlib.sha256(stored.encode()).hexdigest(),
        headline=decision.headline(results),
        demonstration=decision.DEMONSTRATION,
        reasons=decision.points(results.reasons, findings),
        warnings=[
            each for each in warnings if not (each.finding and words.is_waived(each.finding))
        ],
        meaning=lambda finding: decision.meaning(finding, name_model=name_models),
        anchor=lambda finding: anchors[id(finding)],
        models=models,
        name_models=name_models,
        references=[model.name for model in results.models if model.reference],
        styles=palette(findings),
        grids=grid.grids(results),
        sections=outline.sections(results.checks, name_models=name_models),
        ruled_out=record.ruled_out(results),
        limits=record.limits(results),
        settings=record.settings(results),
        answers=record.answers(results),
    )
