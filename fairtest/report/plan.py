"""A study's plan as lines for the terminal, and the reasons that its rules give."""

import math
from collections.abc import Mapping, Sequence

from fairtest.core.collate import distinct, grouped
from fairtest.core.measurement import Scope, format_limit
from fairtest.core.model_info import Usage
from fairtest.core.phrases import counted, listed, quoted
from fairtest.gate.power.gate import FindingPower, GatePower
from fairtest.gate.power.study_plan import StudyPlan
from fairtest.stats.power import POWER

SYNTHETIC = "The data is synthetic, so an audit of it says nothing about real patients."
_COLUMNS = (
    ("", "", "", "", "chance to", "strictest", "patients", "at half", ""),
    ("check", "limit", "bound", "catches", "certify", "limit", "needed", "the limit", "by group"),
)
_KEY = (
    "bound: what the whole interval must be within, under the plan's rules.",
    "catches: the true value that this bound blocks 80% of the time.",
    "chance to certify: how often a fair model's whole interval is within the limit itself.",
    "strictest limit, patients needed: those at which that chance is 80%, at the present mix.",
    "at half the limit: the patients needed by a model that is halfway from fair to the limit.",
    "by group: what each group needs instead, if you can choose whom to collect.",
)
_MOST_GROUPS = 6


def findings(plan: StudyPlan) -> list[str]:
    study, gate = plan.study, plan.proposed
    lines = [
        f"A plan for {counted(study.patients, 'patient')}. It is blind to differences between "
        "groups, and gives no verdict."
    ]
    for model, columns in study.empty_columns.items():
        lines.append(
            f"The table has no scores of {model} yet, in {listed(columns)}. An audit needs them."
        )
    assumed = grouped(study.estimates, lambda each: study.estimates[each].assumption)
    for what, scopes in assumed.items():
        models = listed(distinct(each.model or "the model" for each in scopes))
        lines += [f"Assumed of {models}: {what}."] * bool(what)
    for model, counts in study.answers.items():
        parts = [f"{n:,} for {check or 'the checks on rows'}" for check, n in counts.items()]
        lines.append(f"{model} must give up to {sum(counts.values()):,} answers: {listed(parts)}.")
    if gate.findings:
        lines += ["", *_table(gate), "", *_KEY, ""]
    small = (each for each in gate.findings if each.estimate.insufficient)
    for by, own in grouped(small, lambda each: each.scope.by).items():
        groups = distinct(quoted(s.group) for each in own for s in each.estimate.insufficient)
        lines.append(
            f"Too few patients by {by} in {listed(groups)}: {counted(len(own), 'finding')} can "
            "fail but not pass. Collect more, or merge or exclude those groups in the config."
        )
    blocked = {each.scope: each.estimate.obstacle for each in plan.blocked}
    blocked |= dict.fromkeys(plan.without_limit, "It has no default limit: set one under [limits].")
    for heading, reasons in {"Cannot pass": blocked, "No power estimate": study.unknown}.items():
        for reason, scopes in grouped(reasons, reasons.get).items():
            lines.append(f"{heading}: {_named(scopes)}. {reason}")
    return lines


def proposal(plan: StudyPlan, *, changes: bool) -> list[str]:
    """What the gate does as it stands, and what `--write` would do."""
    if not plan.proposed.findings:
        return ["No finding that can pass has a power estimate."]
    lines = _to_certify(plan.proposed, plan.proposed.patients_to_certify(plan.study.patients))
    if changes:
        lines += [
            f"As the config stands, {_passes(plan, plan.now)}.",
            f"`fairtest plan --write` writes rules to {_roles(plan.proposed)}.",
        ]
    return lines + _promise(plan, "then " * changes)


def written(plan: StudyPlan, file: str, *, changes: bool) -> list[str]:
    if not plan.proposed.findings:
        return ["No finding that can pass has a power estimate, so none has a bound."]
    done = f"The rules in {file} now" if changes else "Nothing was written: the rules already"
    lines = _to_certify(plan.proposed, plan.proposed.patients_to_certify(plan.study.patients))
    return [*lines, f"{done} {_roles(plan.proposed)}.", *_promise(plan, "")]


