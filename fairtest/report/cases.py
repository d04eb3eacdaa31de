"""A finding for a reader who knows no statistics: who is harmed, and in how many cases."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from fairtest.details import Cell
from fairtest.gate.results import Finding, GroupChange, WaiverRecord
from fairtest.measurement import Harm, format_limit
from fairtest.phrases import listed, quoted
from fairtest.report.catalogue import Catalogue, MetricWords
from fairtest.report.words import capitalised, figure, in_sentence, number, stopped

ERRORS = {"tpr": "misses", "fpr": "false alarms"}
RARE = 0.015
"""Shares that all stay under this are counted in 1,000 cases."""
MOST_GROUPS = 6


class Span(NamedTuple):
    """A figure, and its interval where that is known."""

    value: float
    low: float | None = None
    high: float | None = None

    def taken_from(self, whole: float) -> "Span":
        low, high = (None if x is None else whole - x for x in (self.high, self.low))
        return Span(whole - self.value, low, high)


def span_of(figures: Mapping[str, Cell], key: str) -> Span | None:
    value, low, high = (number(figures.get(key + end)) for end in ("", "_low", "_high"))
    return None if value is None else Span(value, low, high)


def opening(finding: Finding, catalogue: Catalogue) -> str:
    """The sentence that a finding opens with, wherever it is shown."""
    if not finding.measured:
        return stopped(finding.unmeasured[0]) if finding.unmeasured else "There is no interval."
    if finding.state == "regressed":
        return regression(finding, catalogue)
    return _in_cases(finding, catalogue) or _in_general(finding, catalogue)


def figures(finding: Finding) -> str:
    """The estimate against the limit. Only a certified finding is said to be within it."""
    if finding.unmeasured:  # whatever figure there is would mislead
        return f"{finding.model_copy(update={'estimate': None}).sentence()}."
    text = finding.sentence(finding.limit)
    if finding.limit is None or finding.estimate is None:
        return stopped(text)
    limit = f"the limit {format_limit(finding.limit)}"
    if finding.verdict == "fail":
        return f"{text} is {'under' if finding.higher_is_better else 'over'} {limit}."
    return f"{text}{' is within' if finding.state == 'certified' else ', against'} {limit}."


def obstacles(finding: Finding) -> list[str]:
    """Why it could not pass, beyond what its opening says."""
    found = [stopped(each) for each in (*finding.unmeasured[1:], *finding.caveats)]
    is_beyond = finding.limit is not None and finding.is_clearly_beyond(finding.limit)
    if is_beyond and finding.verdict == "inconclusive":
        found.append("Its interval is beyond the limit, but among so many that may be chance.")
    return found


def regression(finding: Finding, catalogue: Catalogue) -> str:
    """What is worse than in the baseline. Empty if nothing is."""
    change = finding.change
    if not (change and change.regression):
        return ""
    losses = [_loss(finding, each, catalogue) for each in change.groups if each.regression]
    if change.estimate_regressed or not losses:
        losses.append(
            f"The {finding.quantity} was {figure(change.previous_estimate)} in the last release, "
            f"and is now {figure(finding.estimate)}."
        )
    return " ".join(losses)


def uncertified(finding: Finding) -> list[str]:
    """The groups that it leaves in doubt: all of them, where the check does not tell them apart."""
    if finding.verdict == "pass":
        return []
    return finding.uncertified_groups if finding.harms else list(finding.groups)


def concerned(finding: Finding) -> str:
    """The groups that are surely beyond the limit if it failed, and otherwise those in doubt."""
    limit, groups = finding.limit, uncertified(finding)
    if finding.verdict == "fail" and limit is not None:
        best = {h.group: h.high if finding.higher_is_better else h.low for h in finding.harms}
        groups = [group for group, end in best.items() if finding.is_beyond(end, limit)]
    return listed(groups, MOST_GROUPS // 2)


def still_possible(finding: Finding) -> str:
    """`a gap of up to 0.170`."""
    if not finding.measured:
        return "any value"
    if finding.higher_is_better:
        return f"a value as low as {figure(finding.worst_case)}"
    noun = finding.form if finding.form in ("gap", "decline") else "value"
    return f"a {noun} of up to {figure(finding.worst_case)}"


def doubt(finding: Finding) -> str:
    """What a finding that neither failed nor was certified leaves open."""
    is_open = finding.verdict == "inconclusive" or finding.state == "screened"
    if not (is_open and finding.measured):
        return ""
    groups = listed([quoted(name) for name in uncertified(finding)], MOST_GROUPS)
    return (
        f"Not certified{f' for {groups}' if groups else ''}: "
        f"{still_possible(finding)} is still possible."
    )


def next_step(finding: Finding) -> str:
    """An inconclusive finding always has one; a fail that blocks, where its check gave one."""
    if finding.verdict != "inconclusive":
        return (finding.advice or "") if finding.verdict == "fail" and finding.blocks else ""
    if not finding.measured:
        return "Remove the cause, and audit again."
    return finding.advice or "Audit more patients, or screen it by a rule that gives the reason."


def waiver_of(finding: Finding) -> str:
    """The waiver that holds for it, or why the one that names it does not."""
    if finding.waiver and finding.blocks:
        return "Its waiver does not cover a regression."
    if waiver := finding.waiver:
        terms = waiver_terms(waiver)
        return stopped(f"Waived until {waiver.expires}{terms and f' ({terms})'}: {waiver.reason}")
    if not (lapsed := finding.lapsed_waiver):
        return ""
    if lapsed.state == "expired":
        return f"Its waiver expired after {lapsed.expires}."
    if lapsed.state == "exceeded":
        return f"Its waiver does not cover this: it is {waiver_terms(lapsed)}."
    return "Its waiver was not applied, since it matches several findings."


def waiver_terms(waiver: WaiverRecord) -> str:
    group = f"only for {listed([quoted(name) for name in waiver.group])}" if waiver.group else ""
    limit = "" if waiver.limit is None else f"only as far as {format_limit(waiver.limit)}"
    return " and ".join(filter(None, [group, limit]))


def _in_cases(finding: Finding, catalogue: Catalogue) -> str:
    check, metric = catalogue[finding.check], catalogue.metric_of(finding)
    if metric and finding.check == "worst_slice" and finding.harms:
        return _of_slice(finding, finding.harms[0], metric)
    if not metric or not check.form:
        return _as_a_share(finding, check.in_cases) if check.in_cases else ""
    harm = _deciding(finding, metric)
    if not harm or harm.estimate is None:
        return ""
    span, where = Span(harm.estimate, harm.low, harm.high), _when(finding, harm.group)
    # Where neither way is better, a harm is a distance, and only the group's figures have a sign.
    signed = finding.groups.get(harm.group, {}) if metric.rises is None else {}
    if check.form == "floor":
        return f"{where}, {_level(span_of(signed, metric.key) or span, metric, finding)}."
    chance = " This may be chance." if span.value > 0 and (span.low or 0) <= 0 else ""
    if check.form == "decline":
        previous = finding.facts.get("previous") or "the previous release"
        span = span_of(signed, "change") or span
        return f"{where}, {_worse(span, metric, finding, f' than with {previous}')}.{chance}"
    if not harm.against:
        return ""
    where += f" rather than {quoted(harm.against)}"
    if by_parts := _by_parts(finding, harm, metric, catalogue):
        return f"{where}, {by_parts}"
    if metric.rises is None and (raw := _difference(finding, harm, metric.key)) and raw.value < 0:
        span = span.taken_from(0)
    return f"{where}, {_worse(span, metric, finding)}.{chance}"


def _of_slice(finding: Finding, harm: Harm, metric: MetricWords) -> str:
    span = Span(harm.estimate or 0.0, harm.low, harm.high)
    signed = span.taken_from(0) if metric.rises is None and _is_under(finding, harm) else span
    text = f"{harm.group}, {_worse(signed, metric, finding, ' than among all patients')}."
    searched = finding.facts.get("slices_searched")
    if (span.low or 0) > 0:
        return f"Where {text} That allows for a search of {searched} slices."
    return f"None of {searched} slices is served worse beyond chance. At worst, where {text}"


def _is_under(finding: Finding, harm: Harm) -> bool:
    raw = _difference(finding, harm, finding.metric or "")
    return raw is not None and raw.value < 0


def _deciding(finding: Finding, metric: MetricWords) -> Harm | None:
    """The harm that is most surely there. The widest may be a small group's noise."""
    if finding.harms:
        return finding.harms[0]
    pairs = [
        (span.low, span, names)
        for row in finding.comparisons
        if (span := span_of(row, "difference")) and span.low is not None
        if isinstance(names := row.get("groups"), list) and len(names) == 2
    ]
    if not pairs:
        return None
    _, span, names = max(pairs, key=lambda pair: pair[0])
    group, against = reversed(names) if metric.rises else names
    return Harm(group=group, against=against, estimate=span.value, low=span.low, high=span.high)


