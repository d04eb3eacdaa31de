"""What `fairtest monitor` says. The absence of an alarm is never called a pass."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from fairtest.core.charts import Chart, Series, Table
from fairtest.core.check import CHECKS
from fairtest.core.collate import distinct
from fairtest.core.measurement import format_limit
from fairtest.core.metrics import METRICS
from fairtest.core.phrases import counted, listed, quoted
from fairtest.core.stored import Cell
from fairtest.gate.monitor.results import Alarm, Decisions, MonitoredFinding, Monitoring
from fairtest.gate.results import Subject
from fairtest.report.document import Document, Section, trend
from fairtest.report.formatting import joined

UNEVEN_LABELLING = 0.1
"""A difference between the shares of flagged and of other rows that have a label."""


def monitoring_document(found: Monitoring) -> Document:
    last, data = len(found.periods) - 1, found.dataset
    ended = [(f, alarm) for f in found.findings for alarm in f.alarms if alarm.until < last]
    return Document(
        f"Monitoring of {listed(distinct(str(each.model) for each in found.findings))}: "
        f"{counted(data.rows, 'row')} from {counted(data.patients, 'patient')}, "
        f"{_span(found, 0, last)}" + (" (synthetic data)" if data.synthetic else ""),
        _headline(found),
        [
            Section("Alarms", [_alarm(found, *each) for each in found.alarms]),
            Section("Earlier alarms, now ended", [_alarm(found, *each) for each in ended]),
            Section("Flag rates", list(_flag_rates(found))),
            Section("What the last look could see", _promise(found), [_findings(found)]),
            Section("Missing data", list(_missing(found))),
            Section("What was monitored", list(_basis(found))),
            Section("Trends", charts=list(_charts(found))),
        ],
        "fail" if found.alarms else "inconclusive",
    )


def _headline(found: Monitoring) -> str:
    when, blind = found.periods[-1], sum(each.detectable is None for each in found.findings)
    if found.alarms:
        said = f"ALARM at {when}, in {counted(len({f.scope for f, _ in found.alarms}), 'finding')}."
    elif blind == len(found.findings):
        said = f"Nothing could be measured at {when}: there are too few labelled patients."
    else:
        said = f"No alarm at {when}. That is not a pass."
        said += f" {counted(blind, 'finding')} could not be measured." if blind else ""
    if any(each.changes for each in found.flag_rates):
        said += " Flag rates have changed."
    if since := found.periods_since:
        said += f" There are no rows for the {counted(since, found.period)} since {when}."
    return said + (" The horizon has run out." if len(found.periods) > found.horizon else "")


def _alarm(found: Monitoring, finding: MonitoredFinding, alarm: Alarm) -> str:
    title = METRICS[finding.metric].title + (f" for {alarm.of_class}" if alarm.of_class else "")
    when = f"in {_span(found, alarm.since, alarm.until)}"
    if alarm.until == len(found.periods) - 1:
        when = f"since {found.periods[alarm.since]}"
    said = (
        f"{finding.scope}, {when}: over {_span(found, alarm.first_period, alarm.last_period)}, "
        f"{title} was {alarm.value:z.3f} in {quoted(alarm.group)}"
    )
    if alarm.against is not None:
        said += f" and {alarm.other:z.3f} in {quoted(alarm.against)}. The gap of"
        said += f" {alarm.estimate:.3f} is at least"
    else:
        said += f". It is at {'most' if alarm.bound < alarm.limit else 'least'}"
    said += (
        f" {alarm.bound:z.3f}, allowing for all looks; the limit is {format_limit(alarm.limit)}."
    )
    than = "the limit" if alarm.against is None else f"the rate of {quoted(alarm.against)}"
    for metric, (extra, cases) in alarm.extra_cases.items():
        what = CHECKS[METRICS[metric].check_name("gap")].in_cases.format(
            label=alarm.of_class or finding.label or "it"
        )
        more = "more" if extra >= 0 else "fewer"
        said += f" About {abs(extra):,} {more} {what} than at {than}, out of {cases:,}."
    if not alarm.extra_cases:
        said += f" That concerns {counted(alarm.rows, 'case')} of {quoted(alarm.group)}."
    if alarm.last_period < alarm.until:
        said += " It stood after that for lack of new labels."
    return f"{said} The harm probably began in {found.periods[alarm.began]}."


def _flag_rates(found: Monitoring) -> Iterator[str]:
    last = len(found.periods) - 1
    for each in found.flag_rates:
        then = "at the release" if each.against == "release" else "in the first periods"
        subject = _subject(each)
        for change in each.changes:
            yield (
                f"{subject}: {change.now:.0%} of {quoted(change.group)} were flagged over "
                f"{_span(found, change.first_period, last)}, against {change.before:.0%} {then}."
            )
        if each.uncompared_groups:
            groups = listed(each.uncompared_groups)
            yield f"{subject}: too few patients of {groups} to compare, now or {then}."
    if any(each.changes for each in found.flag_rates):
        yield (
            "A flag rate also moves with prevalence, so this raises no alarm. Get labels for a "
            "random sample of these groups' recent cases, to see whether errors have changed."
        )
    elif found.flag_rates:
        yield "No change was found beyond noise. Flag rates seldom show a fall in sensitivity."
    if any(each.against != "release" for each in found.flag_rates):
        yield "To compare with the release, set `reference` under [monitor] to its results.json."


def _promise(found: Monitoring) -> list[str]:
    looks, horizon = len(found.periods), found.horizon
    if looks <= horizon:
        return [
            f"This is look {looks} of {horizon}. For a model within its limits, the chance of any "
            f"false alarm in all {horizon} is at most 5%."
        ]
    return [
        f"The horizon of {counted(horizon, 'look')} ran out with {found.periods[horizon - 1]}, so "
        "the 5% bound on false alarms no longer holds. Audit the model again, and monitor the rows "
        "from then on."
    ]


def _findings(found: Monitoring) -> Table:
    alarmed = [finding for finding, _ in found.alarms]

    def row(each: MonitoredFinding) -> list[Cell]:
        state = "not measured" if each.detectable is None else "no alarm"
        if each.exempt:
            state += f" (waived or only reported: {listed(each.exempt, 4)})"
        state = "ALARM" if each in alarmed else state
        return [str(each.scope), format_limit(each.limit), state, _detectable(each)]

    columns = ["Finding", "Limit", "State", "Would find, with 80% power"]
    return Table(title="", columns=columns, rows=[row(each) for each in found.findings])


def _detectable(finding: MonitoredFinding) -> str:
    metric = METRICS[finding.metric]
    low, high = (0, metric.scale) if finding.is_gap else metric.range
    best, worst = (
        f"{'a gap' if finding.is_gap else 'a value'} of {each:.2f}"
        if each is not None and low < each < high
        else "nothing"
        for each in (finding.detectable_at_best, finding.detectable)
    )
    return best if best == worst else f"{best}; in the smallest groups, {worst}"


def _missing(found: Monitoring) -> Iterator[str]:
    every, *parts = found.coverage
    if empty := _spans(found, [not rows for rows in every.rows]):
        yield f"No rows in {empty}."
    for each in parts:
        gaps = [bool(n and not own) for n, own in zip(every.rows, each.rows, strict=True)]
        if each.label and any(gaps):
            yield f"No row has a label for {each.label} in {_spans(found, gaps)}."
        elif each.group is not None and any(gaps):
            yield f"No rows of {each.by} {quoted(each.group)} in {_spans(found, gaps)}."
    unmeasured = [each for each in found.findings if each.unmeasured_groups]
    for key in distinct((each.label, each.by, each.unmeasured_groups) for each in unmeasured):
        checks = [f.check for f in unmeasured if (f.label, f.by, f.unmeasured_groups) == key]
        yield (
            f"Not measured, for too few recent patients with a label: {key[1]} {listed(key[2])}, "
            f"in {listed(distinct(checks))}"
            + (f" of {key[0]}. Label more of their cases." if key[0] else ".")
        )
    for decisions in found.decisions:
        yield from _doubts(decisions)


def _doubts(recent: Decisions) -> Iterator[str]:
    subject, others = joined(recent.model, recent.label), recent.rows - recent.flagged
    if recent.unanswered:
        yield f"{subject}: no answer in {recent.unanswered:,} of {recent.rows:,} recent rows."
    if not (recent.flagged and others):
        which = "every" if recent.flagged else "no"
        yield f"{subject}: {which} recent row is flagged, so no gap can show. Check the threshold."
        return
    of_flagged = recent.flagged_and_labelled / recent.flagged
    of_others = (recent.labelled - recent.flagged_and_labelled) / others
    if abs(of_flagged - of_others) > UNEVEN_LABELLING:
        yield (
            f"{subject}: {of_flagged:.0%} of recent flagged rows have a label, and {of_others:.0%} "
            "of the others, which distorts the error rates. Label a random sample."
        )


def _basis(found: Monitoring) -> Iterator[str]:
    for each in found.decisions:
        at = f"the threshold {each.point.threshold}"
        at = "a threshold for each group" if each.point.by_group else at
        at = f"at {at}" if each.point.source == "deployed" else "on the model's own decisions"
        yield f"{joined(each.model, each.label)} is judged {at}."
    if found.not_monitored:
        yield f"Not monitored: {'; '.join(found.not_monitored)}."
    for out in found.dataset.left_out:
        yield f"In no error rate: {counted(out.rows, 'row')} ({out.reason})."
    yield from found.dataset.notes


def _charts(found: Monitoring) -> Iterator[Chart]:
    """One for each metric, though a gap and a floor may share it."""
    drawn: dict[tuple[str, str], tuple[list[Series], float | None]] = {}
    for each in sorted(found.findings, key=lambda each: not each.is_gap):
        for of_class, series in each.trends.items():
            title = joined(METRICS[each.metric].title, of_class)
            drawn[_subject(each), title] = series, None if each.is_gap else each.limit
    for rates in found.flag_rates:
        drawn.setdefault((_subject(rates), METRICS["selection_rate"].title), (rates.trends, None))
    for (subject, title), (series, limit) in drawn.items():
        if any(value is not None for each in series for value in each.y):
            yield trend(subject, title, found.period.capitalize(), found.periods, series, limit)


def _subject(of: Subject) -> str:
    return f"{joined(of.model, of.label)}, by {of.by}"


def _span(found: Monitoring, first: int, last: int) -> str:
    return " to ".join(distinct([found.periods[first], found.periods[last]]))


def _spans(found: Monitoring, chosen: Sequence[bool]) -> str:
    runs = [list(run) for kept, run in groupby(range(len(chosen)), chosen.__getitem__) if kept]
    return listed([_span(found, run[0], run[-1]) for run in runs])
