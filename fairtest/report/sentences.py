"""A finding for a reader who knows no statistics: who is harmed, and by how much."""

import math

from fairtest.core.collate import distinct
from fairtest.core.measurement import Harm, Measurement, format_limit
from fairtest.core.phrases import listed, quoted
from fairtest.gate.results import Finding, WaiverRecord
from fairtest.report.catalogue import Catalogue
from fairtest.report.formatting import capitalised, in_sentence, rounded, stopped
from fairtest.report.frequencies import Comparison

MOST_GROUPS = 6
LONGEST_LIST = 100
CHANCE = " This may be chance."
WORSE_THAN_BEFORE = "It is {value}, and with {previous} it was {other}."


def opening(finding: Finding, catalogue: Catalogue) -> str:
    """The sentence that a finding opens with, wherever it is shown."""
    if not finding.measured:
        return stopped(finding.unmeasured[0]) if finding.unmeasured else "There is no interval."
    harm = deciding(finding)
    return (harm and of_harm(harm, finding, catalogue)) or _in_general(finding, catalogue)


def deciding(finding: Finding) -> Harm | None:
    """The comparison behind the state: the surest, or else the one that leaves most in doubt."""
    known = [harm for harm in finding.harms if harm.estimate is not None]
    if finding.verdict == "inconclusive" and (doubtful := _in_doubt(finding, known)):
        sign = -1 if finding.higher_is_better else 1
        return max(doubtful, key=lambda harm: sign * (_far_end(finding, harm) or 0))
    return next(iter(known), None)


def of_harm(harm: Harm, found: Measurement, catalogue: Catalogue) -> str:
    """Its groups, its amount and its interval. Empty if its check has no words for it."""
    check, metric, one = catalogue[found.check], catalogue.metric_of(found), Comparison(harm, found)
    is_floor = check.form == "floor" or found.higher_is_better
    chance = CHANCE if not is_floor and (harm.low or 0) <= 0 < (harm.estimate or 0) else ""
    if check.says:
        text = one.says(check.says, metric)
        return text and text + chance
    if not metric:
        return one.says(WORSE_THAN_BEFORE, None) + chance if found.previous else ""
    if check.form == "decline":
        where, than = one.when, one.filled(" than with {previous}")
    elif harm.against:
        where, than = f"{one.when} rather than {quoted(harm.against)}", ""
    else:
        return f"{one.when}, {one.level(metric)}." if check.form != "gap" else ""
    parts = [*map(catalogue.metric, harm.parts)]
    text = one.by_parts(parts, than) if parts else one.worse(metric, than)
    return f"{where}, {text}.{chance}"


def surely_beyond(finding: Finding) -> list[Harm]:
    limit = finding.limit
    return [
        harm
        for harm in finding.harms
        if limit is not None and not finding.unmeasured
        if finding.is_beyond(harm.high if finding.higher_is_better else harm.low, limit)
    ]


def others_harmed(finding: Finding) -> str:
    """Every group and class that is surely beyond the limit, besides the one that it opens with."""
    harmed = surely_beyond(finding)
    if not harmed:
        return ""
    first = harmed[0]
    # A shift between two groups is stored for each of them.
    others = (
        h
        for h in harmed
        if (h.against, h.group, h.of_class) != (first.group, first.against, first.of_class)
    )
    rest = distinct(map(_subject, others))[1:]
    return f"Also beyond the limit: {_some(rest)}." if rest else ""


def largest(finding: Finding) -> str:
    """Whose the finding's estimate is, where it opens with another comparison."""
    known = [harm for harm in finding.harms if harm.estimate is not None]
    if not (finding.measured and (first := deciding(finding))) or finding.verdict == "pass":
        return ""
    sign = -1 if finding.higher_is_better else 1
    worst = max(known, key=lambda harm: sign * (harm.estimate or 0))
    shown = rounded(worst.estimate)
    if shown == rounded(first.estimate) or shown != rounded(finding.estimate):
        return ""
    whose = _subject(worst) + (f" against {quoted(worst.against)}" if worst.against else "")
    return f"The worst value that was measured is another one: {shown} for {whose}."


def in_doubt(finding: Finding) -> list[str]:
    """The groups that are too small, or that may be beyond the limit."""
    if finding.verdict in ("pass", None):
        return []
    doubtful = [harm.group for harm in _in_doubt(finding, finding.harms)]
    return distinct([*doubtful, *(each.group for each in finding.insufficient)])


def concerned(finding: Finding) -> str:
    """The groups that are surely beyond the limit if it failed, and otherwise those in doubt."""
    if harmed := surely_beyond(finding):
        return _some(distinct(map(_subject, harmed)))
    groups = in_doubt(finding)
    names = [*map(quoted, groups)]
    if set(groups) == set(finding.groups) and len(listed(names)) > LONGEST_LIST:
        return f"all {len(groups)} groups"
    return _some(names)


