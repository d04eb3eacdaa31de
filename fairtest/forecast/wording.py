"""A forecast as lines for the terminal, and the reasons that its rules give."""

import math
from collections.abc import Mapping, Sequence

from fairtest.collate import distinct, grouped
from fairtest.config.gate import Role
from fairtest.forecast.gate import Forecast
from fairtest.forecast.outlook import Outlook
from fairtest.gate.results import Planned
from fairtest.measurement import format_limit
from fairtest.phrases import counted, listed, quoted
from fairtest.stats.forecast import POWER

_COLUMNS = (
    ("", "", "", "a fair model", "strictest", "patients", "at half", ""),
    ("check", "limit", "role", "passes", "limit", "needed", "the limit", "each group needs"),
)


def lines_of(forecast: Forecast) -> list[str]:
    lines = [
        f"A forecast for {counted(forecast.patients, 'patient')}. It is blind to differences "
        "between groups, and gives no verdict.",
        *forecast.assumptions,
    ]
    if forecast.outlooks:
        lines += ["", *_table(forecast.outlooks, forecast.config.statistics.min_patients), ""]
        lines.append(
            "The strictest limit, and the patients needed, are those at which a fair model passes "
            "4 times in 5."
        )
    for (blocks, reason), omitted in grouped(
        forecast.omissions, lambda each: (each.blocks, each.reason)
    ).items():
        findings = [each.finding for each in omitted]
        lines.append(f"{'Cannot pass' if blocks else 'No forecast'}: {_named(findings)}. {reason}")
    return [*lines, "", *_whole_gate(forecast)]


def why(role: Role, outlooks: Sequence[Outlook]) -> str:
    """The reason for a rule that gives these findings that role."""
    if role == "report":
        shortages = [shortage for each in outlooks for shortage in each.shortages]
        fewest = min(shortages, key=lambda each: each.patients, default="")
        return f"Too few patients to measure it. {fewest}".strip()
    best = max(each.chance for each in outlooks)
    chance = "under 1%" if best < 0.01 else f"{'at most ' if outlooks[1:] else ''}{percent(best)}"
    kind, counts = min(
        (item for each in outlooks for item in each.patients.items()),
        key=lambda item: min(item[1].values()),
    )
    return (
        f"With {counted(min(counts.values()), _noun(kind))} in the smallest group, a fair model "
        f"would pass {chance} of the time"
        + (": too seldom for the whole gate." if best >= POWER else ".")
    )


def percent(chance: float) -> str:
    """Rounded down, so that 79.6% does not read as the 80% that it falls short of."""
    return f"{min(math.floor(chance * 100 + 1e-9), 99)}%"


def gated(forecast: Forecast) -> list[Planned]:
    """The findings without a forecast that can block."""
    return [e.finding for e in forecast.omissions if e.finding.role in ("certify", "screen")]


def _whole_gate(forecast: Forecast) -> list[str]:
    if not forecast.outlooks:
        return ["No finding can be forecast, so neither can the gate."]
    lines = [f"A fair model passes the whole gate {percent(forecast.chance())} of the time."]
    if left_out := gated(forecast):
        lines[0] += f" That leaves out {counted(len(left_out), 'finding')}, named above"
        blocks = any(each.blocks and each.finding in left_out for each in forecast.omissions)
        lines[0] += ". Those that cannot pass may block it anyway." if blocks else "."
    if total := forecast.patients_to_certify():
        count = sum(each.finding.role == "certify" for each in forecast.outlooks)
        which = f"all {count} findings" if count > 1 else "the one finding"
        lines.append(f"To certify {which} 4 times in 5 takes about {total:,} patients in all.")
    return lines


def _table(outlooks: Sequence[Outlook], min_patients: int) -> list[str]:
    rows = {each.finding.scope: _row(each, min_patients) for each in outlooks}
    widths = [max(map(len, column)) for column in zip(*_COLUMNS, *rows.values(), strict=True)]

    def aligned(row: Sequence[str]) -> str:
        cells = [
            cell.rjust(width) if 3 <= place <= 6 else cell.ljust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        return f"  {'  '.join(cells)}".rstrip()

    lines = [aligned(row) for row in _COLUMNS]
    for (model, label, by), block in grouped(outlooks, lambda e: e.finding.scope[1:]).items():
        title = " ".join(filter(None, [model and f"{model}:", label, by and f"by {by}"]))
        patients = {kind: counts for each in block for kind, counts in each.patients.items()}
        lines.append(f"{title} (has {_by_kind(patients)})" if patients else title)
        lines += [aligned(rows[each.finding.scope]) for each in block]
    return lines


def _row(outlook: Outlook, min_patients: int) -> tuple[str, ...]:
    finding, strictest = outlook.finding, outlook.strictest_limit
    assert finding.limit is not None
    needs = outlook.needs(min_patients)
    totals = [f"{total:,}" if total else "-" for total in needs.totals]
    each_group = _by_kind(needs.groups)
    if outlook.shortages and not each_group:
        each_group = f"more than {outlook.shortages[0].needed} {outlook.shortages[0].noun}"
    return (
        finding.check,
        format_limit(finding.limit),
        finding.role,
        percent(outlook.chance) if outlook.outcomes else "unmeasured",
        "none" if strictest is None else _lenient(strictest, outlook.sign),
        *totals,
        each_group,
    )


def _lenient(limit: float, sign: int) -> str:
    """To three decimals, or digits, on the side that a fair model passes."""
    decimals = max(3 - max(math.floor(math.log10(abs(limit) or 1)) + 1, 0), 0)
    return f"{sign * math.ceil(sign * limit * 10**decimals) / 10**decimals:.{decimals}f}"


def _by_kind(patients: Mapping[str, Mapping[str, int]]) -> str:
    return "; ".join(
        f"{'patients' if kind == 'all' else kind}: "
        + ", ".join(f"{quoted(name)} {count:,}" for name, count in counts.items())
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
