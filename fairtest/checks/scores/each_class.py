"""One finding from a binary metric's findings on each class against the rest: the worst of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fairtest.checks.scores.group_values import GroupValues
from fairtest.core.charts import Table
from fairtest.core.collate import grouped
from fairtest.core.measurement import AGAINST_THE_REST, Harm
from fairtest.core.stored import Cell

Fields = dict[str, Any]


def worst_class(each: Sequence[GroupValues], found: Sequence[Fields], sign: int = 1) -> Fields:
    """`found` has a result's fields for each class. `sign` is -1 where low values are bad.

    Any class can fail a model, and a pass needs them all.
    """
    if each[0].performance.of_class is None:
        return found[0]
    names = [str(values.performance.of_class) for values in each]
    by_class = dict(zip(names, found, strict=True))
    measured = {name: own for name, own in by_class.items() if own["estimate"] is not None}
    relied_on = {name: own for name, own in measured.items() if not own["unmeasured"]}
    best, worst = ("low", "high")[::sign]

    def extreme(key: str) -> Any:
        return sign * max(sign * own[key] for own in measured.values())

    def surety(name: str) -> tuple[float, float]:
        return sign * by_class[name][best], sign * by_class[name]["estimate"]

    deciding = max(relied_on or measured, key=surety, default=names[0])
    fields = by_class[deciding] | {
        "insufficient": [*dict.fromkeys(short for own in found for short in own["insufficient"])],
        "caveats": [
            f"For {name}: {text}"
            for name, own in by_class.items()
            for text in ([] if own["insufficient"] else own["caveats"])
        ],
        "facts": by_class[deciding]["facts"] | {AGAINST_THE_REST: deciding},
        "tables": [_table(each[0], by_class), *by_class[deciding]["tables"]],
    }
    if not measured:
        return fields
    # A class that is not relied on has a shortage or a caveat, which stops a pass.
    widest = max(measured.values(), key=lambda own: (bool(own["insufficient"]), sign * own[worst]))
    return fields | {
        "estimate": extreme("estimate"),
        best: sign * max(sign * own[best] for own in (relied_on or measured).values()),
        worst: extreme(worst),
        "summary": f"for {deciding}, {fields['summary']}",
        "harms": _harms([fields, *(relied_on or measured).values()], list(measured.values()), sign),
        "advise": widest["advise"],
        "p_beyond": lambda limit: min(own["p_beyond"](limit) for own in measured.values()),
    }


def _harms(surest: Sequence[Fields], measured: Sequence[Fields], sign: int) -> list[Harm]:
    """Each group's surest harm in any class, with the far bound of its most doubtful one."""
    best, worst = ("low", "high")[::sign]
    harms = [harm for own in surest for harm in own["harms"]]
    harms[1:] = sorted(harms[1:], key=lambda harm: -sign * _or_best(getattr(harm, best), sign))
    every = [harm for own in measured for harm in own["harms"]]
    far = {
        group: sign * np.fmax.reduce(sign * np.array([getattr(h, worst) for h in own], float))
        for group, own in grouped(every, lambda harm: harm.group).items()
    }
    return [
        Harm(**own[0].model_dump() | {worst: far[group]})
        for group, own in grouped(harms, lambda harm: harm.group).items()
    ]


def _or_best(bound: float | None, sign: int) -> float:
    return -sign * np.inf if bound is None else bound


def _table(values: GroupValues, by_class: dict[str, Fields]) -> Table:
    groups = next(iter(by_class.values()))["groups"]
    is_decline = "change" in next(iter(groups.values()))
    key = "change" if is_decline else values.metric.name
    rows: list[list[Cell]] = [
        [name, group, *(figures.get(key + end) for end in ("", "_low", "_high"))]
        for name, own in by_class.items()
        for group, figures in own["groups"].items()
    ]
    title = f"{values.metric.title}{' change' if is_decline else ''}"
    return Table(
        title=f"{title} of each class against the rest",
        columns=["Class", values.performance.sitting.attribute.name, title, "Low", "High"],
        rows=rows,
    )