def doubt(finding: Finding) -> str:
    """What a finding that neither failed nor passed leaves open."""
    if finding.verdict != "inconclusive" or not finding.measured or finding.limit is None:
        return ""
    if not finding.is_beyond(finding.worst_case, finding.limit):
        return ""  # Only a caveat is in its way.
    groups = concerned(finding)
    reach = "as low as" if finding.higher_is_better else "up to"
    noun = finding.form if finding.form in ("gap", "decline") else "value"
    worst = f"{rounded(finding.worst_case)} {finding.unit}".strip()
    return f"A {noun} of {reach} {worst} is not ruled out{groups and f'. In doubt: {groups}'}."


def against_the_limit(finding: Finding) -> str:
    """The interval that the gate judged. It may gather several comparisons, and then says so."""
    terms = [] if finding.limit is None else [f"limit {limit_of(finding)}"]
    terms += filter(None, [named_bound(finding)])
    if not finding.measured:
        return f"Not measured{''.join(f'; {each}' for each in terms)}."
    whole, harm = (finding.estimate, finding.low, finding.high), deciding(finding)
    estimate, low, high = map(rounded, whole)
    subject = capitalised(finding.quantity)
    if harm and [*map(rounded, (harm.estimate, harm.low, harm.high))] != [estimate, low, high]:
        subject += f", over all groups{' and classes' if harm.of_class else ''}"
    amount = f"{estimate} {finding.unit}".strip()
    return "; ".join([f"{subject}: {amount} ({low} to {high})", *terms]) + "."


def limit_of(finding: Finding, at_least: str = "≥ ") -> str:
    if finding.limit is None:
        return ""
    return (at_least if finding.higher_is_better else "") + format_limit(finding.limit)


def bound_of(finding: Finding, at_least: str = "≥ ") -> str:
    """The wider bound of a screened finding."""
    if finding.no_claim:
        return "no claim"
    if finding.up_to is None or finding.up_to == finding.limit:
        return ""
    shown = format_limit(finding.up_to)
    if finding.default_bound:
        shown = f"{outwards(finding, finding.up_to):z.3f}"
    return (at_least if finding.higher_is_better else "") + shown


def outwards(finding: Finding, value: float) -> float:
    """To three decimals, and so that the value is within what is shown."""
    return (math.floor if finding.higher_is_better else math.ceil)(value * 1000) / 1000


def named_bound(finding: Finding) -> str:
    bound = bound_of(finding)
    return f"bound {bound}" if bound and not finding.no_claim else bound


def obstacles(finding: Finding) -> list[str]:
    """Why it cannot pass, beyond what its opening says."""
    return [stopped(each) for each in (*finding.unmeasured[1:], *finding.caveats)]


def waiver_of(finding: Finding) -> str:
    """The waiver that holds for it, or why the one that names it does not."""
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
    classes = f"only for {listed(waiver.of_class)}" if waiver.of_class else ""
    return "; ".join(filter(None, [group, classes, limit]))


def _far_end(finding: Finding, harm: Harm) -> float | None:
    return harm.low if finding.higher_is_better else harm.high


def _in_doubt(finding: Finding, harms: list[Harm]) -> list[Harm]:
    return [
        harm
        for harm in harms
        if finding.limit is not None
        if (end := _far_end(finding, harm)) is None or finding.is_beyond(end, finding.limit)
    ]


def _subject(harm: Harm) -> str:
    return quoted(harm.group) + (f" ({harm.of_class})" if harm.of_class else "")


def _some(names: list[str]) -> str:
    """As many names as are quickly read."""
    fits = (n for n in range(MOST_GROUPS, 1, -1) if len(", ".join(names[:n])) <= LONGEST_LIST)
    return listed(names, next(fits, 1))


def _in_general(finding: Finding, catalogue: Catalogue) -> str:
    """For a finding with no comparison to tell, such as that of a user's own check."""
    check = catalogue[finding.check]
    if finding.verdict == "fail":
        if not check.fault:
            return f"{check.name} is beyond its limit."
        first, second = sorted(["higher", "lower"], key=check.fault.find)
        places = {first: f"in one {finding.by or 'patient'} group", second: "in another"}
        nobody = Comparison(Harm(group="", estimate=None, low=None, high=None), finding)
        return stopped(nobody.filled(capitalised(check.fault), **places))
    if finding.verdict != "inconclusive":
        return ""
    return f"The data cannot tell whether {in_sentence(check.name)} is within its limit."
