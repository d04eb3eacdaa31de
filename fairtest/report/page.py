"""report.html: one file, with no script and nothing to fetch."""

import hashlib
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from fairtest.core.measurement import format_limit
from fairtest.core.phrases import counted
from fairtest.gate.results import Results
from fairtest.report import (
    cases,
    evidence,
    explanations,
    galleries,
    grid,
    outline,
    panels,
    plots,
    record,
    tables,
    words,
)
from fairtest.report.decision import DEMONSTRATION, Decision
from fairtest.report.frequencies import span_of
from fairtest.report.palette import palette

LARGE_AUDIT = 60
"""With more findings than this, only the chief pictures and tables are printed."""


def render(results: Results, stored: str) -> str:
    """The page. `stored` is the text of results.json, whose digest the reviewer signs."""
    decision = Decision(results)
    catalogue = decision.catalogue
    findings = outline.in_reading_order(results.checks, catalogue)
    anchors = {id(finding): f"finding-{n}" for n, finding in enumerate(findings, 1)}
    sections = outline.sections(decision)
    references = {model.name for model in results.models if model.reference}
    references.update(filter(decision.is_previous, decision.models))
    template = environment().get_template("report.html")
    return template.render(
        results=results,
        decision=decision,
        catalogue=catalogue,
        digest=hashlib.sha256(stored.encode()).hexdigest(),
        demonstration=DEMONSTRATION,
        is_large=len(findings) > LARGE_AUDIT,
        anchor=lambda finding: anchors[id(finding)],
        references=sorted(references),
        styles=palette(findings),
        grids=grid.grids(decision),
        sections=sections,
        overflow=outline.overflow(sections, decision),
        overall=record.overall(decision),
        ruled_out=record.ruled_out(results, catalogue),
        limits=record.limits(results, catalogue),
        settings=record.settings(results, catalogue),
        answers=record.answers(results, catalogue),
    )


@cache
def environment() -> Environment:
    made = Environment(
        loader=PackageLoader("fairtest.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.globals.update(
        words=words,
        cases=cases,
        span_of=span_of,
        explanations=explanations,
        galleries=galleries.galleries,
        sheets=evidence.sheets,
        notes=evidence.notes,
        since_baseline=evidence.since_baseline,
        Sheet=tables.Sheet,
        columns_of=tables.columns_of,
        panels=panels.panels,
        sheet_of=tables.sheet_of,
        frame=plots,
        charts_of=evidence.charts_of,
        id=id,
        zip=zip,
    )
    made.filters.update(
        commit=words.short_commit,
        counted=counted,
        exact=words.exact,
        figure=words.figure,
        heading=words.heading,
        limit=format_limit,
        moment=words.moment,
        stopped=words.stopped,
    )
    return made
