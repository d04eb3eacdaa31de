"""The metrics that take all classes together. The binary ones take each class against the rest."""

from fairtest.core.metrics.metric import BuiltIn, Metric

Metric(
    "balanced_accuracy",
    BuiltIn.of_mean(
        lambda t: t.balanced_accuracy(),
        asks="Is it right equally often in every group, with each class counting the same?",
        gap_limit=0.1,
        gap_limit_for=("classes", "grades"),
        is_bounded_mean=True,
    ),
    title="Balanced accuracy",
    higher_is_better=True,
    output="decisions",
    range=(0, 1),
    label_kinds=("binary", "classes", "grades"),
)
Metric(
    "kappa",
    BuiltIn.of_mean(
        lambda t: t.kappa(),
        asks="Do its grades agree with the true ones equally well in every group?",
        gap_limit=0.1,
    ),
    title="Quadratic kappa",
    higher_is_better=True,
    output="decisions",
    range=(-1, 1),
    needs=["all"],
    label_kinds=("grades",),
)
