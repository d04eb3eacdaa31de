"""The checks on scores."""

from fairtest.registry import Check, Topic

GLOCKER = "Glocker et al., Radiology: Artificial Intelligence, 2023"

PERFORMANCE = Topic(
    "Performance in each group",
    "Find the group that is served worst, and judge what its missed cases and false alarms mean "
    "in the clinic. Ask whether the groups differ in something else, such as age, severity or "
    "equipment, and audit a balanced sample to see. Then retrain, narrow the intended use, or "
    "record a waiver with its reason.",
    "One threshold serves all groups of a model and label: the deployed one if it was given, "
    "otherwise the lowest score that keeps false alarms on the whole sample within the target. A "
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

Check(
    "youden_gap",
    limit=0.1,
    range=(0, 1),
    title="Youden J gap",
    asks="Does the model tell positive from negative cases equally well in every group?",
    fault="{model} detects {label} less well {lower} than {higher}.",
    topic=PERFORMANCE,
    metric="youden_j",
    form="gap",
    metric_rises=True,
    label_kinds=("binary",),
    starter="test_subgroups.py",
)
Check(
    "tpr_gap",
    limit=0.1,
    range=(0, 1),
    title="Sensitivity (TPR) gap",
    asks="Does it miss more positive cases in one group than in another?",
    fault="{model} misses {label} more often {lower} than {higher}.",
    topic=PERFORMANCE,
    rates="It finds {low:.0%} of cases, against {high:.0%}.",
    metric="tpr",
    form="gap",
    metric_rises=True,
    label_kinds=("binary",),
    starter="test_subgroups.py",
)
Check(
    "fpr_gap",
    limit=0.1,
    range=(0, 1),
    title="False alarm (FPR) gap",
    asks="Does it raise more false alarms in one group than in another?",
    fault="{model} raises more false alarms for {label} {higher} than {lower}.",
    topic=PERFORMANCE,
    rates="It flags {high:.0%} of negative cases, against {low:.0%}.",
    metric="fpr",
    form="gap",
    metric_rises=False,
    label_kinds=("binary",),
    starter="test_subgroups.py",
)
Check(
    "auc_gap",
    range=(0, 1),
    title="AUC gap",
    asks="Does it rank cases equally well in every group, whatever the threshold?",
    fault="{model} ranks cases of {label} less well {lower} than {higher}.",
    topic=PERFORMANCE,
    metric="auc",
    form="gap",
    metric_rises=True,
    label_kinds=("binary",),
    starter="test_subgroups.py",
)
Check(
    "ppv_gap",
    range=(0, 1),
    title="Precision (PPV) gap",
    asks="Is a positive call equally likely to be right in every group?",
    fault="{model} is right less often in flagging {label} {lower} than {higher}.",
    topic=PERFORMANCE,
    metric="ppv",
    form="gap",
    metric_rises=True,
    label_kinds=("binary",),
    starter="test_subgroups.py",
)
Check(
    "f1_gap",
    range=(0, 1),
    title="F1 gap",
    asks="Is the balance of precision and sensitivity the same in every group?",
    fault="{model} has a lower F1 for {label} {lower} than {higher}.",
    topic=PERFORMANCE,
    metric="f1",
    form="gap",
    metric_rises=True,
    label_kinds=("binary",),
    starter="test_subgroups.py",
)
Check(
    "selection_rate_gap",
    range=(0, 1),
    title="Selection rate gap",
    asks="Does it flag the same share of cases in every group?",
    fault="{model} flags {label} more often {higher} than {lower}.",
    topic=PERFORMANCE,
    metric="selection_rate",
    form="gap",
    metric_rises=None,
    label_kinds=("binary",),
    starter="test_subgroups.py",
)
Check(
    "calibration_gap",
    range=(0, 1),
    title="Calibration gap",
    asks="Are its probabilities equally trustworthy in every group?",
    fault="{model} gives less trustworthy probabilities of {label} {higher} than {lower}.",
    topic=PERFORMANCE,
    metric="calibration_error",
    form="gap",
    metric_rises=False,
    label_kinds=("binary",),
    starter="test_subgroups.py",
)
Check(
    "worst_group",
    range=(0, 1),
    title="Worst group",
    asks="Does even the group that is served worst reach the required level?",
    fault="{model} detects {label} too poorly in at least one {by} group.",
    topic=PERFORMANCE,
    label_kinds=("binary",),
    starter="test_subgroups.py",
)
