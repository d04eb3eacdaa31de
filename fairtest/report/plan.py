"""A forecast as lines for the terminal, and the reasons that its rules give."""

import math
from collections.abc import Mapping, Sequence

from fairtest.checks.power.estimate import Outlook, PatientsNeeded
from fairtest.config.gate import Role
from fairtest.core.advice import lenient
from fairtest.core.collate import distinct, grouped
from fairtest.core.measurement import format_limit
from fairtest.core.phrases import counted, listed, quoted
from fairtest.gate.power.gate import Forecast, Roles
from fairtest.gate.results import Planned
from fairtest.stats.forecast import POWER

_COLUMNS = (
    ("", "", "", "a fair model", "smallest", "patients", "at half", ""),
    ("check", "limit", "role", "passes", "limit", "needed", "the limit", "each group needs"),
)

SLICES_TOO_SMALL = "The smallest slices seldom let it be certified."

_MOST_GROUPS = 10
_KEY = (
    "The smallest limit (for a floor, the highest) and the patients needed are those at which a "
    "fair model passes 4 times in 5. Either total is at the present mix of groups."
)


def lines_of(forecast: Forecast) -> list[str]:
    lines = [
        f"A forecast for {counted(forecast.patients, 'patient')}. It is blind to differences "
        "between groups, and gives no verdict.",
        *forecast.assumptions,
    ]
    if forecast.outlooks:
        lines += ["", *_table(forecast.outlooks, forecast.config.statistics.min_patients), "", _KEY]
    short = (each for each in forecast.outlooks if each.insufficient)
    for by, outlooks in grouped(short, lambda each: each.finding.by).items():
        groups = distinct(quoted(s.group) for each in outlooks for s in each.insufficient)
        lines.append(
            f"Too few patients by {by} in {listed(groups)}: {counted(len(outlooks), 'finding')} "
            "cannot pass until there are more, or the config merges or excludes those groups."
        )
    for (blocks, reason), omitted in grouped(
        forecast.omissions, lambda each: (each.blocks, each.reason)
    ).items():
        findings = [each.finding for each in omitted]
        lines.append(f"{'Cannot pass' if blocks else 'No forecast'}: {_named(findings)}. {reason}")
    return [*lines, "", *_whole_gate(forecast)]


def why(role: Role, outlooks: Sequence[Outlook]) -> str:
    """The reason for a rule that gives these findings that role."""
    if not outlooks:
        return SLICES_TOO_SMALL
    if role == "report":
        insufficient = [shortage for each in outlooks for shortage in each.insufficient]
        fewest = min(insufficient, key=lambda each: each.patients, default=outlooks[0].obstacle)
        return f"This data cannot measure it. {fewest}".strip()
    best = max(each.chance for each in outlooks)
    chance = "under 1%" if best < 0.01 else f"{'at most ' if outlooks[1:] else ''}{percent(best)}"
    counts = [(min(n.values()), kind) for each in outlooks for kind, n in each.patients.items()]
    given = "In this study"
    if counts:
        count, kind = min(counts, key=lambda each: each[0])
        given = f"With {counted(count, _noun(kind))} in the smallest group"
    ending = ": too seldom for the whole gate." if best >= POWER else "."
    return f"{given}, a fair model would pass {chance} of the time{ending}"


def percent(chance: float) -> str:
    """Rounded down, so that 79.6% does not read as the 80% that it falls short of."""
    return f"{min(math.floor(chance * 100 + 1e-9), 99)}%"


def _apart_from(forecast: Forecast) -> str:
    """Follows the gate's chance: the findings that can block, and that it does not count."""
    count = sum(
        not e.blocks and e.finding.role in ("certify", "screen") for e in forecast.omissions
    )
    return f", not counting {counted(count, 'finding')} with no forecast" if count else ""


def passing(forecast: Forecast, roles: Roles | None = None) -> str:
    """A sentence on the gate's chance, with these roles changed."""
    chance = f"{percent(forecast.chance(roles))} of the time{_apart_from(forecast)}"
    then = "then " if roles else ""
    if not forecast.hopeless:
        return f"A fair model {'then passes' if roles else 'passes the whole gate'} {chance}."
    return (
        f"The gate will block on {counted(len(forecast.hopeless), 'finding')} that cannot pass. "
        f"A fair model {then}passes the others {chance}."
    )


