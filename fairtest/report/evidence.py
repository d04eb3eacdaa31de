"""What stands behind a set of findings, with whatever they share shown once."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from fairtest.core.charts import Chart
from fairtest.core.collate import distinct, grouped, shared
from fairtest.core.measurement import Measurement
from fairtest.core.stored import Cell
from fairtest.gate.results import Change
from fairtest.report.catalogue import Catalogue, MetricWords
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
from fairtest.report.words import class_of, joined, number

LONGEST_OPEN_TABLE = 30
GROUPS = "Figures by group"
CASES = "Cases by group (rows of the data, which the rates are made from)"
COUNTS = ("tp", "fn", "fp", "tn")
PREDICTIVE_VALUES = ("ppv", "npv")
CHANGES = "Before and after, on the same patients"
CONTRAST = "The same tests for the disease contrast (never gates)"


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
    """The figures in `groups` that the findings rest on."""
    facts: dict[str, Cell] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)


def gather(
    measurements: Sequence[Measurement], catalogue: Catalogue, *, name_models: bool
) -> list[Evidence]:
    """One a model, or more where its checks are of different classes or disagree on a figure."""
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
        for of_class, variants in grouped(sets, lambda members: class_of(members[0])).items():
            for place, members in enumerate(variants, 1):
                variant = f"variant {place}" if variants[1:] else None
                merged = _merge(joined(shown, of_class, variant), members, catalogue)
                gathered.append(replace(merged, model=shown))
    return gathered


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
        made.append(
            Sheet(title, columns, first.minor or long, not (first.minor and long), first.chief)
        )
    return sorted(made, key=lambda sheet: sheet.folded)


def charts_of(evidence: Sequence[Evidence]) -> list[tuple[str, Chart]]:
    return [(each.name, chart) for each in evidence for chart in each.charts]


def notes(evidence: Sequence[Evidence]) -> list[tuple[str, str]]:
    """Each note with the name of its model, unless it holds for all of them."""
    common = shared(each.notes for each in evidence)
    own = [(each.name, note) for each in evidence for note in each.notes if note not in common]
    return [("", note) for note in common] + own


def changes(found: Measurement, catalogue: Catalogue) -> list[Record]:
    """For a decline, each group's figure under the previous model and under this one."""
    metric = catalogue.metric_of(found)
    if not metric or catalogue[found.check].form != "decline":
        return []
    records: list[Record] = []
    for group, figures in found.groups.items():
        keys = ("before", "after", "change", "change_low", "change_high")
        low, high = number(figures.get("change_low")), number(figures.get("change_high"))
        reading = _reading(low, high, metric)
        own = {key: figures.get(key) for key in keys}
        records.append({"measure": metric.title, "group": group, **own, "reading": reading})
    return records


def since_baseline(change: Change, catalogue: Catalogue) -> list[Record]:
    """Each group's figures in the last release and in this one."""
    records: list[Record] = []
    for each in change.groups:
        metric = catalogue.metric(each.metric)
        records.append(
            {
                "measure": metric.title,
                "group": each.group,
                "before": each.previous,
                "after": each.now,
                "change": None
                if each.now is None or each.previous is None
                else each.now - each.previous,
                "change_low": each.low,
                "change_high": each.high,
                "reading": "regressed"
                if each.regression
                else _reading(each.low, each.high, metric),
            }
        )
    return records


def _reading(low: float | None, high: float | None, metric: MetricWords) -> str:
    if low is None or high is None:
        return "not measured"
    if low <= 0 <= high:
        return "within noise"
    if metric.rises is None:
        return "higher" if low > 0 else "lower"
    return "better" if (low > 0) == metric.rises else "worse"


def _own_groups(found: Measurement, catalogue: Catalogue) -> dict[str, dict[str, Cell]]:
    """A decline's figures are about two models, and have a table of their own."""
    return {} if catalogue[found.check].form == "decline" else found.groups


def _agree(one: Measurement, other: Measurement, catalogue: Catalogue) -> bool:
    theirs = _own_groups(other, catalogue)
    return class_of(one) == class_of(other) and all(
        theirs.get(name, {}).get(key, value) == value
        for name, figures in _own_groups(one, catalogue).items()
        for key, value in figures.items()
    )


def _merge(name: str, members: list[Measurement], catalogue: Catalogue) -> Evidence:
    groups: dict[str, dict[str, Cell]] = {}
    for member in members:
        for group, figures in _own_groups(member, catalogue).items():
            groups[group] = groups.get(group, {}) | figures
    charts = distinct(chart for each in members for chart in each.charts)
    listings = [
        Listing(CHANGES, [row for each in members for row in changes(each, catalogue)], chief=True),
        *_by_group(groups),
        *_comparisons(members, catalogue),
        *distinct(
            listing_of(table, of_all_classes=bool(class_of(each)))
            for each in members
            for table in each.tables
        ),
        *(chart_listing(chart) for chart in charts if chart.kind == "response"),
    ]
    metrics = [metric for each in members if (metric := catalogue.metric_of(each))]
    return Evidence(
        name,
        members=members,
        groups=groups,
        metrics=distinct(key for metric in metrics for key in (metric.key, *metric.parts)),
        facts=dict(shared(list(each.facts.items()) for each in members)),
        notes=shared(each.notes for each in members),
        listings=[listing for listing in listings if listing.records],
        charts=charts,
    )


def _by_group(groups: dict[str, dict[str, Cell]]) -> list[Listing]:
    """Where there are counts of cases, they and what follows from them stand apart."""
    has_counts = all(set(COUNTS) <= figures.keys() for figures in groups.values())
    ends = [key + end for key in PREDICTIVE_VALUES for end in ("", "_low", "_high")]
    apart = [*COUNTS, *ends] if has_counts else []
    cases, rest = [], []
    for group, figures in groups.items():
        cases.append(
            record_of([("group", group), *((k, figures[k]) for k in apart if k in figures)])
        )
        rest.append(
            record_of([("group", group), *(i for i in figures.items() if i[0] not in apart)])
        )
    return [Listing(CASES, cases if has_counts else [], chief=True), Listing(GROUPS, rest)]


def _comparisons(members: list[Measurement], catalogue: Catalogue) -> list[Listing]:
    topic = catalogue[members[0].check].topic
    gating: list[Record] = []
    contrast: list[Record] = []
    for member in members:
        check = [("check", catalogue[member.check].name)] if members[1:] else []
        for row in member.comparisons:
            flag = row.get("contrast")
            pairs = [item for item in row.items() if item != ("contrast", bool(flag))]
            (contrast if flag is True else gating).append(record_of(check + pairs))
    return [
        Listing(topic.comparisons, gating, topic.minor_comparisons),
        Listing(CONTRAST, contrast),
    ]
