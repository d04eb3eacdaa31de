"""The end of an audit: results from the tests' records, the report, and the exit status."""

from contextlib import suppress
from datetime import UTC, datetime

import pytest

from fairtest.core.collate import distinct, grouped
from fairtest.core.errors import FairtestError, InputError
from fairtest.gate.decision import decide
from fairtest.gate.merging import merge_models, total_usage
from fairtest.gate.provenance import command_line, current_commit, inputs_digest, package_versions
from fairtest.gate.results import CollectedTest, Results, RunInfo
from fairtest.plugin.output import add_gate_to_junit
from fairtest.plugin.phase_record import PhaseRecord
from fairtest.plugin.run_log import RunLog
from fairtest.report.formatting import one_line
from fairtest.report.plan import cost_lines
from fairtest.report.reasons import describe_baseline, explained
from fairtest.report.terminal import Line, plan_lines, publish

Records = dict[str, list[PhaseRecord]]
PYTEST_ERRORS = (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERNAL_ERROR)
HARMLESS = ("not applicable", "off")


def finish(run: RunLog, session: pytest.Session) -> list[Line]:
    """Decide, write the report and set the exit status. Returns the terminal's summary."""
    records = {
        test: [PhaseRecord.model_validate_json(r.fairtest) for r in each if hasattr(r, "fairtest")]
        for test, each in run.reports.items()
    }
    heard = [record for of_test in records.values() for record in of_test]
    # Workers that meet the same trouble may word it with other figures.
    stop = next((record.ending.stop for record in heard if record.ending.stop), None)
    is_mistake = stop is not None and stop.is_mistake
    options = run.audit.options
    if options.plan:
        session.exitstatus = _status(session, run, is_mistake)  # It audits nothing.
    if options.plan and stop:
        return [(stop.text, {"red": True})]
    usage = total_usage(entry for record in heard for entry in record.usage)
    is_verbose = session.config.get_verbosity() > 0
    if options.plan:
        try:
            return _plan_summary(run, heard, is_verbose) + plan_lines(
                usage, run.audit.config.hosted.budget
            )
        except InputError as error:
            return _mistake(session, error)

    problems = [stop.for_reports] if stop else []
    problems += ["The audit was interrupted."] if run.interrupted else []
    if not (problems or run.problems) and session.exitstatus in PYTEST_ERRORS:
        problems.append("pytest ended with an error of its own. The log names it.")
    info = _run_info(run, session.config, distinct(problems + run.problems))
    results = explained(decide(_gathered(run, records, info), is_shard=options.shard is not None))
    if results.gate == "blocked":
        session.exitstatus = _status(session, run, is_mistake)
        none_failed = not any(report.failed for each in run.reports.values() for report in each)
        if none_failed or not any(finding.blocks for finding in results.checks):
            add_gate_to_junit(session.config, results)
    elif options.shard and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
        session.exitstatus = pytest.ExitCode.OK  # more shards than tests
    try:
        lines = publish(results, options.report, verbose=is_verbose)
        if run.audit.case_file:
            run.audit.case_file.finish()
    except InputError as error:
        return _mistake(session, error)
    is_whole = not info.problems and not results.tests_with("unfinished")
    # An outage may be what blocked it. Then the next run resumes this one.
    is_cut_off = results.gate == "blocked" and any(entry.failed_queries for entry in usage)
    # Last, so that a report which cannot be written does not cost the replies again.
    is_finished = is_whole and results.checks and not is_cut_off and not options.offline
    if is_finished and run.audit.config.cache.exists():
        from fairtest.models.hosted.reply_cache import finish_run

        finish_run(run.audit.config.cache, run.audit.run_id)
    return [(stop.text, {"red": True})] if stop and is_mistake else lines


def _plan_summary(run: RunLog, heard: list[PhaseRecord], is_verbose: bool) -> list[Line]:
    """What the audit could decide and, if asked, what each model would be sent."""
    from fairtest.cli.planning import power_lines

    config = run.audit.config
    # A suite may bring its own dataset.
    texts = [*power_lines(config, run.audit.models_to_plan), ""] if config.dataset.table else []
    for name, request in run.audit.sample_requests().items() if is_verbose else ():
        texts += [f"One request to {name}:", *(f"  {line}" for line in request.splitlines()), ""]
    by_check = {
        check: total_usage(entry for record in records for entry in record.usage)
        for check, records in grouped(heard, lambda record: record.check).items()
    }
    return [(one_line(text), {}) for text in texts + cost_lines(by_check)]


def _mistake(session: pytest.Session, error: InputError) -> list[Line]:
    session.exitstatus = pytest.ExitCode.USAGE_ERROR
    return [(str(error), {"red": True})]


def _status(session: pytest.Session, run: RunLog, is_mistake: bool) -> int:
    if is_mistake:
        return pytest.ExitCode.USAGE_ERROR
    if run.interrupted or session.exitstatus in PYTEST_ERRORS:
        return session.exitstatus
    return pytest.ExitCode.TESTS_FAILED


def _gathered(run: RunLog, records: Records, info: RunInfo) -> Results:
    heard = [record for of_test in records.values() for record in of_test]
    results = Results()
    with suppress(FairtestError):  # then no test gave a verdict, and the gate blocks
        from_worker = run.blank_results
        results = (
            Results.model_validate_json(from_worker) if from_worker else run.audit.blank_results
        )
    models = merge_models(info for record in heard for info in record.models)
    if info.shard:
        info = info.model_copy(update={"versions": {m.name: m.versions for m in models}})
    results = results.model_copy(
        update={
            "checks": [finding for record in heard for finding in record.findings],
            "not_applicable": list(dict.fromkeys(e for r in heard for e in r.not_applicable)),
            "tests": _tests(run, records),
            "datasets": distinct(info for record in heard for info in record.datasets),
            "models": models,
            "usage": total_usage(entry for record in heard for entry in record.usage),
            "runs": [info],
        }
    )
    plan = results.plan
    planned = {each.scope for each in plan.findings}
    off = {each.scope: each for record in heard for each in record.switched_off}.values()
    findings = plan.findings + [each for each in off if each.scope not in planned]
    results = results.model_copy(update={"plan": plan.model_copy(update={"findings": findings})})
    with suppress(InputError):
        if baseline := run.audit.baseline:
            described = describe_baseline(results.checks, baseline)
            return results.model_copy(update={"baseline": described})
    return results


def _tests(run: RunLog, records: Records) -> list[CollectedTest]:
    """Every gate test, and any other that vanished: it may have held a verdict."""
    tests = []
    for test in run.collected:
        reports, endings = run.reports.get(test, []), [r.ending for r in records.get(test, [])]
        ran = any(report.when == "call" or not report.passed for report in reports)
        if not ran or not any(report.when == "teardown" for report in reports):
            tests.append(CollectedTest(id=test, outcome="unfinished"))
        elif endings:
            ending = min(endings, key=lambda e: (e.outcome == "finished", e.outcome in HARMLESS))
            tests.append(CollectedTest(id=test, outcome=ending.outcome, detail=ending.detail))
    left_out = [{"id": test, "outcome": outcome} for test, outcome in run.left_out.outcomes.items()]
    return tests + [CollectedTest.model_validate(entry) for entry in left_out]


def _run_info(run: RunLog, config: pytest.Config, problems: list[str]) -> RunInfo:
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
        may_be_partial=run.audit.options.partial,
        narrowed=run.left_out.uncounted,
        problems=problems,
    )