def _whole_gate(forecast: Forecast) -> list[str]:
    if not forecast.outlooks:
        return ["No finding can be forecast, so neither can the gate."]
    lines = [passing(forecast)]
    if total := forecast.patients_to_certify():
        asked = sum(each.finding.role == "certify" for each in forecast.outlooks)
        lines.append(
            f"It takes about {total:,} patients in all to certify "
            f"{counted(len(forecast.to_size), 'finding')} 4 times in 5."
            + " Those on prompts are sized apart."
            * (len(forecast.to_size) < asked)
        )
    return lines


def _table(outlooks: Sequence[Outlook], min_patients: int) -> list[str]:
    needs = {each.finding.scope: each.needs(min_patients) for each in outlooks}
    rows = {each.finding.scope: _row(each, needs[each.finding.scope]) for each in outlooks}
    widths = [max(map(len, column)) for column in zip(*_COLUMNS, *rows.values(), strict=True)]

    def aligned(row: Sequence[str]) -> str:
        cells = [
            cell.rjust(width) if 3 <= place <= 6 else cell.ljust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        return f"  {'  '.join(cells)}".rstrip()

    lines = [aligned(row) for row in _COLUMNS]
    for (model, label, by), block in grouped(outlooks, lambda e: e.finding.scope[1:]).items():
        title = " ".join(filter(None, [model and f"{model},", label, by and f"by {by}"]))
        patients = max((each.patients for each in block), key=len)
        names = _groups_of(patients)
        has = f": {_heading(names)} have {_by_kind(patients, names)}"
        lines.append(title + has * bool(patients))
        for each in block:
            need = _need(each, needs[each.finding.scope], names)
            lines.append(aligned((*rows[each.finding.scope][:-1], need)))
    return lines


def _row(outlook: Outlook, needs: PatientsNeeded) -> tuple[str, ...]:
    finding, strictest = outlook.finding, outlook.strictest_limit
    assert finding.limit is not None
    totals = [f"{total:,}" if total else "-" for total in needs.totals]
    return (
        finding.check,
        format_limit(finding.limit),
        finding.role,
        percent(outlook.chance) if outlook.outcomes else "unmeasured",
        "none" if strictest is None else lenient(strictest, outlook.sign),
        *totals,
        "",
    )


def _need(outlook: Outlook, needs: PatientsNeeded, named: Sequence[str]) -> str:
    """What each group needs. The groups are those `named` in the title, unless it says others."""
    if not needs.groups:
        if outlook.insufficient:
            return f"{outlook.insufficient[0].needed} {outlook.insufficient[0].noun}, to be measured at all"
        return outlook.obstacle or "no more" * (outlook.chance >= POWER)
    names = _groups_of(needs.groups)
    if set(names) == set(named):
        need = _by_kind(needs.groups, named)
    else:
        need = f"{_by_kind(needs.groups, names)} ({_heading(names)})"
    keys = ", ".join(f"{key} = {value}" for key, value in needs.settings.items())
    return f"{need}; {keys} under [few_shot]" if keys else need


def _groups_of(patients: Mapping[str, Mapping[str, int]]) -> list[str]:
    return distinct(name for counts in patients.values() for name in counts)


def _heading(names: Sequence[str]) -> str:
    return f"{len(names)} groups" if names[_MOST_GROUPS:] else " / ".join(map(quoted, names))


def _by_kind(patients: Mapping[str, Mapping[str, int]], names: Sequence[str]) -> str:
    """`406 / 454 positive, 2,763 / 3,304 negative`. Of many groups, the fewest and the most."""

    def each_group(counts: Mapping[str, int]) -> str:
        if names[_MOST_GROUPS:]:
            return f"{min(counts.values()):,} to {max(counts.values()):,}"
        return " / ".join(f"{counts.get(name, 0):,}" for name in names)

    return ", ".join(
        f"{each_group(counts)} {'patients' if kind == 'all' else kind}"
        for kind, counts in patients.items()
    )


def _named(findings: Sequence[Planned]) -> str:
    checks, models, labels, bys = (
        listed(distinct(filter(None, names)), 6)
        for names in zip(*(each.scope for each in findings), strict=True)
    )
    parts = [checks, models and f"of {models}", labels and f"on {labels}", bys and f"by {bys}"]
    return " ".join(filter(None, parts))


def _noun(kind: str) -> str:
    return "patient" if kind == "all" else f"{kind} patient"
