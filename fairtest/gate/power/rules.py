"""The rules that give findings other roles, and their place at the end of the config."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Sequence
from itertools import permutations, product
from pathlib import Path

import tomlkit

from fairtest.checks.power.estimate import Outlook
from fairtest.config import config_text
from fairtest.config.gate import Role, Rule
from fairtest.config.requirement import is_previous, matches
from fairtest.core.collate import distinct, grouped
from fairtest.core.errors import InputError
from fairtest.core.measurement import Scope
from fairtest.gate.power.gate import Forecast, Roles
from fairtest.gate.results import Plan
from fairtest.report.plan import why
from fairtest.stats.forecast import POWER

HEADING = "From `fairtest plan --write`. To plan afresh, delete these rules and run it again."

_BY_MARK = {BOM_UTF16_LE: "utf-16-le", BOM_UTF16_BE: "utf-16-be"}

_Box = tuple[tuple[str | None, ...], ...]
"""The names on each axis of a scope. It stands for every combination of them."""


def rules_for(forecast: Forecast, plan: Plan, roles: Roles) -> list[Rule]:
    """Few rules, which change these findings and no other that has a forecast."""
    config, rules = forecast.config, []
    # What does not apply, and the previous release, are the same under any role but "off".
    matter = {each.finding.scope for each in forecast.outlooks}
    matter |= {each.finding.scope for each in forecast.omissions}
    matter |= {each.scope for each in plan.findings if each.role == "off"}
    matter |= {
        e.scope for e in plan.findings if e.limit is None and not is_previous(config, e.model)
    }
    unchanged = matter - set(roles)
    # Those that would do alone, and not together, get a reason of their own.
    likely = {each.finding.scope for each in forecast.outlooks if each.chance >= POWER}
    for (role, _), scopes in grouped(roles, lambda each: (roles[each], each in likely)).items():
        for box in _fewest_boxes(scopes):
            others = matter - set(map(Scope._make, product(*box)))
            rule = _widened(Rule.model_validate(_keys(box) | {"role": role}), others)
            rules += [_explained(rule, role, forecast.outlooks), *_undoing(rule, unchanged, plan)]
    return rules


def append_rules(path: Path, rules: Sequence[Rule]) -> str:
    """Returns the text that was added. All that the file held stays, byte for byte."""
    tables = [
        {
            key: value[0] if isinstance(value, list) and not value[1:] else value
            for key, value in keys
        }
        for keys in (rule.model_dump(exclude_none=True).items() for rule in rules)
    ]
    added = f"# {HEADING}\n{tomlkit.dumps({'rules': tables})}"
    text = config_text(path)
    ending = "\n" + added if text.endswith("\n") else "\n\n" + added
    ending = ending.replace("\n", "\r\n") if "\r\n" in text else ending
    try:
        tomlkit.parse(text + ending)
    except ValueError:
        raise InputError(
            f"{path.name} has its rules as `rules = [...]`, to which none can be appended. "
            "Write each as a [[rules]] table."
        ) from None
    encoding = _BY_MARK.get(path.read_bytes()[:2], "utf-8")
    with path.open("ab") as file:
        file.write(ending.encode(encoding))
    return added


def _fewest_boxes(scopes: Sequence[Scope]) -> list[_Box]:
    def merged(axes: Sequence[int]) -> list[_Box]:
        boxes: list[_Box] = [tuple((name,) for name in scope) for scope in scopes]
        for axis in axes:
            boxes = _merged_along(axis, boxes)
        return boxes

    return min(map(merged, permutations(range(len(Scope._fields)))), key=len)


def _merged_along(axis: int, boxes: list[_Box]) -> list[_Box]:
    alike = grouped(boxes, lambda box: (box[:axis], box[axis + 1 :], box[axis] == (None,)))
    return [
        (*before, tuple(distinct(name for box in each for name in box[axis])), *after)
        for (before, after, _), each in alike.items()
    ]


def _keys(box: _Box) -> dict[str, object]:
    return {key: list(names) for key, names in zip(Scope._fields, box, strict=True) if all(names)}


def _widened(rule: Rule, others: set[Scope]) -> Rule:
    """For any model where that changes nothing here, so that it holds for the next release too."""
    wider = rule.model_copy(update={"model": None})
    return rule if any(matches(wider, scope) for scope in others) else wider


def _explained(rule: Rule, role: Role, outlooks: Sequence[Outlook]) -> Rule:
    matched = [each for each in outlooks if matches(rule, each.finding.scope)]
    return rule.model_copy(update={"why": why(role, matched)})


def _undoing(rule: Rule, others: set[Scope], plan: Plan) -> list[Rule]:
    """A rule that names an encoder holds for its heads too, which must keep their roles."""
    return [
        Rule.model_validate(
            _keys(tuple((name,) for name in each.scope))
            | {"role": each.role, "why": each.why or "The rule above is for its encoder alone."}
        )
        for each in plan.findings
        if each.scope in others and matches(rule, each.scope)
    ]
