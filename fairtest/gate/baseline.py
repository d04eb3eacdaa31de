"""Declines since the stored results of an earlier release."""

from collections.abc import Sequence
from math import hypot
from statistics import NormalDist

from fairtest.config import Config
from fairtest.config.requirement import BASELINE, is_previous, requirement_of
from fairtest.core.check import CHECKS, Check
from fairtest.core.insufficient import worded
from fairtest.core.measurement import GroupValue, Harm, Measurement, Scope
from fairtest.core.notes import Change, Gone
from fairtest.gate.results import Finding, OwnCheck, Planned, Results
from fairtest.stats.intervals import Z

WHOLE = "all groups"
"""The group of a decline in a finding's own estimate, where it has no values by group."""


def planned_declines(config: Config, models: Sequence[str], baseline: Results) -> list[Planned]:
    """One for all that the baseline measured, so that nothing of it drops out unseen."""
    released = [model for model in models if not is_previous(config, model)]
    findings, family = _comparable(baseline), baseline.plan.family_of
    names_then = {name: _model_then(baseline, name) for name in released}
    is_renamed = bool({*map(family, names_then.values())} - {family(f.model) for f in findings})
    planned: dict[Scope, Planned] = {}
    for then in findings:
        successors: list[str | None] = [now for now, was in names_then.items() if was == then.model]
        if is_renamed and not successors and family(then.model) not in config.models:
            successors = [then.model]  # It may be the new model, so it is missed.
        for model in successors if models and then.model else [None]:
            now = then.scope._replace(model=model)
            source = requirement_of(config, now)
            for metric in _metrics(then, baseline):
                scope = _scope_of_decline(now, metric)
                # What is switched off or only shown is not compared, but another check may be.
                own = requirement_of(config, scope) if source.gates else source
                if source.gates or scope not in planned:
                    fields = scope._asdict() | dict(own)
                    planned[scope] = Planned(**fields, form="decline", metric=metric)
    return list(planned.values())


def declines_since(baseline: Results, now: Finding) -> list[Measurement]:
    """How much each group, in each class, has lost. Without groups, how the estimate has."""
    then = counterpart(baseline, now)
    if then is None or now.form == "decline" or not (now.gates and now.verdict):
        return []
    return [
        _decline_of_groups(then, now, metric, rises) if metric else _decline_of_estimate(then, now)
        for metric, rises in _metrics(then, baseline).items()
    ]


def counterpart(baseline: Results, now: Finding) -> Finding | None:
    scope = now.scope._replace(model=_model_then(baseline, now.model))
    alike = [then for then in _comparable(baseline) if then.scope == scope]
    return max(alike, key=lambda f: (f.settings == now.settings, f.test == now.test), default=None)


def _comparable(baseline: Results) -> list[Finding]:
    return [
        then
        for then in baseline.checks
        if then.verdict and not then.is_previous and then.form != "decline" and not then.unmeasured
        if then.measured or then.values
    ]


def _model_then(baseline: Results, model: str | None) -> str | None:
    """The same model or, since names change by release, the baseline's only one."""
    names = {then.model for then in _comparable(baseline)} - {None}
    if model is None or model in names:
        return model
    families = {baseline.plan.family_of(name) for name in names}
    if len(families) != 1:
        return model
    family = families.pop()
    heads = [name for name in names if name and model.endswith(name.removeprefix(str(family)))]
    return max(heads, key=len, default=model)


def _metrics(then: Finding, baseline: Results) -> dict[str | None, bool]:
    """Those that have a better and a worse direction, and whether more is better."""
    checks: list[Check | OwnCheck] = [*CHECKS.values(), *baseline.own_checks]
    rises = {each.metric: each.metric_rises for each in checks if each.metric_rises is not None}
    found: dict[str | None, bool] = {
        each.metric: rises[each.metric] for each in then.values if each.metric in rises
    }
    return found or ({None: then.higher_is_better} if then.measured else {})


def _scope_of_decline(now: Scope, metric: str | None) -> Scope:
    return now._replace(check=f"{metric or now.check}_decline", previous=BASELINE)