def _by_parts(finding: Finding, harm: Harm, metric: MetricWords, catalogue: Catalogue) -> str:
    """Youden's J as the misses and the false alarms that it is made of."""
    parts = {
        part: raw.taken_from(0) if part.rises else raw
        for part in map(catalogue.metric, metric.parts)
        if (raw := _difference(finding, harm, part.key))
    }
    if not parts or len(parts) < len(metric.parts):
        return ""
    text = ", and ".join(_worse(span, part, finding) for part, span in parts.items()) + "."
    if (harm.low or 0) <= 0:
        return f"{text} Taken together, this may be chance."
    chief = max(parts, key=lambda part: parts[part].value)
    share = parts[chief].value / (harm.estimate or 1)
    if share < 2 / 3:
        return f"{text} Both make the gap."
    errors = ERRORS.get(chief.key, chief.noun)
    return f"{text} The gap is {'all' if share >= 1 else 'mostly'} {errors}."


def _difference(finding: Finding, harm: Harm, key: str) -> Span | None:
    """The harmed group's figure minus the other's."""
    for row in finding.comparisons:
        if span := span_of(row, f"{key}_difference"):
            if row.get("groups") == [harm.group, harm.against]:
                return span
            if row.get("groups") == [harm.against, harm.group]:
                return span.taken_from(0)
    own, other = (
        number(finding.groups.get(name or "", {}).get(key)) for name in (harm.group, harm.against)
    )
    return None if own is None or other is None else Span(own - other)


