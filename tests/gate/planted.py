"""Planted results, judged as the plugin would judge them."""

from datetime import date, timedelta

from fairtest import Result
from fairtest.config import make_config
from fairtest.core import recording
from fairtest.core.measurement import Scope
from fairtest.gate.baseline import describe_baseline
from fairtest.gate.decision import decide
from fairtest.gate.judging import blank_results, judge_alone
from fairtest.gate.plan import plan_of
from fairtest.plugin.findings import RulesForTest


def result(estimate, reach=0.02, **more):
    fields = {"check": "youden_gap", "model": "m", "by": "sex", **more}
    return Result(estimate=estimate, low=estimate - reach, high=estimate + reach, **fields)


def audit(*results, config=None, baseline=None, limit=0.1, **more):
    config = make_config(config or {})
    blank = blank_results(config, plan_of(config, list(config.models)))
    rules = RulesForTest(config, "test", Scope("test"))
    with recording.listen(rules):
        checks = [judge_alone(rules.finding_of(r.within(limit)), blank, baseline) for r in results]
    found = blank.model_copy(update={"checks": checks, **more})
    described = describe_baseline(found, baseline) if baseline else None
    return decide(found.model_copy(update={"baseline": described}))


def waiver(days, **more):
    entry = {"check": "youden_gap", "reason": "Known.", "expires": date.today() + timedelta(days)}
    return {"waivers": [entry | more]}
