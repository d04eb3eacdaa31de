"""What stands behind a set of findings, with whatever they share shown once."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from fairtest.collate import distinct, grouped, shared
from fairtest.details import Cell, Chart
from fairtest.measurement import Measurement
from fairtest.report.catalogue import describe
from fairtest.report.tables import (
    Listing,
    Record,
    Sheet,
    columns_of,
    listing_of,
    name_column,
    record_of,
)
from fairtest.report.words import joined

LONGEST_OPEN_TABLE = 30
GROUPS = "Figures by group"
CONTRAST = "The same tests for the disease contrast (never gates)"


@dataclass
class Evidence:
    """What one model's checks of one topic, label and attribute have in common."""

    name: str
    """Tells it from the others beside it. Empty if the report has one model."""
    members: Sequence[Measurement] = ()
    groups: dict[str, dict[str, Cell]] = field(default_factory=dict)
    facts: dict[str, Cell] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)


def gather(measurements: Sequence[Measurement], *, name_models: bool) -> list[Evidence]:
    """One a model, or more where its checks disagree on a figure, as they do at two thresholds."""
    gathered = []
    for model, alike in grouped(measurements, lambda each: each.model).items():
        sets: list[list[Measurement]] = []
        for each in alike:
            home = next((s for s in sets if all(_agree(each, other) for other in s)), None)
            if home is None:
                sets.append([each])
            else:
                home.append(each)
        for number, members in enumerate(sets, 1):
            name = joined(model if name_models else None, f"variant {number}" if sets[1:] else None)
            gathered.append(_merge(name, members))
    return gathered


def lift_common(evidence: Sequence[Evidence]) -> Evidence:
    """Take out the tables and charts that one model has under every attribute."""
    common = Evidence(
        evidence[0].name,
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
    named = [(each.name, listing) for each in evidence for listing in each.listings]
    for title, alike in grouped(named, lambda item: item[1].title).items():
        first = alike[0][1]
        if len(alike) == len(evidence) > 1 and all(listing == first for _, listing in alike):
            title, alike = f"{title}, the same for each model", [("", first)]
        rows = [(name, record) for name, listing in alike for record in listing.records]
        columns = columns_of([record for _, record in rows])
        if any(name for name, _ in rows):
            columns.insert(0, name_column("Model", (name for name, _ in rows)))
        long = len(rows) > LONGEST_OPEN_TABLE
        made.append(Sheet(title, columns, first.minor or long, printed=not (first.minor and long)))
    return sorted(made, key=lambda sheet: sheet.folded)


def notes(evidence: Sequence[Evidence]) -> list[tuple[str, str]]:
    """Each note with the name of its model, unless it holds for all of them."""
    common = shared(each.notes for each in evidence)
    own = [(each.name, note) for each in evidence for note in each.notes if note not in common]
    return [("", note) for note in common] + own


def _agree(one: Measurement, other: Measurement) -> bool:
    return all(
        other.groups.get(name, {}).get(key, value) == value
        for name, figures in one.groups.items()
        for key, value in figures.items()
    )


def _merge(name: str, members: list[Measurement]) -> Evidence:
    groups: dict[str, dict[str, Cell]] = {}
    for member in members:
        for group, figures in member.groups.items():
            groups[group] = groups.get(group, {}) | figures
    rows = [record_of([("group", group), *figures.items()]) for group, figures in groups.items()]
    tables = distinct(listing_of(table) for each in members for table in each.tables)
    listings = [Listing(GROUPS, rows), *_comparisons(members), *tables]
    return Evidence(
        name,
        members,
        groups,
        facts=dict(shared(list(each.facts.items()) for each in members)),
        notes=shared(each.notes for each in members),
        listings=[listing for listing in listings if listing.records],
        charts=distinct(chart for each in members for chart in each.charts),
    )


def _comparisons(members: list[Measurement]) -> list[Listing]:
    topic = describe(members[0].check).topic
    gating: list[Record] = []
    contrast: list[Record] = []
    for member in members:
        check = [("check", describe(member.check).name)] if members[1:] else []
        for row in member.comparisons:
            flag = row.get("contrast")
            pairs = [item for item in row.items() if item != ("contrast", bool(flag))]
            (contrast if flag is True else gating).append(record_of(check + pairs))
    return [
        Listing(topic.comparisons, gating, topic.minor_comparisons),
        Listing(CONTRAST, contrast),
    ]
