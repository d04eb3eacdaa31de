"""The Jinja2 environment that the page and the notebook display share."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from fairtest.measurement import format_limit
from fairtest.phrases import counted
from fairtest.report import evidence, galleries, panels, plots, tables, words
from fairtest.report.catalogue import describe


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
        describe=describe,
        galleries=galleries.galleries,
        sheets=evidence.sheets,
        notes=evidence.notes,
        columns_of=tables.columns_of,
        panels=panels.panels,
        sheet_of=tables.sheet_of,
        frame=plots,
    )
    made.filters.update(
        commit=words.short_commit,
        counted=counted,
        exact=words.exact,
        figure=words.figure,
        heading=words.heading,
        limit=format_limit,
        moment=words.moment,
    )
    made.tests.update(waived=words.is_waived, regressed=words.has_regressed)
    return made
