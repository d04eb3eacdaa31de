"""The findings that a config asks for, each with its limit, its role and its bound."""

import math
from collections.abc import Sequence
from datetime import date
from itertools import product

from fairtest.config import Config
from fairtest.config.gate import Rule
from fairtest.config.requirement import is_previous, matches, requirement_of
from fairtest.core.check import CHECKS, Axis, Check
from fairtest.core.collate import distinct
from fairtest.core.errors import InputError, unknown
from fairtest.core.measurement import Scope
from fairtest.gate.baseline import planned_declines
from fairtest.gate.results import OwnCheck, Plan, Planned, Policy, Product, Results, WaiverRecord
from fairtest.models.backends import capabilities_of


def plan_of(config: Config, models: Sequence[str], baseline: Results | None = None) -> Plan:
    """The plan for an audit of `models`. Raises if a rule or `previous` is a mistake."""
    for previous in config.gate.previous:
        if previous not in config.models:
            raise unknown("model", previous, config.models, "`previous` under [gate]")
    left_out = [name for name in config.models if name not in models]
    findings = [each for check in CHECKS.values() for each in planned(config, check, models)]
    unlimited = _without_limit(config, models, findings)
    findings += planned_declines(config, models, baseline) if baseline else []
    known = findings + unlimited
    known += [p for check in CHECKS.values() if left_out for p in planned(config, check, left_out)]
    known += [Planned(**each.scope._asdict()) for each in baseline.checks] if baseline else []
    for number, rule in enumerate(config.rules, 1):
        _refuse_mistaken(config, rule, f"rule {number} of [[rules]]", known)
    return Plan(
        findings=findings,
        without_limit=[each for each in unlimited if each.gates],
        labels=list(config.labels),
        swaps=list(config.swaps),
        models=list(config.models),
        models_left_out=[name for name in left_out if name not in config.gate.previous],
    )


def blank_results(config: Config, plan: Plan) -> Results:
    """All that the config decides, before any finding."""
    limits = config.limits.model_dump()
    return Results(
        plan=plan,
        policy=Policy(
            limits={check: limit for check, limit in limits.items() if limit is not None},
            given_limits=list(config.given_limits),
            **config.gate.model_dump(),
        ),
        waivers=[
            WaiverRecord(
                **waiver.model_dump(exclude={"group", "of_class"}),
                group=[*map(str, waiver.group)] if waiver.group else None,
                of_class=[*map(str, waiver.of_class)] if waiver.of_class else None,
                state="expired" if waiver.expires < date.today() else "unused",
            )
            for waiver in config.waivers
        ],
        own_checks=[
            OwnCheck(**{field: getattr(check, field) for field in OwnCheck.model_fields})
            for check in CHECKS.values()
            if not check.builtin
        ],
        tuned=config.tuned,
        product=Product(**config.product.model_dump()),
    )


def planned(config: Config, check: Check, models: Sequence[str]) -> list[Planned]:
    """One check's part of the plan."""
    has_rule = any(check.name in (rule.check or ()) for rule in config.rules)
    is_named = has_rule or check.name in (*config.gate.require, *config.given_limits)
    # A user's own test may name the limit.
    needs_no_limit = check.informs or check.name in config.gate.require
    needs_no_limit |= has_rule and not (check.builtin or check.per_case)
    if not (needs_no_limit or is_named or config.limits[check.name] is not None):
        return []
    if check.needs and not config.has(check.needs):
        return []
    # A suite that brings its own data and models owes only what the config names.
    is_owed = bool(is_named or models or config.dataset.table)
    is_owed &= "label" not in check.per or check.label_optional or _has_labels(config, is_named)
    found = [_planned(config, check, scope, is_owed) for scope in _scopes(config, check, models)]
    return [each for each in found if each.limit is not None or needs_no_limit]


def _has_labels(config: Config, is_named: bool) -> bool:
    return bool(config.labels) or (is_named and not config.dataset.table)


def _planned(config: Config, check: Check, scope: Scope, is_owed: bool = True) -> Planned:
    return Planned(
        **scope._asdict(),
        **dict(requirement_of(config, scope)),
        form=check.form,
        metric=check.metric,
        outputs=list(check.outputs),
        can_apply=is_owed and _can_take(config, scope.model, check),
    )


def _can_take(config: Config, model: str | None, check: Check) -> bool:
    if model is None or not check.outputs:
        return True
    model_has = capabilities_of(model, config)
    return not model_has.reference and model_has.gives(*check.outputs) is not False


