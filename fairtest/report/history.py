"""Each group's values and each finding, over the stored results of several releases."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from fairtest.core.charts import Series, Table
from fairtest.core.collate import distinct
from fairtest.core.measurement import GroupValue, Scope
from fairtest.core.phrases import counted, listed
from fairtest.core.stored import Cell
from fairtest.gate.results import Finding, Results
from fairtest.report.document import Document, Section, trend
from fairtest.report.formatting import exact, heading, joined, rounded
from fairtest.report.sentences import limit_of

Release = dict[Scope, Finding]
"""Where a release has one candidate, its model has no name here, since that often changes."""


def history_document(named: Mapping[str, Results]) -> Document:
    names, stored = list(named), list(named.values())
    is_one_line = all(len(each.candidates) <= 1 for each in stored)
    releases = [_findings(each, is_one_line) for each in stored]
    subjects = distinct(scope[1:4] for release in releases for scope in release)
    changes = [
        f"{name}: {change}"
        for name, (old, new), (then, now) in zip(
            names[1:], pairwise(stored), pairwise(releases), strict=True
        )
        for change in _changes(old, new, then, now)
    ]
    return Document(
        f"History of {counted(len(names), 'release')}",
        "A history gates nothing. Brackets and bars are 95% intervals.",
        [
            Section("Releases", tables=[_releases(named)]),
            Section("What changed, besides the model", changes or ["Nothing that is recorded."]),
            *(_section(subject, names, releases) for subject in subjects),
        ],
    )


def _findings(results: Results, is_one_line: bool) -> Release:
    """A decline is left out: the groups' own values show it."""
    return {
        each.scope._replace(model=None if is_one_line else each.model): each
        for each in results.checks
        if each.form != "decline" and each.model in (None, *results.candidates)
    }


def _releases(named: Mapping[str, Results]) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            listed(each.candidates),
            f"{each.runs[0].started:%Y-%m-%d}" if each.runs else "",
            ", ".join(f"{data.patients:,}" for data in each.datasets[:1]),
            each.gate + " (partial)" * bool(each.partial) + " (demonstration)" * each.demonstration,
        ]
        for name, each in named.items()
    ]
    return Table(title="", columns=["Release", "Model", "Audited", "Patients", "Gate"], rows=rows)


def _changes(old: Results, new: Results, then: Release, now: Release) -> Iterator[str]:
    if old.runs and new.runs and new.runs[0].started.timestamp() < old.runs[0].started.timestamp():
        yield "it was audited before the release that is listed before it."
    if {data.fingerprint for data in old.datasets} != {data.fingerprint for data in new.datasets}:
        yield "the data changed, which alone can move a value."
    changed = defaultdict(list)
    for scope in [scope for scope in now if scope in then]:
        was, is_now = (_settings(each[scope]) for each in (then, now))
        for key in sorted(was.keys() & is_now.keys() | {"threshold", "target_fpr", "target_tpr"}):
            if (before := was.get(key)) != (after := is_now.get(key)):
                before, after = ("none" if x is None else exact(x) for x in (before, after))
                changed[f"{key} changed from {before} to {after}"].append(scope)
    for text, scopes in changed.items():
        yield f"{text}, in {listed([*map(str, scopes)], 3)}."
    for text, one, other in (("new", now, then), ("no longer measured", then, now)):
        if scopes := [scope for scope in one if scope not in other]:
            yield f"{text}: {listed([*map(str, scopes)], 3)}."


def _settings(finding: Finding) -> dict[str, Cell]:
    prompt = {f"prompt's {key}": value for key, value in finding.prompt or ()}
    terms = {"limit": finding.limit, "role": finding.role}
    stated = None if finding.default_bound else finding.up_to
    return finding.settings | prompt | terms | {"up_to": stated}


def _section(
    subject: tuple[str | None, ...], names: Sequence[str], releases: Sequence[Release]
) -> Section:
    """One model, label and attribute."""
    scopes = distinct(scope for each in releases for scope in each if scope[1:4] == subject)
    values: defaultdict[str, defaultdict[str, list[GroupValue | None]]]
    values = defaultdict(lambda: defaultdict(lambda: [None] * len(releases)))
    for at, release in enumerate(releases):
        for value in (v for scope in scopes if scope in release for v in release[scope].values):
            values[joined(heading(value.metric), value.of_class)][value.group][at] = value

    rows: list[list[Cell]] = []
    charts = []
    for metric, groups in values.items():
        rows += [
            [f"{metric}, {name}", *map(_cell, own), _moved(own)] for name, own in groups.items()
        ]
        lines = [_series(*each) for each in groups.items()]
        charts.append(trend("Groups", metric, "Release", names, lines, None))
    for scope in scopes:
        found = [release.get(scope) for release in releases]
        measured = [each if each and each.measured else None for each in found]
        last = next(each for each in reversed(found) if each)
        cells = [
            f"{_cell(m)} {f.state}" if f else "-" for m, f in zip(measured, found, strict=True)
        ]
        limit = "" if last.limit is None else f", limit {limit_of(last, '>=')}"
        rows.append([scope.check + limit, *cells, _moved(measured)])
        if any(measured):
            lines = [_series("", measured)]
            charts.append(trend("Findings", scope.check, "Release", names, lines, last.limit))
    title = ", ".join(filter(None, [*subject[:2], subject[2] and f"by {subject[2]}"]))
    table = Table(title="", columns=["", *names, "First to last"], rows=rows)
    return Section(title or "The whole audit", tables=[table], charts=charts)


def _cell(value: GroupValue | Finding | None) -> str:
    if value is None or value.estimate is None:
        return "-"
    return f"{rounded(value.estimate)} [{rounded(value.low)}, {rounded(value.high)}]"


def _moved(values: Sequence[GroupValue | Finding | None]) -> str:
    known = [each.estimate for each in values if each and each.estimate is not None]
    return f"{known[-1] - known[0]:+z.3f}" if known[1:] else ""


def _series(name: str, values: Sequence[GroupValue | Finding | None]) -> Series:
    y, low, high = zip(
        *((each.estimate, each.low, each.high) if each else (None,) * 3 for each in values),
        strict=True,
    )
    return Series(name=name, x=list(range(len(y))), y=list(y), low=list(low), high=list(high))
