"""The three uses of a plan: to show it, to write its rules, and to size a test set."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fairtest.checks.power.findings import estimate_power
from fairtest.checks.power.null_models import Expected
from fairtest.checks.power.population import MOST_PATIENTS, Population
from fairtest.cli.plan_rules import planned_rules, users_config, write_rules
from fairtest.config import Config
from fairtest.core.collate import distinct
from fairtest.gate.plan import plan_of
from fairtest.gate.power.study_plan import StudyPlan
from fairtest.models.families import audited_names
from fairtest.models.loading import DEMO_COHORT
from fairtest.report import plan as words
from fairtest.stats.power import POWER


def study_plan(
    config: Config,
    models: Sequence[str] = (),
    expected: Expected | None = None,
    table: pd.DataFrame | None = None,
) -> StudyPlan:
    """For these models or else the config's, with their heads. `table` replaces the config's."""
    users = users_config(config)
    plan = plan_of(users, _audited(config, models))
    limits = {
        each.scope: each.limit
        for each in plan.findings
        if each.limit is not None and each.gates and (each.can_apply or table is not None)
    }
    study = estimate_power(config, limits, expected or Expected(), table)
    return StudyPlan.of(study, plan, config, users)


def power_lines(
    config: Config, models: Sequence[str] = (), expected: Expected | None = None
) -> list[str]:
    """What `fairtest plan` and --fairtest-plan show. No model is called."""
    plan = study_plan(config, models, expected)
    rules = planned_rules(plan, config, _audited(config, models))
    lines = words.findings(plan) + words.proposal(plan, changes=rules != config.rules)
    return [words.SYNTHETIC] * (config.dataset.table == DEMO_COHORT) + lines


def write_plan(
    path: Path, config: Config, models: Sequence[str], expected: Expected
) -> tuple[list[str], bool]:
    """What was done, and whether a fair model is now likely to pass."""
    plan = study_plan(config, models, expected)
    rules = planned_rules(plan, config, _audited(config, models))
    if changes := rules != config.rules:
        write_rules(path, config.rules, rules)
    can_pass = bool(plan.proposed.findings) and plan.proposed.power() >= POWER
    lines = words.findings(plan) + words.written(plan, path.name, changes=changes)
    return lines, can_pass and not (plan.blocked or plan.without_limit)


def sizing_lines(
    population: Population,
    patients: int | None,
    config: Config,
    models: Sequence[str],
    expected: Expected,
) -> list[str]:
    """Without `patients`, the plan is for as many as the whole gate needs."""

    def at(size: int) -> StudyPlan:
        return study_plan(config, models, expected, population.table(size, config.statistics.seed))

    needed = at(population.first_size).now.patients_to_certify(population.first_size)
    plan = at(patients or min(needed or population.first_size, MOST_PATIENTS))
    return words.findings(plan) + words.sizing(plan, needed)


def _audited(config: Config, models: Sequence[str]) -> list[str]:
    names = list(models or config.models)
    return distinct(name for each in names for name in audited_names(each, config, names))
