"""Thresholds for a model's scores: one for all groups, or else one for each."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairtest.core.collate import distinct, grouped
from fairtest.core.measurement import OperatingPoint
from fairtest.core.notes import Thresholds
from fairtest.core.tuning import Proposal, TunedOn
from fairtest.data import Dataset
from fairtest.gate.mending.options import Obstacle
from fairtest.gate.results import Finding
from fairtest.models.base import Model, Scores
from fairtest.stats.resampling import Resamples
from fairtest.stats.score_tallies import Cases
from fairtest.stats.threshold_search import (
    Curves,
    Requirement,
    candidates_of,
    group_thresholds,
    shared_threshold,
)

RESAMPLES = 500
"""Fewer than a verdict has, since the gate judges the choice afterwards."""


def search(
    model: Model, dataset: Dataset, findings: Sequence[Finding]
) -> tuple[list[Proposal], list[Obstacle]]:
    """`findings` are one label's tunable ones. The proposals come in order of preference."""
    label, point = str(findings[0].label), findings[0].operating_point
    assert point is not None
    on_test_rows = dataset.validation() is None
    part: TunedOn = "test" if on_test_rows else "validation"
    rows = model.audited_rows(dataset)
    rows, scores = (
        (rows, model.scores(rows, label)) if on_test_rows else model.validation_scores(rows, label)
    )
    by_attribute = grouped(findings, lambda finding: str(finding.by))
    curves = {by: _curves(rows, scores, point, own) for by, own in by_attribute.items()}

    def proposal(value: object, description: Thresholds) -> Proposal:
        return Proposal(model.name, "threshold", value, part, description, label)

    # Validation rows only choose. Whether the choice is sure enough is for the test rows to say.
    worth_trying = ("within",) if on_test_rows else ("within", "unsure")
    in_use = np.array([point.threshold] if point.threshold is not None else [])
    grid = candidates_of(next(iter(curves.values())).cases, in_use, shared=True)
    alike = [replace(c, candidates=grid.repeat(c.cases.group_count, 0)) for c in curves.values()]
    (shared,), outcome = shared_threshold(alike, on_test_rows=on_test_rows)
    proposals, obstacles = [], []
    if outcome in worth_trying:
        proposals.append(proposal(float(shared), Thresholds(label, float(shared))))
    for by, own in by_attribute.items():
        if not (blocking := [finding for finding in own if finding.blocks]):
            continue
        attribute = dataset.attribute(by)
        thresholds, outcome = group_thresholds(curves[by], on_test_rows=on_test_rows)
        if outcome != "within" and outcome not in worth_trying:
            obstacles.append(Obstacle(blocking, outcome))
        elif (attribute.codes < 0).any():
            obstacles.append(Obstacle(blocking, "excluded rows"))
        else:
            value = {"by": by} | dict(zip(attribute.groups, thresholds.tolist(), strict=True))
            proposals.append(proposal(value, Thresholds(label, by=by)))
    return proposals, obstacles


def _curves(
    rows: Dataset, scores: Scores, point: OperatingPoint, findings: Sequence[Finding]
) -> Curves:
    statistics, attribute = rows.config.statistics, rows.attribute(str(findings[0].by))
    label = rows.label(str(findings[0].label))
    flagged, known = scores.flagged(None if point.by_group else point.threshold), label.known
    assert flagged is not None
    cases = Cases(
        label.truth[known] == 1,
        scores.values[known].astype(np.float64),
        rows.patients[known],
        attribute.codes[known],
        len(attribute.groups),
        Resamples(int(rows.patients.max()) + 1, RESAMPLES, statistics.seed),
    )
    usual = np.median([*point.by_group.values()] or [point.threshold or 0.0])
    in_use = np.array([point.by_group.get(group, usual) for group in attribute.groups])
    requirements = distinct(
        Requirement(str(each.metric), bound, each.form == "gap", each.higher_is_better)
        for each in findings
        for bound in [each.limit if each.up_to is None or each.state == "fail" else each.up_to]
        if bound is not None
    )
    candidates = candidates_of(cases, in_use, shared=False)
    return Curves(cases, flagged[known], requirements, statistics.min_patients, candidates)
