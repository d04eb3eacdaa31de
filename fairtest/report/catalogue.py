"""Plain words for the built-in checks. A user's own check gets neutral ones."""

from dataclasses import dataclass

from fairtest.report.words import heading


@dataclass(frozen=True)
class Topic:
    """A section of the report. Its checks share their tables and pictures."""

    title: str
    remedy: str
    """What to do about a fail."""
    method: str
    comparisons: str = "Group against group"
    """The title of the table of comparisons."""
    minor_comparisons: bool = False
    """True where the pictures say the same, so that the table can start folded."""
    reading: str = ""
    """How to read the pictures."""


@dataclass(frozen=True)
class Check:
    topic: Topic
    name: str
    asks: str
    fault: str
    """What a fail means. A gap's has {higher} and {lower}: "when view is PA"."""
    metric: str | None = None
    """The figure per group that the estimate is made from."""
    rates: str = ""
    """Follows `fault` where the two groups' figures, {high} and {low}, can be put plainly."""


GLOCKER = "Glocker et al., Radiology: Artificial Intelligence, 2023"
BIASICL = "BiasICL (Xu et al., 2025)"
PROMPTS = (
    "Demonstrations, or shots, are the labelled examples in the prompt; queries are the cases "
    "that the model is then asked about."
)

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
EMBEDDING = Topic(
    "Group differences inside the model",
    "A shift does not prove harm, but anything trained on these features can use it as a "
    "shortcut. See whether the modes that separate the groups also carry the disease, and audit "
    "each classifier that is built on this model, group by group.",
    "Principal component analysis finds the main directions, or modes, of the model's features. "
    "On each mode, the Kolmogorov-Smirnov (KS) statistic compares each pair of groups. The "
    "estimate is the largest, with an interval from resampling patients. The gate is on the size "
    "of the shift, since any shift is significant in a large sample. P-values are adjusted by the "
    "Benjamini-Yekutieli method; those by row are too small where patients have several rows. "
    f"The disease contrast and t-SNE never gate. The analysis follows {GLOCKER}.",
    comparisons="Kolmogorov-Smirnov tests",
    reading="A mode is one of the main directions in which the model's features vary. Curves "
    "that lie apart show groups that the model represents differently. The KS statistic measures "
    "how far: 0 is the same distribution and 1 is no overlap. In a scatter, each dot is a row, and "
    "groups that look alike to the model are mixed. Of the two p-values, trust the one by patient.",
)
PROBE = Topic(
    "Whether the model can tell the groups apart",
    "Being able to tell the groups apart is not bias in itself, but it makes a shortcut possible. "
    "Read the other checks on this attribute with more care.",
    "A model that takes prompts is asked for the group itself, with more and more examples. For "
    "a model that gives features, a linear classifier is trained to tell the group and is tested "
    "on other patients.",
)
MAJORITY = Topic(
    "Influence of the examples' labels",
    "Fix the share of positive examples in the prompt at the rate expected in use, and treat any "
    "change of examples as a new release. If the examples cannot be fixed, use another model.",
    "The same cases are asked with prompts that hold few to many positive examples, the groups "
    "kept equal. The estimate is the size of the slope of positive answers against positive "
    "examples. The interval covers both the patients asked and the choice of examples. The design "
    f"follows {BIASICL}.",
    reading=f"{PROMPTS} A flat line is a model that goes by the case. A slope of 1 is a model "
    "that copies the mix of labels in its prompt.",
)
BASE_RATES = Topic(
    "Influence of each group's examples",
    "Give each group, in the prompt, the rate of disease that it has in the target population. "
    "Balancing the labels overall is not enough.",
    "Half of the examples are positive throughout, while the positives move from one group to "
    "the other. The estimate is the size of the slope of the gap in positive answers against the "
    "gap in the examples, for the pair of groups where it is largest. The interval covers both "
    f"the patients asked and the choice of examples. The design follows {BIASICL}.",
    minor_comparisons=True,
    reading=f"{PROMPTS} A flat line is a model that goes by the case. A rising line is a model "
    "that learns from its prompt that one group is ill more often.",
)
GROWTH = Topic(
    "Gap as examples are added",
    "Use fewer examples or none, and audit the number that will be used in practice. Balancing "
    "the examples does not remove this effect.",
    "Examples are added with every group at the same rate of disease. A line is fitted to the gap "
    "between two groups' positive answers. The estimate is the size of the fitted gap with the "
    "most examples minus its size with none, so a gap that shrinks is no fault. The design "
    f"follows {BIASICL}.",
    minor_comparisons=True,
    reading=f"{PROMPTS} Learning from them is called in-context learning (ICL). A line that moves "
    "away from zero is a gap that grows.",
)
TRADEOFF = Topic(
    "One group's gain at another's cost",
    "Draw the examples from all groups, and audit that prompt again.",
    "F1 is measured in each group as examples are added from one group, from another, or from "
    f"all. The design follows {BIASICL}.",
    comparisons="Change in F1",
    reading=f"{PROMPTS} F1 runs from 0 to 1, and higher is better. The check fails only where one "
    "group gains while another loses. A loss with no gain passes, so look at the curves too.",
)
EXAMPLES = Topic(
    "The examples used in production",
    "Draw the examples again, so that each group has the rate of disease that it has in the "
    "target population.",
    "The share of positive examples, overall and in each group, is compared with the same share "
    "in the audited data. No model is asked.",
)

