"""Between a test and the gate: the rules that its checks hear, and the findings that it makes."""

from itertools import product

from fairtest.config import Config
from fairtest.config.requirement import requirement_of
from fairtest.core.check import CHECKS
from fairtest.core.measurement import Measurement, Scope
from fairtest.core.recording import Referee
from fairtest.core.result import Result, Unjudged, Verdict
from fairtest.gate.multiplicity import p_value
from fairtest.gate.results import Finding


class RulesForTest(Referee):
    """The config's rules, for one test. Its parameters name what a result leaves unnamed."""

    def __init__(self, config: Config, test: str, parameters: Scope) -> None:
        self._config, self._test, self._parameters = config, test, parameters

    def ruled_limit(self, scope: Scope) -> float | None:
        terms = requirement_of(self._config, scope.within(self._parameters))
        return terms.limit if terms.ruled_limit else None

    def is_off(self, scope: Scope) -> bool:
        scopes = [scope := scope.within(self._parameters)]
        if scope.check not in CHECKS:
            # What only serves a check, as outputs() does, may serve one that a later rule keeps on.
            own = [name for name, check in CHECKS.items() if not check.builtin]
            attributes = [scope.by] if scope.by else [None, *self._config.dataset.groups]
            scopes += [
                scope._replace(check=check, by=by)
                for check, by in product([scope.check, *own], attributes)
            ]
        return all(requirement_of(self._config, each).role == "off" for each in scopes)

    def finding_of(self, event: Verdict | Unjudged) -> Finding:
        result = event.result
        scope, check = result.scope.within(self._parameters), CHECKS.get(result.check)
        terms = requirement_of(self._config, scope)
        measured = {name: getattr(result, name) for name in Measurement.model_fields}
        finding = Finding(
            **measured | scope._asdict(),
            test=self._test,
            dataset=result.dataset_info.fingerprint if result.dataset_info else None,
            form=check.form if check else None,
            role=terms.role,
            why=terms.why,
            message=result.sentence(),
        )
        is_reference = result.model_info is not None and result.model_info.reference
        if isinstance(event, Unjudged) or is_reference or terms.role == "off":
            return finding
        return finding.model_copy(
            update={
                "limit": event.limit,
                "limit_why": terms.limit_why,
                "ruled_limit": terms.ruled_limit,
                "verdict": event.status,
                "p": _p_beyond(result, event.limit) if event.status == "fail" else None,
                "advice": event.advice,
                "steps": list(event.steps),
                "other_thresholds": event.other_thresholds,
                "charts": event.charts,
                "message": repr(event),
            }
        )


def _p_beyond(result: Result, limit: float) -> float:
    if result.p_beyond:
        return float(result.p_beyond(limit))
    nearest = result.high if result.higher_is_better else result.low
    if result.estimate is None or nearest is None or not result.is_beyond(result.estimate, nearest):
        return 0.0
    return p_value(abs(result.estimate - limit), abs(result.estimate - nearest))
