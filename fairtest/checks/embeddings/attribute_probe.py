"""How well a protected attribute can be read from a model."""

import numpy as np

from fairtest.checks.context import CheckContext, check_context, public_check
from fairtest.checks.embeddings.linear_probe import MODES_TO_ORDER_BY, MOST_ROWS, linear_probe
from fairtest.checks.embeddings.modes import CONSTANT, EmbeddingModes, GroupSizes, modes_of
from fairtest.checks.power.simulation import simulated_power
from fairtest.core.check import Check, Topic
from fairtest.core.errors import NotApplicableError
from fairtest.core.measurement import Harm
from fairtest.core.notes import Fact, Values
from fairtest.core.precision import Precision, Term
from fairtest.core.result import Result
from fairtest.core.stored import Cell
from fairtest.data import Attribute
from fairtest.models.loading import DatasetLike, ModelLike
from fairtest.stats.intervals import max_t
from fairtest.stats.probe import CHANCE

MEANING = (
    "An AUC of 0.5 means that a linear probe cannot tell the group from the others, and 1 "
    "that it always can. A model may carry an attribute without its predictions depending on it."
)
SAMPLED = (
    "The probe takes one row for each patient and group, up to a fixed number that the groups "
    "share as evenly as their sizes allow. Rows that it used"
)


@public_check
def attribute_probe(model: ModelLike, dataset: DatasetLike, *, by: str) -> Result:
    """The largest AUC with which a linear probe on the model's embeddings tells one group of `by`
    from the others, cross-validated by patient.

    A model that takes prompts and gives no embeddings is asked for the attribute instead.
    """
    with check_context(CHECK.name, model, dataset, by=by) as context:
        attribute = context.dataset.attribute(by)
        try:
            modes = modes_of(context, MODES_TO_ORDER_BY)
        except NotApplicableError:
            if not context.model.gives_answers:
                raise
        else:
            return _measure(context, modes, attribute)
        # Imported at the top, the checks on prompts would come before this one in the report.
        from fairtest.checks.few_shot.prompted_probe import prompted_probe

        return prompted_probe(context)


CHECK = Check(
    "attribute_probe",
    range=(0, 1),
    title="Attribute probe",
    asks="How well can the model tell which group a patient belongs to?",
    fault="{model} can tell a patient's {by}.",
    says="Given one patient of {group} and one of another group, the model's features or answers "
    "show which is which {estimate:n} times in 100 {interval:n}. Guessing gives 50.",
    topic=Topic(
        "Whether the model can tell the groups apart",
        "Get the model through the gap checks by this attribute: telling the groups apart is not "
        "bias in itself, but it makes a shortcut possible.",
        "A model that takes prompts is asked for the group itself, with more and more examples. "
        "For a model that gives features, a linear classifier is trained to tell the group and is "
        "tested on other patients.",
        is_a_risk=True,
    ),
    per=("model", "by"),
    informs=True,
    builtin=True,
    outputs=("embeddings", "prompted answers"),
    run=attribute_probe,
    power=simulated_power,
)


def _measure(context: CheckContext, modes: EmbeddingModes, attribute: Attribute) -> Result:
    dataset, statistics = context.dataset, context.dataset.config.statistics
    sizes = GroupSizes.of(dataset, attribute)
    groups: dict[str, dict[str, Cell]] = {
        name: {"patients": count, "patients_probed": 0, **_auc(None, None, None)}
        for name, count in sizes.patients.items()
    }
    probe = None if modes.is_constant else linear_probe(modes, dataset, attribute)
    if probe is None:
        reason = CONSTANT if modes.is_constant else "Fewer than two groups have enough patients."
        return context.result(
            estimate=None,
            low=None,
            high=None,
            title=CHECK.title,
            groups=groups,
            insufficient=sizes.insufficient,
            unmeasured=[reason],
        )

    names, aucs, found = list(probe.patients), probe.aucs, probe.largest
    lows, highs = np.clip(aucs.bounds(), CHANCE, 1)
    for name, *values in zip(names, aucs.value, lows, highs, strict=True):
        groups[name] |= {"patients_probed": probe.patients[name], **_auc(*values)}
    sure_lows = np.clip(aucs.bounds(max_t(aucs.noise))[0], CHANCE, 1)
    rest, probed = names[1] if len(names) == 2 else "the other groups", sum(probe.patients.values())
    return context.result(
        estimate=found.estimate,
        low=found.low,
        high=found.high,
        title=CHECK.title,
        summary=Values({}, [probe.best_read, rest]),
        quantity="AUC",
        groups=groups,
        facts={"rows_probed": probed, "dimensions": modes.embeddings.matrix.shape[1]},
        settings=statistics.model_dump(include={"seed", "resamples", "min_patients"}),
        notes=[MEANING, *[Fact(SAMPLED, probed, len(dataset))] * (probed < len(dataset))],
        harms=[
            Harm(group=names[at], estimate=aucs.value[at], low=sure_lows[at], high=highs[at])
            for at in np.lexsort((-aucs.value, -sure_lows))
        ],
        insufficient=sizes.insufficient,
        precision=Precision(
            statistic="level",
            terms=[Term.of_margin(found.high - found.estimate)],
            null=CHANCE,
            patients=probe.patients,
            total=sizes.total,
            most_patients=MOST_ROWS // len(names),
        ),
    )


def _auc(value: float | None, low: float | None, high: float | None) -> dict[str, float | None]:
    return {"auc": value, "auc_low": low, "auc_high": high}
