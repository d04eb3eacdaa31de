"""How a model's scores become decisions."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtest.checks.context import CheckContext
from fairtest.config.performance import PerformanceConfig
from fairtest.config.section import override
from fairtest.core.cache import content_key
from fairtest.core.errors import InputError
from fairtest.core.measurement import OperatingPoint
from fairtest.core.stored import Cell
from fairtest.models.base import Scores
from fairtest.stats.ranking import Target


@dataclass(frozen=True, repr=False)
class Decisions:
    flagged: NDArray[np.bool_]
    """For every row of the dataset."""
    point: OperatingPoint
    settings: dict[str, Cell] = field(default_factory=dict)
    target: Target | None = None
    """Set where the threshold was found on these rows, so that each resample must find its own."""
    are_shipped: bool = False
    """True where the model gave them beside its scores."""


def aimed_at(
    config: PerformanceConfig, target_fpr: float | None, target_tpr: float | None
) -> PerformanceConfig:
    """A target given as a keyword replaces the config's, of either kind."""
    if target_fpr is None and target_tpr is None:
        return config
    without_target = PerformanceConfig(threshold_on=config.threshold_on)
    return override(without_target, target_fpr=target_fpr, target_tpr=target_tpr)


def own_decisions(scores: Scores, used: NDArray[np.bool_]) -> Decisions | None:
    """The shipped ones, else by the deployed threshold, else the model's own yes or no."""
    own = scores.flagged()
    if own is not None and scores.decisions is not None:
        return Decisions(own, OperatingPoint(source="answers"), are_shipped=True)
    if own is not None and (by_group := scores.group_thresholds):
        listed = [f"{by_group.by} {group}: {at}" for group, at in by_group.of_group.items()]
        point = OperatingPoint(source="deployed", by_group=by_group.of_group)
        return Decisions(own, point, {"threshold": listed})
    if own is not None and scores.threshold is not None:
        point = OperatingPoint(source="deployed", threshold=scores.threshold)
        return Decisions(own, point, {"threshold": scores.threshold})
    if own is not None:
        return Decisions(own, OperatingPoint(source="answers", threshold=1))
    if is_yes_or_no(values := scores.values[used]):
        point = OperatingPoint(source="answers", threshold=_as_written(values.max(), scores))
        return Decisions(scores.values >= values.max(), point)
    return None


def is_yes_or_no(scores: NDArray[Any]) -> bool:
    """Whether they take just two values."""
    low, high = (scores.min(), scores.max()) if len(scores) else (0, 0)
    return bool(low < high and ((scores == low) | (scores == high)).all())


def decide(
    context: CheckContext, scores: Scores, used: NDArray[np.bool_], config: PerformanceConfig
) -> Decisions:
    """The model's own, else those that meet the config's target."""
    assert context.label is not None
    if own := own_decisions(scores, used):
        return own
    values = scores.values[used]
    target = Target(config.target_tpr or config.target_fpr, config.target_tpr is not None)
    if config.threshold_on == "validation":
        found = _on_validation_rows(context, target)
    else:
        positive = context.dataset.label(context.label).truth[used] == 1
        threshold = context.dataset.remember(
            (target, content_key(values, positive)),
            lambda: target.threshold(values.astype(np.float64), positive),
        )
        found = _as_written(threshold, scores)
    point = OperatingPoint(
        source="target_tpr" if target.of_positives else "target_fpr",
        threshold=found,
        target=target.rate,
        found_on=config.threshold_on,
    )
    flagged = scores.flagged(found)
    assert flagged is not None
    if config.threshold_on == "validation":
        return Decisions(flagged, point, {point.source: target.rate, "threshold_on": "validation"})
    return Decisions(flagged, point, {point.source: target.rate}, target)


def _on_validation_rows(context: CheckContext, target: Target) -> float:
    assert context.label is not None
    rows, scores = context.model.validation_scores(context.dataset, context.label)
    truth = rows.label(context.label).truth
    if not (truth == target.of_positives).any():
        raise InputError(
            f"No validation row is {'positive' if target.of_positives else 'negative'} for "
            f"{context.label}, so they give no threshold. Add such rows, or give the model's "
            "deployed `threshold`."
        )
    values = scores.values[truth >= 0].astype(np.float64)
    return _as_written(target.threshold(values, truth[truth >= 0] == 1), scores)


def _as_written(score: float, scores: Scores) -> float:
    """0.7 for the float32 that is nearest to it, which float64 shows as 0.699999988."""
    precision = scores.values.dtype
    return float(str(precision.type(score))) if precision.kind == "f" else float(score)
