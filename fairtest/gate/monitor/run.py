"""From a config and a table to all that `fairtest monitor` reports."""

from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

import numpy as np

from fairtest.config import Config
from fairtest.config.models import ThresholdByGroup
from fairtest.config.requirement import is_previous
from fairtest.core.check import CHECKS
from fairtest.core.errors import InputError, NotApplicableError, unknown
from fairtest.core.measurement import Scope
from fairtest.core.metrics import METRICS, Metric
from fairtest.gate.loading import read_results
from fairtest.gate.monitor.alarms import Watch
from fairtest.gate.monitor.flag_rates import flag_rates, released
from fairtest.gate.monitor.production import Production, read_production
from fairtest.gate.monitor.results import Coverage, Monitoring
from fairtest.gate.plan import plan_of
from fairtest.gate.results import Planned, Results
from fairtest.models.backends import capabilities_of
from fairtest.stats.windows import RESAMPLES


def monitor(
    config: Config, tables: Sequence[Path], models: Sequence[str], today: date
) -> Monitoring:
    keys = config.monitor
    if keys is None:
        raise InputError(
            'The config has no [monitor] table. Add one, with date = "COLUMN" to name the column '
            "that dates each row."
        )
    names = _stored_models(config, models)
    reference = read_results(config.path(keys.reference)) if keys.reference else None
    dataset = read_production(_frozen(config, names, reference), keys, tables)
    return monitored(Production.of(dataset, keys, today), names, reference, today)


def monitored(
    production: Production, models: Sequence[str], reference: Results | None, today: date
) -> Monitoring:
    dataset, config = production.dataset, production.dataset.config
    assert config.monitor
    watches, others = [], [f"the model {name}" for name in config.models if name not in models]
    for planned in plan_of(config, models, reference).findings:
        check, metric = CHECKS[planned.check], _metric(config, planned)
        is_wanted = planned.can_apply and planned.role != "off" and not planned.previous
        if planned.limit is None or not is_wanted:
            continue
        if metric and planned.by and (planned.label or not metric.needs_label):
            watch = Watch(production, planned, metric, check.form == "gap", planned.limit, today)
            try:
                production.values(planned.scope, metric)
                watches.append(watch)
            except NotApplicableError as error:
                others.append(f"{planned.check} of {planned.model}, since {error}")
        else:
            others.append(planned.check)
    if not watches:
        raise InputError(
            "The config has no gap or floor to monitor. Give it `groups` under [dataset], a label, "
            "and a limit under [limits] if the label's kind has no default."
        )
    flagged = [
        Scope("selection_rate_gap", *each.scope[1:4])
        for each in watches
        if not each.metric.is_per_case and production.is_tallied(each.scope, METRICS["tpr"])
    ]
    flagged, horizon = list(dict.fromkeys(flagged)), config.monitor.horizon
    return Monitoring(
        today=today,
        period=config.monitor.period,
        periods=production.periods,
        horizon=horizon,
        periods_since=production.periods_since,
        findings=[watch.finding(horizon, len(watches)) for watch in watches],
        flag_rates=[flag_rates(production, s, reference, horizon, len(flagged)) for s in flagged],
        coverage=list(_coverage(production, reference)),
        not_monitored=list(dict.fromkeys(others)),
        decisions=[production.summary(each) for each in {s._replace(by=None): 0 for s in flagged}],
        dataset=dataset.info,
    )


def _stored_models(config: Config, named: Sequence[str]) -> list[str]:
    for name in named:
        if name not in config.models:
            raise unknown("model", name, config.models)
    wanted = named or [name for name in config.models if not is_previous(config, name)]
    stored = [
        name
        for name in dict.fromkeys(wanted)
        for can, keys in [(capabilities_of(name, config), config.models[name])]
        if (can.stored and can.gives("scores", "per-case values"))
        or (keys.replies and not keys.judge)
    ]
    if not stored or (named and set(named) != set(stored)):
        raise InputError(
            "`fairtest monitor` reads the outputs that a model gave in production, and runs no "
            "model. In [models.NAME], name their column with `scores`, `decisions` or `replies`."
        )
    return stored


def _frozen(config: Config, names: Sequence[str], reference: Results | None) -> Config:
    """A model with no threshold of its own gets those at which its release was audited."""
    models = dict(config.models)
    for name in names if reference else ():
        keys, found = models[name], dict[str, float | ThresholdByGroup]()
        for label in config.labels:
            release = reference and released(reference, Scope("", name, label))
            point = release.operating_point if release else None
            if point and point.source != "answers" and point.threshold is not None:
                found[label] = point.threshold
        if found and keys.scores and not keys.decisions and isinstance(keys.threshold, dict | None):
            models[name] = keys.model_copy(update={"threshold": found | (keys.threshold or {})})
    statistics = config.statistics.model_copy(
        update={"resamples": min(config.statistics.resamples, RESAMPLES)}
    )
    return config.model_copy(update={"models": models, "statistics": statistics})


def _metric(config: Config, planned: Planned) -> Metric | None:
    """None unless the finding is a metric's gap or floor."""
    check = CHECKS[planned.check]
    if check.form not in ("gap", "floor"):
        return None
    configured = config.performance.worst_group_metric if check.builtin else ""
    return METRICS.get(check.metric or configured)


def _coverage(production: Production, reference: Results | None) -> Iterator[Coverage]:
    dataset = production.dataset
    yield Coverage(rows=production.rows(np.ones(len(dataset), bool)))
    for label in dataset.labels:
        yield Coverage(label=label, rows=production.rows(dataset.label(label).known))
    for by in dataset.attributes:
        attribute = dataset.attribute(by)
        audited = [f for f in reference.checks if f.by == by and f.values] if reference else []
        known = [value.group for finding in audited for value in finding.values]
        for code, group in enumerate(dict.fromkeys([*attribute.groups, *known])):
            yield Coverage(by=by, group=group, rows=production.rows(attribute.codes == code))
