"""The sections of the report that the metrics fill."""

from fairtest.core.check import Topic

GLOCKER = "Glocker et al., Radiology: Artificial Intelligence, 2023"
_RETRAIN = "Retrain with more cases of each group that is served worse, or narrow the intended use."

PERFORMANCE = Topic(
    "Performance in each group",
    _RETRAIN,
    "The threshold is the deployed one if it was given. Otherwise one serves all groups of a model "
    "and label, and is set to meet a target for false alarms or for sensitivity. A "
    "model that answers yes or no is judged on its answers. A gap is the largest difference "
    "between two groups. Its interval comes from resampling patients, and allows for the number "
    f"of pairs compared. The Youden J analysis follows {GLOCKER}.",
    comparisons="Group against group, with intervals widened to hold for all pairs at once",
    minor_comparisons=True,
    reading="Sensitivity (TPR) is the share of positive cases that the model flags. The false "
    "alarm rate (FPR) is the share of negative cases that it flags. Youden J is the first minus "
    "the second: 1 is perfect and 0 is chance. AUC measures the ranking at all thresholds: 1 is "
    "perfect and 0.5 is chance.",
)

_OF_MEANS = (
    "A gap is the largest difference between two groups. Its interval comes from resampling "
    "patients, and allows for the number of pairs compared, for skewed values, and for a failed "
    "case that a small group may lack by chance."
)

ERRORS = Topic(
    "Errors in each group",
    _RETRAIN,
    f"An error is the prediction less the truth, in the label's own unit. {_OF_MEANS}",
    comparisons=PERFORMANCE.comparisons,
    minor_comparisons=True,
    reading="The mean absolute error is the usual size of an error. The mean error keeps the sign: "
    "above 0 the group is overestimated, and below 0 underestimated. A model pulls its estimates "
    "towards the usual value, so groups that differ in the truth show a gap too.",
)

PER_CASE = Topic(
    "Values for each case",
    _RETRAIN,
    f"The values were computed elsewhere, and each group's value is their mean. {_OF_MEANS}",
    comparisons=PERFORMANCE.comparisons,
    minor_comparisons=True,
    reading="Dice and IoU measure the overlap of two outlines: 1 is perfect and 0 is none. The "
    "distribution shows whether all cases are a little worse, or a few failed outright.",
)