def _without_limit(config: Config, models: Sequence[str], findings: list[Planned]) -> list[Planned]:
    """Where a number or a per-case value is not compared between groups, or between releases."""

    def question(check: Check, scope: Scope) -> tuple[object, ...]:
        return *scope[1:], check.metric if check.per_case else None

    asked = {question(CHECKS[each.check], each.scope) for each in findings if each.form}
    numbers = [name for name, label in config.labels.items() if label.kind == "number"]
    found = []
    for check in CHECKS.values():
        is_of_numbers = numbers and "label" in check.per and not check.label_optional
        if check.form not in ("gap", "decline") or not (check.per_case or is_of_numbers):
            continue
        for scope in _scopes(config, check, models):
            if (check.per_case or scope.label in numbers) and question(check, scope) not in asked:
                asked.add(question(check, scope))
                found.append(_planned(config, check, scope))
    return [each for each in found if each.can_apply]


def _scopes(config: Config, check: Check, models: Sequence[str]) -> list[Scope]:
    def along(axis: Axis, names: Sequence[str], *, any_named: object) -> Sequence[str | None]:
        return names if axis in check.per and any_named else [None]

    is_decline = check.form == "decline"
    labels = [name for name, label in config.labels.items() if label.kind in check.label_kinds]
    compared = [model for model in models if not (is_decline and is_previous(config, model))]
    if check.per_case:
        compared = [model for model in compared if _has(config, model, str(check.metric))]
    groups = distinct(config.dataset.groups)
    return [
        Scope(check.name, *rest)
        for rest in product(
            check.models(config, compared)
            if check.models
            else along("model", compared, any_named=models),
            along("label", labels, any_named=config.labels),
            list(config.swaps) if "swap" in check.per else along("by", groups, any_named=groups),
            config.gate.previous if is_decline else [None],
        )
        if models or not check.per_case or config.limits[check.name] is not None
    ]


def _has(config: Config, model: str, value: str) -> bool:
    return model in config.models and value in config.models[model].per_case


def _refuse_mistaken(config: Config, rule: Rule, place: str, findings: list[Planned]) -> None:
    """Each name in a rule must match something: a typo in a list would otherwise go unseen."""
    matched = [each for each in findings if matches(config, rule, each.scope)]
    # A decline may be meant for the runs that have a baseline.
    if not matched and rule.check and all(name.endswith("_decline") for name in rule.check):
        return
    for key in ("model", "label", "by", "check"):
        for name in getattr(rule, key) or ():
            alone = Rule.model_validate({key: name, "role": "off"})
            if any(matches(config, alone, each.scope) for each in matched + findings):
                continue
            if key == "check":
                raise InputError(
                    f"The check {name} in {place} matches nothing, since this config does not "
                    "ask for it. Give it a limit, in the rule or under [limits]."
                )
            known = distinct(filter(None, (getattr(each, key) for each in findings)))
            kind = "attribute" if key == "by" else key
            raise InputError(f"{unknown(kind, name, known, place)} So the rule matches nothing.")
    if not matched:
        raise InputError(
            f"{place.capitalize()} matches nothing: no finding has all that it names. Some checks "
            "have no label, or no attribute. `fairtest plan` lists the findings."
        )
    if rule.limit is not None or rule.up_to is not None:
        names = dict.fromkeys(each.check for each in matched if each.limit is not None)
        _refuse_mistaken_value(rule, place, [CHECKS[name] for name in names if name in CHECKS])


def _refuse_mistaken_value(rule: Rule, place: str, checks: list[Check]) -> None:
    # Only its result says which way a user's own check points.
    may_be_floor = any(not (check.builtin or check.form) for check in checks)
    if len({check.form == "floor" for check in checks}) > 1 or (may_be_floor and not rule.check):
        raise InputError(
            f"The {'bound' if rule.limit is None else 'limit'} in {place} could be both a floor "
            "and the largest gap. Name the checks that it is for, with `check`."
        )
    for check in checks:
        try:
            if rule.limit is not None:
                check.refuse_out_of_range(rule.limit)
            if rule.up_to == -math.inf and check.builtin and not check.is_floor:
                raise InputError(f"To make no claim on {check.name}, write up_to = inf.")
            if rule.up_to is not None and check.range[1] == 1 < rule.up_to < math.inf:
                raise InputError(
                    f"`up_to` for {check.name} is at most 1. For {rule.up_to:g}%, write "
                    f"{rule.up_to / 100:g}."
                )
        except InputError as error:
            raise InputError(f"In {place}: {error}") from None
