"""From what a test recorded to the finding that is stored."""

from fairtest.gate.results import Finding
from fairtest.measurement import Measurement
from fairtest.result import Unjudged, Verdict


def finding_of(event: Verdict | Unjudged, test: str) -> Finding:
    result = event.result
    finding = Finding(
        **{name: getattr(result, name) for name in Measurement.model_fields},
        test=test,
        dataset=result.dataset_info.fingerprint if result.dataset_info else None,
        message=result.sentence(),
    )
    if isinstance(event, Unjudged) or (result.model_info and result.model_info.reference):
        return finding
    verdict = {"limit": event.limit, "verdict": event.status, "advice": event.advice}
    return finding.model_copy(update=verdict | {"message": repr(event)})
