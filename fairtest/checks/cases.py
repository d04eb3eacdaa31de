"""How a check records each case's output, for --fairtest-cases."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.context import CheckContext
from fairtest.core import case_file
from fairtest.core.stored import plain
from fairtest.data import Dataset

Column = Sequence[Any] | NDArray[Any]


@dataclass(frozen=True, repr=False)
class CaseOutputs:
    """What a model gave under one condition. Each column has an entry for each of `rows`."""

    condition: str
    """Names whatever the outputs depend on: "as deployed", "8 examples, 75% positive, draw 2"."""
    outputs: Column
    """A score, a number or a class's code. None or NaN where there is none."""
    rows: Sequence[int] | NDArray[np.intp] | None = None
    """Positions in `dataset`. None for all."""
    dataset: Dataset | None = None
    """None for the check's own."""
    decisions: Column | None = None
    """For a binary label's scores, whether the case is flagged."""
    statuses: Sequence[str] | None = None
    """Each is "answered", or why the case is not. By default, from whether it has an output."""
    replies: Sequence[str | None] | None = None


def record_cases(context: CheckContext, conditions: Callable[[], Iterable[CaseOutputs]]) -> None:
    """`conditions` is called only if the run writes its cases."""
    if file := case_file.current():
        for outputs in conditions():
            file.add(_cases(context, outputs))


def _cases(context: CheckContext, given: CaseOutputs) -> Iterator[dict[str, object]]:
    dataset = context.dataset if given.dataset is None else given.dataset
    rows = np.arange(len(dataset)) if given.rows is None else np.asarray(given.rows, np.intp)
    names = list(dataset.attributes)
    if context.by and context.by not in (*names, *dataset.config.swaps):
        names.append(context.by)
    attributes = [dataset.attribute(name) for name in names]
    groups = [np.array([*each.groups, None])[each.codes[rows]].tolist() for each in attributes]
    outputs = plain(given.outputs)
    truth: list[object] = [None] * len(rows)
    if context.label:
        label = dataset.label(context.label)
        truth = np.ma.array(label.values, mask=~label.known)[rows].tolist()
        if label.kind in ("classes", "grades"):
            truth, outputs = (_named(codes, label.classes) for codes in (truth, outputs))
    statuses = given.statuses
    if statuses is None:
        statuses = ["missing" if output is None else "answered" for output in outputs]
    decisions = None if given.decisions is None else np.asarray(given.decisions, int).tolist()
    for at, row in enumerate(dataset.source_rows[rows].tolist()):
        case = {
            "row": row + 1,
            "model": context.model.name,
            "label": context.label,
            "check": context.check,
            "condition": given.condition,
            "groups": {name: of_row[at] for name, of_row in zip(names, groups, strict=True)},
            "truth": truth[at],
            "output": outputs[at],
            "status": statuses[at],
        }
        if decisions is not None and outputs[at] is not None:
            case["decision"] = decisions[at]
        if given.replies is not None and given.replies[at] is not None:
            case["reply"] = given.replies[at]
        yield case


def _named(codes: list[Any], classes: Sequence[str]) -> list[Any]:
    return [None if code is None or code < 0 else classes[int(code)] for code in codes]
