"""The three uses of a forecast: to show it, to write its rules, and to size a test set."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from fairtest.checks.power.null_models import Expected
from fairtest.checks.power.population import MOST_PATIENTS, Population
from fairtest.config import Config
from fairtest.core.phrases import counted
from fairtest.gate.plan import plan_of
from fairtest.gate.power.findings import forecast_of
from fairtest.gate.power.gate import AIM, Forecast, Roles
from fairtest.gate.power.rules import append_rules, rules_for
from fairtest.gate.results import Plan
from fairtest.models.loading import audited_names
from fairtest.report.plan import lines_of, passing
from fairtest.stats.forecast import POWER

SIZING_ATTEMPTS = 4


def plan_for(config: Config, models: Sequence[str]) -> Plan:
    """For these models or else the config's, with their heads."""
    names = list(models or config.models)
    audited = [name for each in names for name in audited_names(each, config, names)]
    return plan_of(config, list(dict.fromkeys(audited)))


def forecast_lines(config: Config, plan: Plan) -> list[str]:
    """What --fairtest-plan shows. No model is called."""
    forecast = forecast_of(config, plan)
    return lines_of(forecast) + next_step(forecast)


def next_step(forecast: Forecast) -> list[str]:
    if not forecast.outlooks or (forecast.chance() >= POWER and not forecast.searches):
        return _outgrown(forecast)
    roles = forecast.roles_to_pass()
    if roles is None:
        return [_no_roles_help(forecast)]
    return [f"`fairtest plan --write` adds rules {_effect(forecast, roles)}"]


def write_rules(path: Path, forecast: Forecast, plan: Plan) -> tuple[list[str], bool]:
    """What was done, and whether a fair model is now likely to pass."""
    roles = forecast.roles_to_pass() if forecast.outlooks else None
    if roles is None:
        reason = [_no_roles_help(forecast)] if forecast.outlooks else []
        return [*reason, "Nothing was written."], False
    can_pass = not forecast.hopeless
    if not roles:
        return ["Nothing was written: no role needs to change.", *_outgrown(forecast)], can_pass
    rules = rules_for(forecast, plan, roles)
    added = append_rules(path, rules)
    ending = f"Added {counted(len(rules), 'rule')} to {path.name}, {_effect(forecast, roles)}"
    return ["", *added.splitlines()[1:], "", ending], can_pass


def sizing_lines(
    population: Population,
    patients: int | None,
    config: Config,
    models: Sequence[str],
    expected: Expected,
) -> list[str]:
    """Without `patients`, the forecast is for as many as the whole gate needs."""
    plan = plan_for(config, models)

    def at(size: int) -> Forecast:
        return forecast_of(config, plan, expected, population.table(size, config.statistics.seed))

    forecast = at(patients or population.first_size)
    for attempt in range(0 if patients else SIZING_ATTEMPTS):
        needed = forecast.patients_to_certify()
        if not needed or (attempt and needed <= forecast.patients) or needed > MOST_PATIENTS:
            break
        forecast = at(needed)
    lines = lines_of(forecast)
    # A rare group may have nobody of a kind among so few, which leaves nothing to scale from.
    is_too_small = forecast.patients < population.first_size and not forecast.patients_to_certify()
    if is_too_small and (needed := at(population.first_size).patients_to_certify()):
        lines.append(f"It takes about {needed:,} patients in all to certify them 4 times in 5.")
    return lines


def _effect(forecast: Forecast, roles: Roles) -> str:
    findings = [each.finding for each in forecast.outlooks]
    counts = Counter(({each.scope: each.role for each in findings} | dict(roles)).values())
    parts = [f"certify {counted(counts['certify'], 'finding')}"]
    parts += [f"screen {counts['screen']}"] if counts["screen"] else []
    parts += [f"only report {counts['report']}"] if counts["report"] else []
    listing = f"{', '.join(parts[:-1])} and {parts[-1]}" if parts[1:] else parts[0]
    return (
        f"to {listing}. {passing(forecast, roles)} "
        "A screened finding blocks if it fails, but is not shown to be fair."
    )


def _outgrown(forecast: Forecast) -> list[str]:
    """Rules are never taken back, though the data may have grown since they were written."""
    ready = [
        each
        for each in forecast.outlooks
        if forecast.is_ruled(each)
        and each.finding.role != "certify"
        and each.chance >= AIM
        and forecast.chance({each.finding.scope: "certify"}) >= AIM
    ]
    sentence = (
        f"Rules leave {counted(len(ready), 'finding')} uncertified that this data could certify. "
        "To plan afresh, delete those rules."
    )
    return [sentence] if ready else []


def _no_roles_help(forecast: Forecast) -> str:
    in_the_way = [
        each
        for each in forecast.outlooks
        if forecast.is_ruled(each)
        and (
            (each.finding.role == "certify" and each.chance < 0.99)
            or (each.finding.role == "screen" and not each.outcomes)
        )
    ]
    if in_the_way:
        return (
            f"The config's own rules hold {counted(len(in_the_way), 'finding')} to roles under "
            "which a fair model does not pass 4 times in 5. Change those rules, or collect more."
        )
    return (
        "This data can certify nothing at these limits. Collect the patients named above or, if "
        "the clinic can accept it, set a limit that the data can show."
    )
