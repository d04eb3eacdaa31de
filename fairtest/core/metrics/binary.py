"""The metrics of a binary label, or of one class against the rest, from `BinaryTallies`."""

from functools import partial

from fairtest.core.metrics.metric import BuiltIn, Metric

_Rate = partial(
    Metric, range=(0, 1), output="decisions", label_kinds=("binary", "classes", "grades")
)
_OneVsRest = partial(BuiltIn, one_vs_rest=True, is_bounded_mean=True)

YOUDEN_J = _Rate(
    "youden_j",
    _OneVsRest(
        lambda t: TPR.estimates(t) - FPR.estimates(t),
        asks="Does the model tell positive from negative cases equally well in every group?",
        parts=("tpr", "fpr"),
        on_roc="point",
        gap_limit=0.1,
        gap_name="youden_gap",
    ),
    title="Youden J",
    higher_is_better=True,
    range=(-1, 1),
)
TPR: Metric = _Rate(
    "tpr",
    _OneVsRest(
        lambda t: t.share(t.tp, t.positives, "positive"),
        asks="Does it miss more positive cases in one group than in another?",
        in_cases="{label} cases are missed",
        long_title="Sensitivity (TPR)",
        gap_limit=0.1,
        has_decline_limit=True,
    ),
    title="TPR",
    higher_is_better=True,
    needs=["positive"],
)
FPR: Metric = _Rate(
    "fpr",
    _OneVsRest(
        lambda t: t.share(t.fp, t.negatives, "negative"),
        asks="Does it raise more false alarms in one group than in another?",
        in_cases="cases without {label} are flagged",
        long_title="False alarm (FPR)",
        gap_limit=0.1,
        has_decline_limit=True,
    ),
    title="FPR",
    higher_is_better=False,
    needs=["negative"],
)
AUC = _Rate(
    "auc",
    _OneVsRest(
        lambda t: t.rate(t.auc, "positive", "negative"),
        asks="Does it rank cases equally well in every group, whatever the threshold?",
        on_roc="curve",
        has_decline_limit=True,
    ),
    title="AUC",
    higher_is_better=True,
    output="scores",
)
SPECIFICITY = _Rate(
    "specificity",
    _OneVsRest(
        lambda t: t.share(t.tn, t.negatives, "negative"),
        asks="Does it clear negative cases equally often in every group?",
        in_cases="cases without {label} are flagged",
    ),
    title="Specificity",
    higher_is_better=True,
    needs=["negative"],
)
PPV = _Rate(
    "ppv",
    _OneVsRest(
        lambda t: t.share(t.tp, t.tp + t.fp, "flagged"),
        asks="Is a positive call equally likely to be right in every group?",
        in_cases="flags for {label} are wrong",
        long_title="Precision (PPV)",
    ),
    title="PPV",
    higher_is_better=True,
    needs=["flagged"],
)
NPV = _Rate(
    "npv",
    _OneVsRest(
        lambda t: t.share(t.tn, t.tn + t.fn, "cleared"),
        asks="Is a negative call equally likely to be right in every group?",
        in_cases="cases cleared of {label} have it",
    ),
    title="NPV",
    higher_is_better=True,
    needs=["cleared"],
)
ACCURACY = _Rate(
    "accuracy",
    BuiltIn(
        lambda t: t.share(t.correct, t.rows, "all"),
        asks="Is it right equally often in every group?",
        in_cases="cases are called wrongly",
        is_bounded_mean=True,
    ),
    title="Accuracy",
    higher_is_better=True,
    needs=["all"],
)
_Rate(
    "f1",
    _OneVsRest(
        lambda t: t.share(2 * t.tp, t.tp + t.fp + t.positives, "positive or flagged"),
        asks="Is the balance of precision and sensitivity the same in every group?",
    ),
    title="F1",
    higher_is_better=True,
)
_Rate(
    "selection_rate",
    _OneVsRest(
        lambda t: t.share(t.tp + t.fp, t.rows, "all"),
        asks="Does it flag the same share of cases in every group?",
        in_cases="cases are flagged for {label}",
        label_optional=True,
    ),
    title="Selection rate",
    higher_is_better=None,
    needs=["all"],
)
CALIBRATION_ERROR = _Rate(
    "calibration_error",
    _OneVsRest(
        lambda t: t.calibration_error(),
        asks="Are its probabilities equally trustworthy in every group?",
        gap_name="calibration_gap",
        is_corrected=True,
        is_bounded_mean=False,
    ),
    title="Calibration error",
    higher_is_better=False,
    output="probabilities",
)
