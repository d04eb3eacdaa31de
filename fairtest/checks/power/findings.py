"""Asks each planned finding's check for its power. No model is called."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from fairtest.checks.power.context import PowerContext
from fairtest.checks.power.null_models import Expected, KnownModel, known_model
from fairtest.config import Config
from fairtest.core.check import CHECKS
from fairtest.core.collate import grouped
from fairtest.core.errors import NotApplicableError
from fairtest.core.measurement import Scope
from fairtest.core.power import NoPowerEstimateError, PowerEstimate, PowerStudy
from fairtest.data import Dataset, build_dataset
from fairtest.models.loading import dataset_of
from fairtest.stats.replicates import REPLICATES

# One null model costs about as much as an audit, and several show how an interval's width varies.
# That matters only in small tables, where it is also cheap.
_DRAWS = (8, 4, 2)
_MOST_ROWS_MEASURED = 8_000_000
_OVERHEAD_IN_ROWS = 20_000


def estimate_power(
    config: Config,
    limits: Mapping[Scope, float],
    expected: Expected,
    table: pd.DataFrame | None = None,
) -> PowerStudy:
    """For the findings with these limits. `table` takes the place of the config's."""

    def load(draws: int) -> Dataset:
        statistics = config.statistics.model_copy(update={"resamples": REPLICATES // draws})
        # With no rule and no limit, no adaptive study ends early.
        changes = {"statistics": statistics, "rules": [], "given_limits": dict.fromkeys(CHECKS)}
        own = config.model_copy(update=changes)
        return dataset_of(own) if table is None else build_dataset(own, table)

    dataset = load(1)
    work = len(limits) * (len(dataset) + _OVERHEAD_IN_ROWS)
    draws = next((count for count in _DRAWS if count * work <= _MOST_ROWS_MEASURED), 1)
    dataset = load(draws) if draws > 1 else dataset

    names = dict.fromkeys([*(each.model for each in limits), *(each.previous for each in limits)])
    models = {name: known_model(name, dataset) for name in names}
    rng = np.random.default_rng(config.statistics.seed)
    estimates: dict[Scope, PowerEstimate] = {}
    unknown: dict[Scope, str] = {}
    # By label, so that only one label's null models are held in memory.
    for scopes in grouped(limits, lambda each: each.label).values():
        copies: dict[tuple[Dataset, int], Dataset] = {}
        for scope in scopes:
            context = PowerContext(
                CHECKS[scope.check],
                scope.label,
                scope.by,
                limits[scope],
                models[scope.model],
                models[scope.previous] if scope.previous else None,
                expected,
                draws,
                rng,
                copies,
            )
            try:
                estimates[scope] = _estimate(context)
            except NotApplicableError:
                continue
            except NoPowerEstimateError as error:
                unknown[scope] = str(error)
    empty = {each.name: each.empty_columns for each in models.values() if each.empty_columns}
    return PowerStudy(dataset.info.patients, estimates, unknown, empty, _answers(estimates, models))


def _answers(
    estimates: Mapping[Scope, PowerEstimate], models: Mapping[str | None, KnownModel]
) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = {}
    for name, scopes in grouped(estimates, lambda each: each.model).items():
        if name and models[name].capabilities.costly and models[name].only_answers:
            # One answer for each row and label serves all the other checks.
            labels = {each.label for each in scopes if not estimates[each].answers}
            counts[name] = Counter({"": len(models[name].rows) * len(labels)})
            for scope in scopes:
                counts[name][scope.check] += estimates[scope].answers
    return {name: +each for name, each in counts.items()}


def _estimate(context: PowerContext) -> PowerEstimate:
    check = context.check
    applies = context.model.capabilities.gives(*check.outputs) if check.outputs else True
    if applies is False:
        raise NotApplicableError("the model has no such outputs")
    if "by" in check.per and context.by is None:
        raise NoPowerEstimateError("The config names no `groups` under [dataset].")
    if check.power is None:
        raise NoPowerEstimateError("The check has no `power`.")
    # A model of the user's own is taken to give scores.
    if applies is None and "scores" not in check.outputs:
        raise NoPowerEstimateError("It may not apply, which only the loaded model can tell.")
    return check.power(context)
