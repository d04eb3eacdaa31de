"""Planted results, judged as the plugin would judge them."""

from datetime import date, timedelta
from types import SimpleNamespace

from fairtest import Result
from fairtest.config import make_config
from fairtest.core import recording
from fairtest.core.measurement import Scope
from fairtest.gate.decision import decide
from fairtest.gate.plan import blank_results, plan_of
from fairtest.plugin.findings import AuditPolicy, Recorded
from fairtest.report.reasons import describe_baseline, explained


def result(estimate, reach=0.02, **more):
    fields = {"check": "youden_gap", "model": "m", "by": "sex", **more}
    return Result(estimate=estimate, low=estimate - reach, high=estimate + reach, **fields)


def audit(*results, config=None, baseline=None, limit=0.1, **more):
    config = make_config(config or {})
    blank = blank_results(config, plan_of(config, list(config.models), baseline))
    run = SimpleNamespace(config=config, baseline=baseline, blank_results=blank)
    with recording.listen(AuditPolicy(run, "test", Scope("test"))) as events:
        for each in results:
            each.within(limit)
    recorded = [event for event in events if isinstance(event, Recorded)]
    checks = [finding for each in recorded for finding in (each.finding, *each.declines)]
    described = describe_baseline(checks, baseline) if baseline else None
    return explained(
        decide(blank.model_copy(update={"checks": checks, "baseline": described} | more))
    )


def waiver(days, **more):
    entry = {"check": "youden_gap", "reason": "Known.", "expires": date.today() + timedelta(days)}
    return {"waivers": [entry | more]}
