"""A finding for a reader who knows no statistics: who is harmed, and in how many cases."""

from fairtest.core.measurement import Harm, format_limit
from fairtest.core.phrases import listed, quoted
from fairtest.gate.results import Finding, GroupChange, WaiverRecord
from fairtest.report import prompt_cases
from fairtest.report.catalogue import Catalogue, MetricWords
from fairtest.report.frequencies import Span, filled, level, span_of, when, worse_by
from fairtest.report.words import capitalised, figure, in_sentence, number, stopped

ERRORS = {"tpr": "misses", "fpr": "false alarms"}
MOST_GROUPS = 6
LONGEST_LIST = 100


def opening(finding: Finding, catalogue: Catalogue) -> str:
    """The sentence that a finding opens with, wherever it is shown."""
    if not finding.measured:
        return stopped(finding.unmeasured[0]) if finding.unmeasured else "There is no interval."
    if finding.state == "regressed":
        return regression(finding, catalogue, most=2)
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


def regression(finding: Finding, catalogue: Catalogue, most: int = MOST_GROUPS) -> str:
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
    more = f" Other figures that are worse: {len(losses) - most}." if losses[most:] else ""
    return " ".join(losses[:most]) + more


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
    return named(groups, len(finding.groups))


def named(groups: list[str], among: int) -> str:
    """As many names as are quickly read."""
    names = [quoted(name) for name in groups]
    if len(groups) == among > 1 and len(listed(names)) > LONGEST_LIST:
        return f"all {among} groups"
    fits = (n for n in range(MOST_GROUPS, 1, -1) if len(", ".join(names[:n])) <= LONGEST_LIST)
    return listed(names, next(fits, 1))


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
    groups = named(uncertified(finding), len(finding.groups))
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


def steps(finding: Finding) -> list[str]:
    """`next_step` in short, the chief step first."""
    whole = next_step(finding)
    return (finding.steps or [whole]) if whole else []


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
    return "; ".join(filter(None, [group, limit]))


def _in_cases(finding: Finding, catalogue: Catalogue) -> str:
    check, metric = catalogue[finding.check], catalogue.metric_of(finding)
    if metric and finding.check == "worst_slice" and finding.harms:
        return _of_slice(finding, finding.harms[0], metric)
    if not metric or not check.form:
        return prompt_cases.opening(finding, check.in_cases)
    harm = _deciding(finding, metric)
    if not harm or harm.estimate is None:
        return ""
    span, where = Span(harm.estimate, harm.low, harm.high), when(finding, harm.group)
    # Where neither way is better, a harm is a distance, and only the group's figures have a sign.
    signed = finding.groups.get(harm.group, {}) if metric.rises is None else {}
    if check.form == "floor":
        return f"{where}, {level(span_of(signed, metric.key) or span, metric, finding)}."
    chance = " This may be chance." if span.value > 0 and (span.low or 0) <= 0 else ""
    if check.form == "decline":
        previous = finding.facts.get("previous") or "the previous release"
        span = span_of(signed, "change") or span
        return f"{where}, {worse_by(span, metric, finding, f' than with {previous}')}.{chance}"
    if not harm.against:
        return ""
    where += f" rather than {quoted(harm.against)}"
    if by_parts := _by_parts(finding, harm, metric, catalogue):
        return f"{where}, {by_parts}"
    if metric.rises is None and (raw := _difference(finding, harm, metric.key)) and raw.value < 0:
        span = span.taken_from(0)
    return f"{where}, {worse_by(span, metric, finding)}.{chance}"


def _of_slice(finding: Finding, harm: Harm, metric: MetricWords) -> str:
    span = Span(harm.estimate or 0.0, harm.low, harm.high)
    signed = span.taken_from(0) if metric.rises is None and _is_under(finding, harm) else span
    text = f"{harm.group}, {worse_by(signed, metric, finding, ' than among all patients')}."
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
        harm = finding.harms[0]
        if not harm.against or harm.estimate is None or harm.estimate >= 0:
            return harm
        # Where no harm is sure, the better served of the pair can come first.
        value, low, high = Span(harm.estimate, harm.low, harm.high).taken_from(0)
        return Harm(group=harm.against, against=harm.group, estimate=value, low=low, high=high)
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
    text = ", and ".join(worse_by(span, part, finding) for part, span in parts.items()) + "."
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
    metric, where = catalogue.metric(change.metric), when(finding, change.group)
    if change.now is None or change.previous is None:
        return f"{where}, {metric.noun} is worse than in the last release."
    span = Span(change.now - change.previous, change.low, change.high)
    span = span.taken_from(0) if metric.rises else span
    return f"{where}, {worse_by(span, metric, finding, ' than in the last release')}."


def _surest(finding: Finding) -> str:
    if not finding.harms:
        return ""
    harm = finding.harms[0]
    against = f" against {quoted(harm.against)}" if harm.against else ""
    return f" That is surest for {quoted(harm.group)}{against}."


def _in_general(finding: Finding, catalogue: Catalogue) -> str:
    check = catalogue[finding.check]
    if finding.verdict == "fail":
        surest = _surest(finding)
        if not check.fault:
            return f"{check.name} is beyond its limit.{surest}"
        first, second = sorted(["higher", "lower"], key=check.fault.find)
        places = {first: f"in one {finding.by or 'patient'} group", second: "in another"}
        return stopped(filled(capitalised(check.fault), finding, **places)) + surest
    if finding.verdict != "inconclusive":
        return ""
    if finding.caveats:
        return f"{check.name} cannot be cleared on this data."
    return f"The data cannot tell whether {in_sentence(check.name)} is within its limit."
