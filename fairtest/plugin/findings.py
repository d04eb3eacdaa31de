"""The config's policy as one test meets it: its limits, and the findings that it makes."""

from itertools import product
from typing import NamedTuple

from fairtest.config.models import encoder_of
from fairtest.config.requirement import requirement_of
from fairtest.core import recording
from fairtest.core.check import CHECKS
from fairtest.core.measurement import Measurement, Scope, Status
from fairtest.core.result import Result
from fairtest.gate.baseline import declines_since
from fairtest.gate.judging import finding_of
from fairtest.gate.results import Finding
from fairtest.plugin.audit import Audit
from fairtest.report.reasons import with_message


class Recorded(NamedTuple):
    result: Result
    finding: Finding
    declines: list[Finding]
    """Since the baseline."""
    was_asserted: bool
    """Whether the test gave it a limit."""


class AuditPolicy(recording.Policy):
    """The test's parameters name what a result leaves unnamed."""

    is_audit = True

    def __init__(self, audit: Audit, test: str, parameters: Scope) -> None:
        self._audit, self._config = audit, audit.config
        self._test, self._parameters = test, parameters

    def scope(self, own: Scope) -> Scope:
        check = CHECKS.get(own.check)
        previous = self._parameters.previous if check and check.form == "decline" else None
        if own.previous and not previous:  # A head is compared with the head of that release.
            previous = encoder_of(own.previous, self._config.models) or own.previous
        return own.within(self._parameters)._replace(previous=previous)

    def ruled_limit(self, scope: Scope) -> float | None:
        requirement = requirement_of(self._config, self.scope(scope))
        return requirement.limit if requirement.ruled_limit else None

    def is_off(self, scope: Scope) -> bool:
        scopes = [scope := self.scope(scope)]
        if scope.check not in CHECKS:
            # What only serves a check, as outputs() does, may serve one that a later rule keeps on.
            own = [name for name, check in CHECKS.items() if not check.builtin]
            attributes = [scope.by] if scope.by else [None, *self._config.dataset.groups]
            scopes += [
                scope._replace(check=check, by=by)
                for check, by in product([scope.check, *own], attributes)
            ]
        return all(requirement_of(self._config, each).role == "off" for each in scopes)

    def judge(self, result: Result, limit: float | None) -> tuple[Status | None, bool]:
        scope = self.scope(result.scope)
        is_reference = result.model_info is not None and result.model_info.reference
        named = result.model_copy(update=scope._asdict())
        finding = self._finding(named, result, None if is_reference else limit)
        baseline = self._audit.baseline
        declines = [
            self._finding(each, result, requirement_of(self._config, each.scope).limit)
            for each in (declines_since(baseline, finding) if baseline else [])
        ]
        recording.emit(Recorded(result, finding, declines, limit is not None))
        return finding.verdict, not finding.blocks

    def _finding(self, found: Measurement, source: Result, limit: float | None) -> Finding:
        requirement = requirement_of(self._config, found.scope)
        finding = finding_of(
            found,
            None if requirement.role == "off" else limit,
            requirement,
            self._audit.blank_results,
            test=self._test,
        )
        dataset = source.dataset_info.fingerprint if source.dataset_info else None
        return with_message(
            finding.model_copy(update={"dataset": dataset}), self._audit.blank_results
        )
