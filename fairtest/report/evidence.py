"""What stands behind a set of findings, with whatever they share shown once."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from fairtest.core.charts import Chart
from fairtest.core.collate import distinct, grouped, shared
from fairtest.core.measurement import Counts, Measurement
from fairtest.core.phrases import counted
from fairtest.core.stored import Cell
from fairtest.gate.results import Finding
from fairtest.report.catalogue import Catalogue
from fairtest.report.formatting import joined
from fairtest.report.sentences import deciding
from fairtest.report.tables import (
    Listing,
    Record,
    Sheet,
    chart_listing,
    columns_of,
    confusions,
    listing_of,
    name_column,
    record_of,
)

LONGEST_OPEN_TABLE = 30
MOST_LINES = 6
GROUPS = "Values by group"
CASES = "Cases by group (rows of the data, which the rates are made from)"
PREDICTIVE_VALUES = ("ppv", "npv")


@dataclass
class Evidence:
    """What one model's checks of one topic, label and attribute have in common."""

    name: str
    """Tells it from the others beside it. Empty if the report has one model."""
    model: str = ""
    """The first part of the name."""
    members: Sequence[Measurement] = ()
    groups: dict[str, dict[str, Cell]] = field(default_factory=dict)
    metrics: list[str] = field(default_factory=list)
    """The values in `groups` that the findings rest on."""
    chief: list[str] = field(default_factory=list)
    """The groups that the findings' sentences name."""
    facts: dict[str, Cell] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)


def gather(
    measurements: Sequence[Measurement], catalogue: Catalogue, *, name_models: bool
) -> list[Evidence]:
    """One a model, or more where its checks are of different classes or disagree on a value."""
    gathered = []
    for model, alike in grouped(measurements, lambda each: each.model).items():
        shown = model if model and name_models else ""
        sets: list[list[Measurement]] = []
        for each in alike:
            home = next((s for s in sets if all(_agree(each, o, catalogue) for o in s)), None)
            if home is None:
                sets.append([each])
            else:
                home.append(each)
        for of_class, variants in grouped(sets, lambda members: members[0].of_class).items():
            for members, variant in zip(variants, _told_apart(variants), strict=True):
                merged = _merge(joined(shown, of_class, variant), members, catalogue)
                gathered.append(replace(merged, model=shown))
    return gathered


def _told_apart(variants: list[list[Measurement]]) -> list[str]:
    """By their patients, as where one check stopped early; else by their checks, or by number."""
    patients = (sum(filter(None, first.patients.values())) for first, *_ in variants)
    ways = (
        [""] * len(variants),
        [f"measured on {counted(each, 'patient')}" for each in patients],
        [f"measured for {first.check}" for first, *_ in variants],
        [f"measurement {place + 1}" for place in range(len(variants))],
    )
    return next(names for names in ways if len(set(names)) == len(names))


def lift_common(evidence: Sequence[Evidence]) -> Evidence:
    """Take out the tables and charts that one model has under every attribute."""
    common = Evidence(
        evidence[0].name,
        evidence[0].model,
        listings=shared(each.listings for each in evidence),
        charts=shared(each.charts for each in evidence),
    )
    for each in evidence:
        each.listings = [listing for listing in each.listings if listing not in common.listings]
        each.charts = [chart for chart in each.charts if chart not in common.charts]
    return common


def sheets(evidence: Sequence[Evidence]) -> list[Sheet]:
    """One table a title, with the models one under another unless they all agree."""
    made = []
    named = distinct(
        (each.model if listing.of_all_classes else each.name, listing)
        for each in evidence
        for listing in each.listings
    )
    for name, listing in named:
        for sheet in confusions(listing) if listing.is_confusion else []:
            made.append(replace(sheet, title=joined(sheet.title, name)))
    named = [item for item in named if not item[1].is_confusion]
    for title, alike in grouped(named, lambda item: item[1].title).items():
        first = alike[0][1]
        if len(alike) == len(evidence) > 1 and all(listing == first for _, listing in alike):
            title, alike = f"{title}, the same for each model", [("", first)]
        rows = [(name, record) for name, listing in alike for record in listing.records]
        columns = columns_of([record for _, record in rows], first.shares)
        if any(name for name, _ in rows):
            names = [name or "all classes" for name, _ in rows]
            are_models = set(names) <= {each.model for each in evidence}
            columns.insert(0, name_column("Model" if are_models else "For", names))
        long = len(rows) > LONGEST_OPEN_TABLE
        made.append(Sheet(title, columns, first.minor or long, first.file * long))
    return sorted(made, key=lambda sheet: sheet.folded)


def charts_of(evidence: Sequence[Evidence]) -> list[tuple[str, Chart]]:
    return [(each.name, chart) for each in evidence for chart in each.charts]


def notes(evidence: Sequence[Evidence]) -> list[tuple[str, str]]:
    """Each note with the name of its model, unless it holds for all of them."""
    common = shared(each.notes for each in evidence)
    own = [(each.name, note) for each in evidence for note in each.notes if note not in common]
    return [("", note) for note in common] + own


