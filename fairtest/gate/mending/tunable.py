"""Which findings a threshold may mend. The report's next steps ask too."""

from fairtest.gate.results import Finding
from fairtest.stats.threshold_search import METRICS


def is_tunable(finding: Finding) -> bool:
    """Whether it gates a rate that the search knows, at a threshold."""
    point = finding.operating_point
    return (
        finding.metric in METRICS
        and finding.form in ("gap", "floor")
        and finding.state not in ("unmeasured", "waived")
        and finding.of_class is None
        and finding.gates
        and point is not None
        and point.source in ("deployed", "target_fpr", "target_tpr")
    )
