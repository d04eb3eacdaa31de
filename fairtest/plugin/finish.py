"""The end of an audit: results from the tests' messages, the report, and the exit status."""

from contextlib import suppress
from datetime import UTC, datetime

import pytest

from fairtest.collate import distinct
from fairtest.errors import InputError
from fairtest.gate.baseline import describe_baseline
from fairtest.gate.decision import decide
from fairtest.gate.merging import merge_models, total_usage
from fairtest.gate.provenance import command_line, current_commit, inputs_digest, package_versions
from fairtest.gate.results import CollectedTest, Results, RunInfo
from fairtest.plugin.controller import Controller
from fairtest.plugin.output import add_gate_to_junit
from fairtest.plugin.phase_record import PhaseRecord
from fairtest.report.terminal import Line, plan_lines, publish


def finish(run: Controller, session: pytest.Session) -> list[Line]:
    """Decide, write the report and set the exit status. Returns the terminal's summary."""
    messages = {
        test: [
            PhaseRecord.model_validate_json(r.fairtest) for r in reports if hasattr(r, "fairtest")
        ]
        for test, reports in run.reports.items()
    }
    heard = [message for of_test in messages.values() for message in of_test]
    # Workers that meet the same trouble may word it with other figures.
    stop = next((message.stop for message in heard if message.stop), None)
    is_mistake = stop is not None and stop.is_mistake
    usage = total_usage(entry for message in heard for entry in message.usage)
    options = run.audit.options
    if options.plan:
        if stop:
            session.exitstatus = _status(session, run, is_mistake)
            return [(stop.text, {"red": True})]
        return plan_lines(usage, run.audit.config.hosted.budget)

    problems = [stop.for_reports] if stop else []
    problems += ["The audit was interrupted."] if run.interrupted else []
    results = Results(
        checks=distinct(finding for message in heard for finding in message.findings),
        not_applicable=[message.not_applicable for message in heard if message.not_applicable],
        tests=_tests(run, messages),
        datasets=distinct(info for message in heard for info in message.datasets),
        models=merge_models(info for message in heard for info in message.models),
        usage=usage,
        runs=[_run_info(run, session.config, distinct(problems + run.problems))],
    )
    with suppress(InputError):  # without rules no test gave a verdict, and the gate blocks
        rules = run.audit.rules
        baseline = describe_baseline(results, rules.baseline) if rules.baseline else None
        results = results.model_copy(
            update={"policy": rules.policy, "waivers": rules.waivers, "baseline": baseline}
        )
    results = decide(results, is_shard=options.shard is not None)

    if results.gate == "blocked":
        session.exitstatus = _status(session, run, is_mistake)
        if not any(finding.blocks for finding in results.checks):
            add_gate_to_junit(session.config, results)
    elif options.shard and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
        session.exitstatus = pytest.ExitCode.OK  # more shards than tests
    lines = publish(results, options.report)
    return [(stop.text, {"red": True})] if stop and is_mistake else lines


def _status(session: pytest.Session, run: Controller, is_mistake: bool) -> int:
    if is_mistake:
        return pytest.ExitCode.USAGE_ERROR
    kept = (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERNAL_ERROR)
    if run.interrupted or session.exitstatus in kept:
        return session.exitstatus
    return pytest.ExitCode.TESTS_FAILED


def _tests(run: Controller, messages: dict[str, list[PhaseRecord]]) -> list[CollectedTest]:
    """Every gate test, and any other that vanished: it may have held a verdict."""
    tests = []
    for test in run.collected:
        reports, heard = run.reports.get(test, []), messages.get(test, [])
        ran = any(report.when == "call" or not report.passed for report in reports)
        endings = [message for message in heard if message.outcome != "finished"]
        if not ran or not any(report.when == "teardown" for report in reports):
            tests.append(CollectedTest(id=test, outcome="unfinished"))
        elif heard:
            ending = max(endings or heard, key=lambda m: m.outcome != "not applicable")
            tests.append(CollectedTest(id=test, outcome=ending.outcome, detail=ending.detail))
    left_out = [{"id": test, "outcome": outcome} for test, outcome in run.left_out.items()]
    return tests + [CollectedTest.model_validate(entry) for entry in left_out]


def _run_info(run: Controller, config: pytest.Config, problems: list[str]) -> RunInfo:
    shard, invocation = run.audit.options.shard, config.invocation_params
    inputs = None
    with suppress(InputError):
        inputs = inputs_digest(run.audit.config) if shard else None
    return RunInfo(
        inputs=inputs,
        started=run.started,
        seconds=round((datetime.now(UTC) - run.started).total_seconds(), 1),
        command=command_line(["pytest", *map(str, invocation.args)], invocation.dir),
        commit=current_commit(config.rootpath),
        packages=package_versions(),
        shard=f"{shard[0]}/{shard[1]}" if shard else None,
        narrowed=any("::" in argument for argument in config.args)
        or bool(config.getoption("lf", False)),
        problems=problems,
    )