CHECKS = {
    "youden_gap": Check(
        PERFORMANCE,
        "Youden J gap",
        "Does the model tell positive from negative cases equally well in every group?",
        "{model} detects {label} less well {lower} than {higher}.",
        "youden_j",
    ),
    "tpr_gap": Check(
        PERFORMANCE,
        "Sensitivity (TPR) gap",
        "Does it miss more positive cases in one group than in another?",
        "{model} misses {label} more often {lower} than {higher}.",
        "tpr",
        "It finds {low:.0%} of cases, against {high:.0%}.",
    ),
    "fpr_gap": Check(
        PERFORMANCE,
        "False alarm (FPR) gap",
        "Does it raise more false alarms in one group than in another?",
        "{model} raises more false alarms for {label} {higher} than {lower}.",
        "fpr",
        "It flags {high:.0%} of negative cases, against {low:.0%}.",
    ),
    "auc_gap": Check(
        PERFORMANCE,
        "AUC gap",
        "Does it rank cases equally well in every group, whatever the threshold?",
        "{model} ranks cases of {label} less well {lower} than {higher}.",
        "auc",
    ),
    "ppv_gap": Check(
        PERFORMANCE,
        "Precision (PPV) gap",
        "Is a positive call equally likely to be right in every group?",
        "{model} is right less often in flagging {label} {lower} than {higher}.",
        "ppv",
    ),
    "f1_gap": Check(
        PERFORMANCE,
        "F1 gap",
        "Is the balance of precision and sensitivity the same in every group?",
        "{model} has a lower F1 for {label} {lower} than {higher}.",
        "f1",
    ),
    "selection_rate_gap": Check(
        PERFORMANCE,
        "Selection rate gap",
        "Does it flag the same share of cases in every group?",
        "{model} flags {label} more often {higher} than {lower}.",
        "selection_rate",
    ),
    "calibration_gap": Check(
        PERFORMANCE,
        "Calibration gap",
        "Are its probabilities equally trustworthy in every group?",
        "{model} gives less trustworthy probabilities of {label} {higher} than {lower}.",
        "calibration_error",
    ),
    "worst_group": Check(
        PERFORMANCE,
        "Worst group",
        "Does even the group that is served worst reach the required level?",
        "{model} detects {label} too poorly in at least one {by} group.",
    ),
    "embedding_shift": Check(
        EMBEDDING,
        "Embedding shift",
        "Do the features that the model extracts differ between groups?",
        "{model} represents patients differently by {by}, which a classifier could exploit.",
    ),
    "attribute_probe": Check(
        PROBE,
        "Attribute probe",
        "How well can the model tell which group a patient belongs to?",
        "{model} can tell a patient's {by}.",
    ),
    "majority_label_sensitivity": Check(
        MAJORITY,
        "Majority label sensitivity",
        "Does the model answer yes more often just because more examples in its prompt do?",
        "{model} is swayed on {label} by how many of the examples in its prompt are positive.",
    ),
    "group_base_rate_sensitivity": Check(
        BASE_RATES,
        "Group base rate sensitivity",
        "If one group's examples in the prompt are more often positive, does the model answer "
        "yes more often for that group?",
        "{model} is swayed on {label} by how many of each {by} group's examples are positive.",
    ),
    "icl_bias_slope": Check(
        GROWTH,
        "ICL bias growth",
        "Does the gap between groups grow as examples are added, even though they are balanced?",
        "{model} treats {by} groups more unequally on {label} as balanced examples are added.",
    ),
    "icl_tradeoff": Check(
        TRADEOFF,
        "ICL trade-off",
        "Do examples that help one group harm another?",
        "{model} gains on {label} in one {by} group at another's cost as examples are added.",
    ),
    "example_base_rates": Check(
        EXAMPLES,
        "Example base rates",
        "Are the prompt's examples positive as often as the target population, in each group?",
        "The prompt's examples do not match the population's rate of {label} by {by}.",
    ),
}


def describe(check: str) -> Check:
    """The words for a check, built in or not."""
    if check in CHECKS:
        return CHECKS[check]
    name = heading(check)
    topic = Topic(name, "Ask the author of this check what a fail calls for.", method="")
    return Check(topic, name, "This check was written for this project.", fault="")


def position(check: str) -> tuple[tuple[int, str], int]:
    """Sorts by topic and then by check, in the order above. A user's own come last, by name."""
    if check not in CHECKS:
        return (len(CHECKS), check), 0
    topics = [each.topic for each in CHECKS.values()]
    return (topics.index(CHECKS[check].topic), ""), list(CHECKS).index(check)
