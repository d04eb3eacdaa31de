"""report.html: one file, with no script and nothing to fetch."""

import hashlib
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fairtest.core.measurement import format_limit
from fairtest.core.phrases import counted
from fairtest.gate.results import Results
from fairtest.report import (
    audit_record,
    evidence,
    explanations,
    formatting,
    galleries,
    grid,
    outline,
    panels,
    plots,
    sentences,
    states,
    tables,
)
from fairtest.report.decision import Decision
from fairtest.report.palette import palette

LARGE_AUDIT = 60
"""With more findings than this, the evidence in the appendix is not printed."""
MOST_POINTS = 3


def render(results: Results, stored: str) -> str:
    """The page. `stored` is the text of results.json, whose digest the reviewer signs."""
    decision = Decision(results)
    catalogue = decision.catalogue
    findings = outline.in_page_order(results.checks, catalogue)
    anchors = {id(finding): f"finding-{n}" for n, finding in enumerate(findings, 1)}
    sections = outline.sections(decision)
    references = {model.name for model in results.models if model.reference}
    references.update(each.model for each in findings if each.is_previous and each.model)
    template = environment().get_template("report.html")
    return template.render(
        results=results,
        decision=decision,
        catalogue=catalogue,
        digest=hashlib.sha256(stored.encode()).hexdigest(),
        most_problems=2 * MOST_POINTS,
        first_screen=decision.parts(MOST_POINTS),
        is_large=len(findings) > LARGE_AUDIT,
        anchor=lambda finding: anchors[id(finding)],
        references=sorted(references),
        styles=palette(findings),
        grids=grid.grids(decision),
        sections=sections,
        overflow=outline.overflow(sections, decision),
        overall=audit_record.overall(decision),
        ruled_out=audit_record.ruled_out(results, catalogue),
        limits=audit_record.limits(results, catalogue),
        settings=audit_record.settings(results, catalogue),
        answers=audit_record.answers(results, catalogue),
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
        joined=formatting.joined,
        states=states,
        sentences=sentences,
        explanations=explanations,
        galleries=galleries.galleries,
        sheets=evidence.sheets,
        notes=evidence.notes,
        harm_sheet=evidence.harm_sheet,
        columns_of=tables.columns_of,
        panels=panels.panels,
        sheet_of=tables.sheet_of,
        frame=plots,
        charts_of=evidence.charts_of,
        id=id,
        zip=zip,
    )
    made.filters.update(
        commit=formatting.short_commit,
        counted=counted,
        exact=formatting.exact,
        rounded=formatting.rounded,
        heading=formatting.heading,
        limit=format_limit,
        moment=formatting.moment,
        prose=_prose,
        stopped=formatting.stopped,
    )
    return made


def _prose(text: str) -> Markup:
    """Escaped, with the commands and keys in it shown as code."""
    code, pieces = Markup("<code>{}</code>"), formatting.code_spans(text)
    return Markup().join(code.format(piece) if is_code else piece for piece, is_code in pieces)