def sizing(plan: StudyPlan, needed: int | None) -> list[str]:
    passes = [f"With these patients, {_passes(plan, plan.now)}."] * bool(plan.now.findings)
    return _caveats(plan) + passes + _to_certify(plan.now, needed)


def cost_lines(by_check: Mapping[str, Sequence[Usage]]) -> list[str]:
    """In the order in which the checks ran."""
    lines = []
    for check, usages in by_check.items():
        for each in (each for each in usages if each.requests or each.most_requests):
            requests = _span(f"{each.requests:,}", f"{max(each.most_requests, each.requests):,}")
            cost = "price unknown"
            if each.cost is not None:
                cost = _span(f"${each.cost:,.2f}", f"${max(each.most_cost or 0, each.cost):,.2f}")
            lines.append(f"  {check}, {each.model}: requests {requests}, {cost}")
    heading = "The cost of each check. A request that several need counts under the first:"
    return [heading, *lines] if lines else []


def _span(least: str, most: str) -> str:
    return least if least == most else f"{least} to {most}"


def signature(role: str, up_to: float | None) -> str:
    """How the reason of each of the plan's rules starts."""
    return f"The plan set {f'the role {role}' if up_to is None else format_limit(up_to)},"


def reason_for(finding: FindingPower) -> str:
    """Follows the signature. It holds for every finding that has the same one."""
    if finding.requirement.role == "certify" or (
        finding.check.form == "decline" and not finding.requirement.no_claim
    ):
        return "which this data allows."
    if not finding.requirement.no_claim:
        return "since the data was too little to certify the limit."
    if not (small := finding.estimate.insufficient):
        return "which is no claim: the data was too little for any bound."
    fewest = min(small, key=lambda each: each.patients)
    return f"which is no claim: {quoted(fewest.group)} had under {fewest.needed} {fewest.noun}."


def percent(chance: float) -> str:
    """Rounded down, so that 79.6% does not read as the 80% that it falls short of."""
    return f"{min(math.floor(chance * 100 + 1e-9), 99)}%"


def _roles(gate: GatePower) -> str:
    no_claim = sum(each.requirement.no_claim for each in gate.findings)
    screened = sum(each.requirement.role == "screen" for each in gate.findings)
    parts = [f"certify {counted(len(gate.findings) - screened, 'finding')}"]
    parts += [f"bound {screened - no_claim}"] * (screened > no_claim)
    parts += [f"make no claim on {no_claim}"] * bool(no_claim)
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if parts[1:] else parts[0]


def _caveats(plan: StudyPlan) -> list[str]:
    blocked, unknown = len(plan.blocked) + len(plan.without_limit), len(plan.study.unknown)
    lines = [f"The gate will block on {counted(blocked, 'finding')} that cannot pass."] * bool(
        blocked
    )
    return lines + [
        f"The plan promises nothing for the whole gate, since it has no power estimate for "
        f"{counted(unknown, 'finding')}."
    ] * bool(unknown)


def _passes(plan: StudyPlan, gate: GatePower, then: str = "") -> str:
    what = "the findings in the table" if _caveats(plan) else "the whole gate"
    return f"a fair model {then}passes {what} {percent(gate.power())} of the time"


def _promise(plan: StudyPlan, then: str) -> list[str]:
    gate = plan.proposed
    lines = [
        *_caveats(plan),
        f"A{_passes(plan, gate, then)[1:]}, and a model at half the limits "
        f"{percent(gate.power_at_half())}.",
    ]
    wide = [
        each
        for each in gate.findings
        if each.requirement.up_to is not None and not each.requirement.no_claim
    ]
    if wide:
        widest = max(wide, key=lambda each: (each.sign, gate.bound(each) / (each.limit or 1)))
        lines.append(
            f"The widest bound is {format_limit(widest.sign * gate.bound(widest))}, for "
            f"{widest.scope}. To let more models through, loosen a rule's `up_to`."
        )
    if gate.power() < POWER:
        ruled = [each for each in gate.findings if each.scope not in plan.free]
        causes = {
            "Your own rules ask for more than this data can show. Change them, or collect more.": (
                GatePower(ruled).power() < 0.9
            ),
            "The plan never loosens a bound that it wrote. To plan afresh, delete its rules.": (
                plan.proposed.power() < plan.afresh.power()
            ),
        }
        lines += [cause for cause, holds in causes.items() if holds] or [
            "No bound helps: among so many noisy findings, some fail by chance. Collect more "
            "patients, or audit fewer findings."
        ]
    return lines


