"""The sections of the report that the metrics fill."""

from fairtest.core.check import Topic

GLOCKER = "Glocker et al., Radiology: Artificial Intelligence, 2023"

PERFORMANCE = Topic(
    "Performance in each group",
    "Find the group that is served worst, and judge what its missed cases and false alarms mean "
    "in the clinic. Ask whether the groups differ in something else, such as age, severity or "
    "equipment, and audit a balanced sample to see. Then retrain, narrow the intended use, or "
    "record a waiver with its reason.",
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

DECLINES = Topic(
    "Against the previous release",
    "Find the group that lost most, and see whether it gained elsewhere: a lower threshold trades "
    "misses for false alarms. Then move the threshold, retrain, keep the previous release, or "
    "record a waiver that names the group.",
    "Both models are judged on the same patients and the same resamples, each at its own "
    "threshold. A decline is the largest loss of any group. Its interval allows for the number of "
    "groups. A gain in one group does not make up for a loss in another.",
)

SLICES = Topic(
    "Slices of the patients",
    "Look at the cases of the slice that is named, and ask what they share. Add its columns to "
    "`groups`, so that later audits watch it. Then retrain, narrow the intended use, or record a "
    "waiver with its reason.",
    "A slice is one value of a column, or of each of two columns. Every slice with enough patients "
    "is compared with all patients, at one threshold. The lower end of the interval holds for all "
    "slices at once, so it allows for the search.",
    reading="Some slice always comes last. Its shortfall is more than chance only if the finding's "
    "interval is above 0. The slices shown were picked for looking worst, so their own figures "
    "and intervals overstate the harm.",
)

_OF_MEANS = (
    "A gap is the largest difference between two groups. Its interval comes from resampling "
    "patients, and allows for the number of pairs compared, for skewed figures, and for a failed "
    "case that a small group may lack by chance."
)

ERRORS = Topic(
    "Errors in each group",
    "See whether one group's errors are larger, or lie to one side. A model pulls its estimates "
    "towards the usual value, so ask whether the groups differ in the truth itself. Then retrain, "
    "narrow the intended use, or record a waiver with its reason.",
    f"An error is the prediction less the truth, in the label's own unit. {_OF_MEANS}",
    comparisons=PERFORMANCE.comparisons,
    minor_comparisons=True,
    reading="The mean absolute error is the usual size of an error. The mean error keeps the sign: "
    "above 0 the group is overestimated, and below 0 underestimated.",
)

FIGURES = Topic(
    "Figures for each case",
    "See whether one group's figures are all a little worse, or whether it has more outright "
    "failures, and look at those cases. Then retrain, narrow the intended use, or record a waiver "
    "with its reason.",
    f"The figures were computed elsewhere, and each group's value is their mean. {_OF_MEANS}",
    comparisons=PERFORMANCE.comparisons,
    minor_comparisons=True,
    reading="Dice and IoU measure the overlap of two outlines: 1 is perfect and 0 is none.",
)
