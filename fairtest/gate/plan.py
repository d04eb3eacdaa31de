"""The findings that a config asks for, each with its limit and its role."""

from collections.abc import Sequence
from itertools import product

from fairtest.config import Config
from fairtest.config.gate import Rule
from fairtest.config.requirement import is_previous, matches, requirement_of
from fairtest.core.check import CHECKS, Axis, Check
from fairtest.core.collate import distinct
from fairtest.core.errors import InputError, unknown
from fairtest.core.measurement import Scope
from fairtest.gate.results import Demand, Plan, Planned


def plan_of(config: Config, models: Sequence[str]) -> Plan:
    """The plan for an audit of `models`. Raises if a rule or `previous` is a mistake."""
    previous = config.gate.previous
    if previous is not None and previous not in config.models:
        raise unknown("model", previous, config.models, "`previous` under [gate]")
    left_out = [name for name in config.models if name not in models]
    findings = [each for check in CHECKS.values() for each in planned(config, check, models)]
    elsewhere = [
        each for check in CHECKS.values() if left_out for each in planned(config, check, left_out)
    ]
    for number, rule in enumerate(config.rules, 1):
        _refuse_mistaken(rule, number, findings + elsewhere)

    demands = [Demand(source="limit", name=check) for check in config.given_limits]
    demands += [Demand(source="swap", name=swap) for swap in config.swaps]
    demands += [Demand(source="previous", name=previous)] if previous else []
    demands += [
        Demand(source="label", name=name)
        for name, label in config.labels.items()
        if label.kind == "number"
    ]
    demands += [
        Demand(source="figure", name=figure)
        for name in models
        if name in config.models and not is_previous(config, name)
        for figure in config.models[name].per_case
    ]
    demands += [demand for each in findings for demand in each.demands]
    return Plan(
        findings=findings,
        demands=list(dict.fromkeys(demands)),
        without_limit=_without_limit(config, models, findings),
        labels=list(config.labels),
        models_left_out=[name for name in left_out if name != previous],
    )


def planned(config: Config, check: Check, models: Sequence[str]) -> list[Planned]:
    """One check's part of the plan."""
    has_rule = any(check.name in (rule.check or ()) for rule in config.rules)
    runs_anyway = check.informs or check.name in config.gate.require
    runs_anyway |= has_rule and not (check.builtin or check.per_case)
    if not (runs_anyway or has_rule or config.limits[check.name] is not None):
        return []
    if check.needs and not config.has(check.needs):
        return []
    found = []
    for scope in _scopes(config, check, models):
        terms = requirement_of(config, scope)
        if terms.limit is not None or runs_anyway:
            demands = _demands(config, check, scope)
            found.append(
                Planned(
                    **scope._asdict(),
                    limit=terms.limit,
                    role=terms.role,
                    up_to=terms.up_to,
                    no_claim=terms.no_claim,
                    why=terms.why,
                    demands=demands,
                )
            )
    return found


def _without_limit(config: Config, models: Sequence[str], findings: list[Planned]) -> list[Planned]:
    """Where a number or a per-case figure is not compared between groups, or between releases."""

    def question(check: Check, scope: Scope) -> tuple[object, ...]:
        return *scope[1:], check.metric if check.per_case else None, check.form == "decline"

    asked = {question(CHECKS[each.check], each.scope) for each in findings}
    numbers = [name for name, label in config.labels.items() if label.kind == "number"]
    forms = ("gap", "decline") if config.gate.previous else ("gap",)
    return [
        Planned(**scope._asdict())
        for check in CHECKS.values()
        if check.form in forms and (check.per_case or check.metric == "mae") and models
        for scope in _scopes(config, check, models)
        if (check.per_case or scope.label in numbers) and question(check, scope) not in asked
    ]


def _scopes(config: Config, check: Check, models: Sequence[str]) -> list[Scope]:
    def along(axis: Axis, names: Sequence[str], *, any_named: object) -> Sequence[str | None]:
        return names if axis in check.per and any_named else [None]

    labels = [name for name, label in config.labels.items() if label.kind in check.label_kinds]
    compared = [m for m in models if check.form != "decline" or not is_previous(config, m)]
    if check.per_case and models:
        compared = [m for m in compared if _has(config, m, str(check.metric))]
    groups = distinct(config.dataset.groups)
    return [
        Scope(check.name, *rest)
        for rest in product(
            along("model", compared, any_named=models),
            along("label", labels, any_named=config.labels),
            list(config.swaps) if "swap" in check.per else along("by", groups, any_named=groups),
        )
    ]


def _has(config: Config, model: str, figure: str) -> bool:
    return model in config.models and figure in config.models[model].per_case


def _demands(config: Config, check: Check, scope: Scope) -> list[Demand]:
    demands = [
        Demand(source="rule", name=str(number), check=check.name if rule.check else None)
        for number, rule in enumerate(config.rules, 1)
        if matches(rule, scope)
    ]
    if check.name in config.given_limits:
        demands.append(Demand(source="limit", name=check.name))
    # No suite of the first release runs these, and they may be all that judges a model.
    if check.per_case:
        demands.append(Demand(source="figure", name=str(check.metric)))
    elif check.builtin and check.form and scope.label in config.labels:
        is_binary = config.labels[scope.label].kind == "binary"
        demands += [] if is_binary else [Demand(source="label", name=scope.label)]
    if "swap" in check.per and scope.by:
        demands.append(Demand(source="swap", name=scope.by))
    if check.form == "decline" and config.gate.previous:
        demands.append(Demand(source="previous", name=config.gate.previous))
    return demands


def _refuse_mistaken(rule: Rule, number: int, findings: list[Planned]) -> None:
    """Each name in a rule must match something: a typo in a list would otherwise go unseen."""
    place = f"rule {number} of [[rules]]"
    matched = [each for each in findings if matches(rule, each.scope)]
    for key in ("model", "label", "by", "check"):
        for name in getattr(rule, key) or ():
            alone = Rule.model_validate({key: name, "role": "off"})
            if any(matches(alone, each.scope) for each in findings):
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
    if rule.limit is None:
        return
    checks = distinct(CHECKS[each.check] for each in matched if each.limit is not None)
    are_floors = {check.form == "floor" or check.name == "worst_group" for check in checks}
    # Only its result says which way a user's own check points.
    may_be_floor = any(not (check.builtin or check.form) for check in checks)
    if len(are_floors) > 1 or (may_be_floor and not rule.check):
        raise InputError(
            f"The limit in {place} could be both a floor and the largest gap. "
            "Name the checks that it is for, with `check`."
        )
    for check in checks:
        try:
            check.refuse_out_of_range(rule.limit)
        except InputError as error:
            raise InputError(f"In {place}: {error}") from None