def _loss(finding: Finding, change: GroupChange, catalogue: Catalogue) -> str:
    metric, where = catalogue.metric(change.metric), _when(finding, change.group)
    if change.now is None or change.previous is None:
        return f"{where}, {metric.noun} is worse than in the last release."
    span = Span(change.now - change.previous, change.low, change.high)
    span = span.taken_from(0) if metric.rises else span
    return f"{where}, {_worse(span, metric, finding, ' than in the last release')}."


def _when(finding: Finding, group: str) -> str:
    return f"When {finding.by} is {quoted(group)}" if finding.by else f"For {quoted(group)}"


def _worse(span: Span, metric: MetricWords, finding: Finding, than: str = "") -> str:
    """`3 more of every 100 effusion cases are missed (2 fewer to 8 more)`. Worse is positive."""
    if metric.in_cases:
        whole = _whole(span)
        value, low, high = (None if x is None else round(x * whole) for x in span)
        amount = f"{abs(value)} {'more' if value > 0 else 'fewer'}" if value else "about as many"
        ends = _ends(span._replace(value=value or 0, low=low, high=high), "more", "fewer")
        return f"{amount} of every {whole:,} {_fill(metric.in_cases, finding)}{than}{ends}"
    worse, better = ("lower", "higher") if metric.rises else ("higher", "lower")
    amount = f"{figure(abs(span.value))} {worse if span.value >= 0 else better}"
    return f"{metric.noun} is {amount}{than}{_ends(span, worse, better)}"


def _ends(span: Span, worse: str, better: str) -> str:
    """An interval never hides that it reaches the other side of zero."""
    if span.low is None or span.high is None:
        return ""
    low, high = figure(abs(span.low)), figure(abs(span.high))
    if span.low >= 0 and span.value > 0:
        return f" ({low} to {high})"
    if span.high <= 0 and span.value < 0:
        return f" ({high} to {low})"
    return f" ({low} {better} to {high} {worse})"


def _level(span: Span, metric: MetricWords, finding: Finding) -> str:
    if metric.in_cases:
        return _frequency(span.taken_from(1) if metric.rises else span, metric.in_cases, finding)
    ends = "" if None in span else f" ({figure(span.low)} to {figure(span.high)})"
    return f"{metric.noun} is {figure(span.value)}{ends}"


def _frequency(span: Span, in_cases: str, finding: Finding) -> str:
    whole = _whole(span)
    value, low, high = (None if x is None else round(max(x, 0) * whole) for x in span)
    ends = "" if None in span else f" ({low} to {high})"
    return f"{value} of every {whole:,} {_fill(in_cases, finding)}{ends}"


def _whole(span: Span) -> int:
    return 1000 if 0 < max(abs(x) for x in span if x is not None) < RARE else 100


def _as_a_share(finding: Finding, in_cases: str) -> str:
    """An estimate that is itself a share of cases, and for a swap the way that answers move."""
    span = Span(finding.estimate or 0.0, finding.low, finding.high)
    text = _frequency(span, in_cases, finding)
    row = finding.comparisons[0] if finding.comparisons else {}
    names = row.get("groups")
    if not (isinstance(names, list) and len(names) == 2):
        return f"{text}."
    text = f"When “{names[0]}” becomes “{names[1]}”, {text}."
    key, called = ("class", f"“{row['class']}”") if "class" in row else ("positive", "positive")
    first, second = (number(row.get(f"{key}_only_{side}")) for side in ("first", "second"))
    if first is None or second is None or not first + second:
        return text
    return (
        f"{text} Of every 100 cases, {100 * first:.0f} are called {called} only with "
        f"“{names[0]}”, and {100 * second:.0f} only with “{names[1]}”."
    )


def _in_general(finding: Finding, catalogue: Catalogue) -> str:
    check = catalogue[finding.check]
    if finding.verdict == "fail":
        if not check.fault:
            return f"{check.name} is beyond its limit."
        first, second = sorted(["higher", "lower"], key=check.fault.find)
        places = {first: f"in one {finding.by or 'patient'} group", second: "in another"}
        return stopped(_fill(capitalised(check.fault), finding, **places))
    if finding.verdict != "inconclusive":
        return ""
    if finding.caveats:
        return f"{check.name} cannot be cleared on this data."
    return f"The data cannot tell whether {in_sentence(check.name)} is within its limit."


def _fill(words: str, finding: Finding, **more: str) -> str:
    """Not str.format, since a user's own words may hold any braces."""
    names = more | {
        "model": finding.model or "The model",
        "label": f"“{finding.label}”" if finding.label else "the condition",
        "by": finding.by or "patient",
    }
    return re.sub(
        r"\{(\w+)\}|([{}])\2", lambda match: match[2] or names.get(match[1], match[0]), words
    )