def harm_records(found: Measurement, catalogue: Catalogue, limit: float | None) -> list[Record]:
    """A row for each comparison, with the one interval that its sentence gives too."""
    metric, form = catalogue.metric_of(found), catalogue[found.check].form
    sides = catalogue[found.check].topic.sides
    own, other = sides or ((metric.title if metric else "Value"), "The other's")
    own, other = (f"{own} now", "Before") if form == "decline" else (own, other)
    quantity = form if form in ("gap", "decline") else "estimate"
    records: list[dict[str, Cell]] = []
    for place, harm in enumerate(found.harms):
        near, far = (harm.low, harm.high)[:: -1 if found.higher_is_better else 1]
        is_open = limit is not None and (far is None or found.is_beyond(far, limit))
        if place and form == "gap" and (harm.estimate or 0) < 0 and not is_open:
            continue  # It would only mirror another row.
        record: dict[str, Cell] = {"group": harm.group, "against": harm.against}
        record |= {"class": harm.of_class, "condition": harm.condition or None}
        record |= {} if form == "floor" else {own: harm.value, other: harm.other}
        record |= {quantity: harm.estimate, f"{quantity}_low": harm.low}
        record[f"{quantity}_high"] = harm.high
        if limit is not None:
            beside = (
                "beyond" if found.is_beyond(near, limit) else "in doubt" if is_open else "within"
            )
            record["against_the_limit"] = beside
        records.append(record)
    used = {key for record in records for key, cell in record.items() if cell is not None}
    return [{key: cell for key, cell in each.items() if key in used} for each in records]


def harm_sheet(
    found: Measurement, catalogue: Catalogue, limit: float | None, *, folded: bool
) -> Sheet:
    """Who is harmed. What was not measured shows no values, since they would mislead."""
    records = harm_records(found, catalogue, limit) if found.measured else []
    is_long = len(records) > LONGEST_OPEN_TABLE
    title = "Each comparison, surest first"
    return Sheet(title, columns_of(records), folded or is_long, "harms.csv" * (folded or is_long))


def focused(chart: Chart, chief: Sequence[str]) -> Chart:
    """Of a chart with many lines, those about the `chief` groups. Its title says so."""
    if len(chart.series) <= MOST_LINES:
        return chart
    kept = [each for each in chart.series if set(each.groups or [each.name]) <= set(chief)]
    if not (kept := kept[:MOST_LINES]):
        return chart
    title = f"{chart.title} ({len(kept)} of {len(chart.series)} drawn)"
    return chart.model_copy(update={"series": kept, "title": title})


def _own_groups(found: Measurement, catalogue: Catalogue) -> dict[str, dict[str, Cell]]:
    """A decline's values are about two models, and have a table of their own."""
    return {} if catalogue[found.check].form == "decline" else found.groups


def _agree(one: Measurement, other: Measurement, catalogue: Catalogue) -> bool:
    theirs = _own_groups(other, catalogue)
    return one.of_class == other.of_class and all(
        theirs.get(name, {}).get(key, value) == value
        for name, values in _own_groups(one, catalogue).items()
        for key, value in values.items()
    )


def _merge(name: str, members: list[Measurement], catalogue: Catalogue) -> Evidence:
    groups: dict[str, dict[str, Cell]] = {}
    for member in members:
        for group, values in _own_groups(member, catalogue).items():
            groups[group] = groups.get(group, {}) | values
    told = (deciding(e) if isinstance(e, Finding) else next(iter(e.harms), None) for e in members)
    chief = distinct(name for h in told if h for name in (h.group, h.against) if name)
    # Every gap that is surely there has the charts across thresholds. They explain a block.
    explains = any(not isinstance(each, Finding) or each.verdict != "pass" for each in members)
    charts = distinct(
        focused(chart, chief)
        for each in members
        for chart in each.charts
        if explains or chart.kind != "thresholds"
    )
    listings = [
        *_by_group(groups, has_counts=any(each.counts for each in members)),
        *_comparisons(members, catalogue),
        *distinct(
            listing_of(table, of_all_classes=bool(each.of_class))
            for each in members
            for table in each.tables
            if not (each.previous and each.of_class)  # It would give each loss a second interval.
        ),
        *(chart_listing(chart) for chart in charts if chart.kind == "response"),
    ]
    metrics = [metric for each in members if (metric := catalogue.metric_of(each))]
    return Evidence(
        name,
        members=members,
        groups=groups,
        metrics=distinct(key for metric in metrics for key in (metric.key, *metric.parts)),
        chief=chief,
        facts=dict(shared(list(each.facts.items()) for each in members)),
        notes=shared(each.notes for each in members),
        listings=[listing for listing in listings if listing.records],
        charts=charts,
    )


def _by_group(groups: dict[str, dict[str, Cell]], *, has_counts: bool) -> list[Listing]:
    """Where there are counts of cases, they and what follows from them stand apart."""
    ends = [key + end for key in PREDICTIVE_VALUES for end in ("", "_low", "_high")]
    apart = [*Counts._fields, *ends] if has_counts else []
    cases, rest = [], []
    for group, values in groups.items():
        cases.append(record_of([("group", group), *((k, values[k]) for k in apart if k in values)]))
        rest.append(
            record_of([("group", group), *(i for i in values.items() if i[0] not in apart)])
        )
    file = "groups.csv"
    return [Listing(CASES, cases * has_counts, file=file), Listing(GROUPS, rest, file=file)]


def _comparisons(members: list[Measurement], catalogue: Catalogue) -> list[Listing]:
    topic = catalogue[members[0].check].topic
    column, title = topic.aside or ("", "")
    usual: list[Record] = []
    aside: list[Record] = []
    # A metric's pairs are its harms. Its `comparisons` would give each a second interval.
    for member in (each for each in members if not (each.metric and each.harms)):
        check = [("check", catalogue[member.check].name)] if members[1:] else []
        for row in member.comparisons:
            pairs = [(key, cell) for key, cell in row.items() if key != column]
            (aside if row.get(column) else usual).append(record_of(check + pairs))
    return [
        Listing(topic.comparisons, usual, topic.minor_comparisons, file="comparisons.csv"),
        Listing(title, aside, file="comparisons.csv"),
    ]
