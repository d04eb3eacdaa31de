"""The rules that `fairtest plan --write` keeps in the config, beside the user's own."""

import math
import re
import tomllib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import tomlkit

from fairtest.config import Config
from fairtest.config.gate import Role, Rule
from fairtest.config.requirement import Requirement, matches, requirement_of
from fairtest.core.collate import grouped
from fairtest.core.errors import InputError
from fairtest.core.measurement import Scope
from fairtest.gate.power.study_plan import StudyPlan
from fairtest.report.plan import reason_for, signature

_RESTORED = "since a rule above is not meant for it."
_BY_MARK = {BOM_UTF16_LE: "utf-16-le", BOM_UTF16_BE: "utf-16-be"}
# Configs still hold the rules of plans that gave no bounds, and that could switch a finding off.
_UNBOUNDED = re.compile(
    r"This data cannot measure it\..*|.*, a fair model would pass .* of the time.*"
    r"|The smallest slices seldom let it be certified\."
)
# tomlkit would gather the rules in one place, so the text is cut where its tables start.
_KEY = r"""(?:[\w. \t-]|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')+"""
_TABLE = re.compile(rf"^(?=[ \t]*\[\[?{_KEY}\]\]?[ \t]*(?:#.*)?\r?$)", re.MULTILINE)
_BEFORE_NEXT_TABLE = re.compile(r"(?:^[ \t]*(?:#.*)?\r?\n)*\Z", re.MULTILINE)


def is_the_plans(rule: Rule) -> bool:
    """Its reason repeats what the plan set, so a rule that the user has changed is the user's."""
    if rule.why is None or rule.role is None or rule.limit is not None:
        return False
    if rule.up_to is None and rule.role in ("screen", "report") and _UNBOUNDED.fullmatch(rule.why):
        return True
    return rule.why.startswith(signature(rule.role, rule.up_to))


def users_config(config: Config) -> Config:
    """Without the plan's rules. One that says nothing keeps the numbers of the rules after it."""
    rules = [None if is_the_plans(rule) else rule for rule in config.rules]
    while rules and rules[-1] is None:
        rules.pop()
    return config.model_copy(update={"rules": [rule or Rule(why="-") for rule in rules]})


def planned_rules(plan: StudyPlan, config: Config, models: Collection[str]) -> list[Rule]:
    """The config's rules, with the plan's for `models` written afresh."""
    is_all = set(config.models) <= set(models)
    kept = [
        rule
        for rule in config.rules
        if not (is_the_plans(rule) and (set(rule.model) <= set(models) if rule.model else is_all))
    ]
    users, new = users_config(config), list[Rule]()
    wanted = {each.scope: (each.requirement, reason_for(each)) for each in plan.proposed.findings}
    # A rule that names an encoder holds for its heads too, so theirs come after it.
    free = [each for each in plan.scopes if each in plan.free]
    for _, own in sorted(grouped(free, lambda each: each.model or "").items()):
        so_far = config.model_copy(update={"rules": kept + new})
        changes: dict[tuple[Scope, Role, float | None, str], list[Scope]] = {}
        for scope in own:
            required, reason = wanted.get(scope) or (requirement_of(users, scope), _RESTORED)
            if _terms(required) != _terms(requirement_of(so_far, scope)):
                any_label = scope._replace(label=None, previous=None)
                changes.setdefault((any_label, *_terms(required), reason), []).append(scope)
        for (_, role, up_to, reason), alike in changes.items():
            terms = {"role": role, "up_to": up_to, "why": f"{signature(role, up_to)} {reason}"}
            new.append(Rule.model_validate(_keys(alike) | terms))
    # Later rules win, so these go before any of the user's that they would override.
    ruled = [each for each in plan.scopes if each not in plan.free]
    ruled = [each for each in ruled if any(matches(config, rule, each) for rule in new)]
    theirs = (
        n
        for n, rule in enumerate(kept)
        if rule.role and not is_the_plans(rule) and any(matches(config, rule, s) for s in ruled)
    )
    place = next(theirs, len(kept))
    rules = [*kept[:place], *new, *kept[place:]]
    # A plan for one model would otherwise move its rules behind those of another.
    return config.rules if sorted(map(repr, rules)) == sorted(map(repr, config.rules)) else rules


def write_rules(path: Path, old: Sequence[Rule], rules: Sequence[Rule]) -> None:
    """Make `rules` the file's, in place of `old`. All else stays, byte for byte."""
    held = path.read_bytes()
    encoding = _BY_MARK.get(held[:2], "utf-8")
    text = held.decode(encoding)
    mark, ending = "\ufeff" * text.startswith("\ufeff"), "\r\n" if "\r\n" in text else "\n"
    text = text.removeprefix(mark)
    kept, present = {id(rule) for rule in rules}, {id(rule) for rule in old}
    waiting, in_file, written = list(rules), iter(old), ""

    def new_ones() -> str:
        count = next((n for n, rule in enumerate(waiting) if id(rule) in present), len(waiting))
        tables = [_table(waiting.pop(0)) for _ in range(count)]
        return tomlkit.dumps({"rules": tables}).replace("\n", ending) if tables else ""

    for table in _TABLE.split(text):
        rule = next(in_file, None) if re.match(r"\s*\[\[\s*rules\s*\]\]", table) else None
        if rule is None:
            written += table
        elif id(rule) in kept:
            added = new_ones()
            written += (added and added + ending) + table
            waiting.pop(0)
        else:
            written += "".join(_BEFORE_NEXT_TABLE.findall(table)).lstrip("\r\n")
    if added := new_ones():
        written += ending * (2 - len(re.findall(r"\n(?=(?:\r?\n)?\Z)", written))) + added
    if not _holds(written, text, rules):
        raise InputError(
            f"The rules of {path.name} cannot be rewritten safely, so nothing was written. Write "
            "each as a [[rules]] table, and not as `rules = [...]`."
        )
    path.write_bytes((mark + written).encode(encoding))


def _holds(written: str, before: str, rules: Sequence[Rule]) -> bool:
    try:
        now, then = tomllib.loads(written), tomllib.loads(before)
    except tomllib.TOMLDecodeError:
        return False
    found = [Rule.model_validate(each) for each in now.get("rules", [])]
    return found == list(rules) and now | {"rules": None} == then | {"rules": None}


def _terms(required: Requirement) -> tuple[Role, float | None]:
    is_infinite = required.no_claim and required.up_to is None
    return required.role, math.inf if is_infinite else required.up_to


def _keys(alike: Sequence[Scope]) -> dict[str, object]:
    first, labels = alike[0], [*dict.fromkeys(each.label for each in alike if each.label)]
    keys = {"check": first.check, "model": first.model, "label": labels, "by": first.by}
    return {key: names for key, names in keys.items() if names}


def _table(rule: Rule) -> dict[str, Any]:
    return {
        key: value[0] if isinstance(value, list) and not value[1:] else value
        for key, value in rule.model_dump(exclude_none=True).items()
    }
