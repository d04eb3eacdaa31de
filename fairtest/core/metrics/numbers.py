"""The errors of a number or a grade. They are in the data's unit, so they have no default limit."""

import math
from functools import partial

from fairtest.core.metrics.metric import BuiltIn, Metric
from fairtest.core.metrics.topics import ERRORS

_Error = partial(Metric, needs=["all"], label_kinds=("grades", "number"))
_ERRS = "When {by} is {group}, {label} is {value:underestimated/overestimated} on average"

MAE = _Error(
    "mae",
    BuiltIn.of_mean(
        lambda t: t.errors(signed=False),
        asks="Are its errors equally large in every group?",
        topic=ERRORS,
        has_unit=True,
    ),
    title="Mean absolute error",
    higher_is_better=False,
    range=(0, math.inf),
)
MEAN_ERROR = _Error(
    "mean_error",
    BuiltIn.of_mean(
        lambda t: t.errors(signed=True),
        asks="Does it overestimate or underestimate one group against another?",
        says={
            "gap": _ERRS + ", and when it is {against}, it is "
            "{other:underestimated/overestimated}: {estimate} apart {interval}.",
            "floor": _ERRS + " {interval}.",
            "decline": _ERRS + ", and with {previous} it was {other:underestimated/overestimated}.",
        },
        ideal=0.0,
        topic=ERRORS,
        has_unit=True,
    ),
    title="Mean error",
    higher_is_better=None,
)