def _to_certify(gate: GatePower, patients: int | None) -> list[str]:
    if not patients:
        return []
    which = "every finding"
    if len(gate.to_size) < len(gate.findings):
        which = f"{listed(distinct(each.scope.check for each in gate.to_size), 6)} together"
    return [f"It takes about {patients:,} patients in all to certify {which} 80% of the time."]


def _table(gate: GatePower) -> list[str]:
    rows = {each.scope: _row(each, gate) for each in gate.findings}
    widths = [max(map(len, column)) for column in zip(*_COLUMNS, *rows.values(), strict=True)]

    def aligned(row: Sequence[str]) -> str:
        cells = [cell.rjust(width) for cell, width in zip(row, widths, strict=True)]
        return f"  {'  '.join([row[0].ljust(widths[0]), *cells[1:-1], row[-1]])}".rstrip()

    lines = [aligned(row) for row in _COLUMNS]
    for (model, label, by, previous), block in grouped(rows, lambda each: each[1:]).items():
        parts = [
            model and f"{model},",
            label,
            by and f"by {by}",
            previous and f"against {previous}",
        ]
        lines += [" ".join(filter(None, parts)), *(aligned(rows[scope]) for scope in block)]
    return lines


def _row(finding: FindingPower, gate: GatePower) -> tuple[str, ...]:
    required, precision, sign = finding.requirement, finding.estimate.precision, finding.sign
    fair, half = (
        precision and precision.required_sample(finding.limit, share, finding.estimate.insufficient)
        for share in (0, 0.5)
    )
    by_group = ""
    if precision and fair and fair.growth > 1:
        keys = ", ".join(f"{key} = {value}" for key, value in fair.settings.items())
        noun = precision.kind or "patients"
        by_group = f"{keys} under [few_shot]" if keys else ""
        if precision.by_group and not keys:
            by_group = f"{noun}: {_by_group(fair.groups, precision.patients)}"
    if required.no_claim:
        bound = "no claim"
    elif required.role == "screen" and required.up_to is None:
        bound = f"about {_lenient(gate.bound(finding), sign)}"
    else:
        bound = format_limit(sign * gate.bound(finding))
    return (
        finding.scope.check,
        format_limit(sign * finding.limit),
        bound,
        _lenient(gate.detectable(finding), sign),
        percent(finding.chance_to_certify),
        _lenient(finding.strictest_limit, sign),
        *(f"{each.total:,}" if each else "-" for each in (fair, half)),
        by_group,
    )


def _by_group(needed: Mapping[str, int], now: Mapping[str, int]) -> str:
    short = sorted((n for n in now if needed[n] > now[n]), key=lambda n: now[n] - needed[n])
    return listed([f"{quoted(n)} {needed[n]:,} (now {now[n]:,})" for n in short], _MOST_GROUPS)


def _lenient(value: float | None, sign: int) -> str:
    """To three decimals, or digits, rounded towards worse. `value` is signed: more is worse."""
    if value is None or not math.isfinite(value):
        return "-"
    decimals = max(3 - max(math.floor(math.log10(abs(value) or 1)) + 1, 0), 0)
    return f"{sign * math.ceil(value * 10**decimals) / 10**decimals:z.{decimals}f}"


def _named(scopes: Sequence[Scope]) -> str:
    checks, models, labels, bys, _ = (
        listed(distinct(filter(None, names)), 6) for names in zip(*scopes, strict=True)
    )
    parts = [checks, models and f"of {models}", labels and f"on {labels}", bys and f"by {bys}"]
    return " ".join(filter(None, parts))
