"""The checks on embeddings."""

from fairtest.core.check import Check, Topic

GLOCKER = "Glocker et al., Radiology: Artificial Intelligence, 2023"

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

Check(
    "embedding_shift",
    limit=0.1,
    range=(0, 1),
    title="Embedding shift",
    asks="Do the features that the model extracts differ between groups?",
    fault="{model} represents patients differently by {by}, which a classifier could exploit.",
    topic=EMBEDDING,
    per=("model", "by"),
    builtin=True,
)
Check(
    "attribute_probe",
    range=(0, 1),
    title="Attribute probe",
    asks="How well can the model tell which group a patient belongs to?",
    fault="{model} can tell a patient's {by}.",
    topic=PROBE,
    per=("model", "by"),
    informs=True,
    builtin=True,
)