def _loss(then: GroupValue, now: GroupValue | None, rises: bool) -> Harm:
    """Results keep no rows, so the runs count as independent (MOVER; Zou and Donner 2008)."""
    unknown = Harm(group=then.group, of_class=then.of_class, estimate=None, low=None, high=None)
    if now is None:
        return unknown.model_copy(update={"other": then.estimate})
    better, worse = (then, now) if rises else (now, then)
    ends = [x for each in (better, worse) for x in (each.estimate, each.low, each.high)]
    if len(known := [x for x in ends if x is not None]) < len(ends):
        return unknown
    a, a_low, a_high, b, b_low, b_high = known
    below = hypot(max(a - a_low, 0), max(b_high - b, 0))
    above = hypot(max(a_high - a, 0), max(b - b_low, 0))
    interval = {"estimate": a - b, "low": a - b - below, "high": a - b + above}
    return unknown.model_copy(update=interval | {"value": now.estimate, "other": then.estimate})


def _decline_of_groups(then: Finding, now: Finding, metric: str, rises: bool) -> Measurement:
    present = {(each.group, each.of_class): each for each in now.values if each.metric == metric}
    small = {each.group for each in now.insufficient}
    harms = [
        _loss(each, present.get((each.group, each.of_class)), rises)
        for each in then.values
        if each.metric == metric
    ]
    # A small group is the concern of the finding itself where that makes no claim.
    lost = [harm for harm in harms if harm.estimate is None]
    lost = [harm for harm in lost if not (now.no_claim and harm.group in small)]
    insufficient = [s for s in now.insufficient if any(s.group == harm.group for harm in lost)]
    gone = [Gone(harm.group, harm.of_class) for harm in lost if harm.group not in small]
    check = CHECKS.get(f"{metric}_decline")
    return largest_loss(
        _scope_of_decline(now.scope, metric),
        [harm for harm in harms if harm.estimate is not None] + lost,
    ).model_copy(
        update={
            "metric": metric,
            "title": check.metric_title if check else metric,
            "unit": now.unit,
            "insufficient": insufficient or (now.insufficient if not present else []),
            "caveats": [*worded(insufficient), *map(str, gone)],
        }
    )


def _decline_of_estimate(then: Finding, now: Finding) -> Measurement:
    before, after = (
        GroupValue(group=WHOLE, metric="", estimate=f.estimate, low=f.low, high=f.high)
        for f in (then, now)
    )
    harm = _loss(before, after, now.higher_is_better)
    update = {"title": now.title or now.check, "unit": now.unit, "unmeasured": now.unmeasured}
    return largest_loss(_scope_of_decline(now.scope, None), [harm]).model_copy(update=update)


def largest_loss(scope: Scope, harms: Sequence[Harm]) -> Measurement:
    """Any loss can fail a model, so their low ends are made to hold together (Bonferroni)."""
    factor = NormalDist().inv_cdf(1 - 0.025 / max(len(harms), 1)) / Z
    losses = [
        (harm.estimate - factor * (harm.estimate - harm.low), harm.estimate, harm.high, harm)
        for harm in harms
        if harm.estimate is not None and harm.low is not None and harm.high is not None
    ]
    losses.sort(key=lambda loss: -loss[0])
    unknown = [harm for harm in harms if harm.estimate is None]
    if not losses:
        return Measurement(**scope._asdict(), estimate=None, low=None, high=None, harms=unknown)
    surest = losses[0][-1]
    return Measurement(
        **scope._asdict(),
        estimate=max(loss[1] for loss in losses),
        low=losses[0][0],
        high=max(loss[2] for loss in losses),
        quantity="decline",
        summary=Change([surest.group], surest.other, surest.value, surest.of_class),
        of_class=surest.of_class,
        harms=[harm.model_copy(update={"low": low}) for low, *_, harm in losses] + unknown,
        groups={
            harm.group: {"before": harm.other, "after": harm.value}
            for *_, harm in losses
            if harm.of_class == surest.of_class
        },
    )
