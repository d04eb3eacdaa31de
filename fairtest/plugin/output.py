"""Where a run's results go besides the terminal: the report's folder and JUnit XML."""

import pytest
from _pytest.junitxml import xml_key

from fairtest.core.errors import InputError
from fairtest.gate.results import Results
from fairtest.plugin.options import Options
from fairtest.report.terminal import is_report_of, withdraw


def mark_unfinished(options: Options) -> None:
    """Withdraw the last report, unless this run is only a plan."""
    if options.plan:
        return
    if options.baseline and is_report_of(options.baseline, options.report):
        raise pytest.UsageError(
            "--fairtest-baseline names the results.json that this run would overwrite. "
            "Copy it out of the report's folder, and name the copy."
        )
    try:
        withdraw(options.report)
    except InputError as error:
        raise pytest.UsageError(str(error)) from None


def add_gate_to_junit(config: pytest.Config, results: Results) -> None:
    """Add a failed case for the gate itself, so that the XML of a blocked run is never green."""
    if junit := config.stash.get(xml_key, None):
        location = ("fairtest", None, "gate")
        steps = dict.fromkeys(each.advice for each in results.checks if each.advice)
        text = "\n".join(["The gate blocked.", *results.reasons, *steps])
        for report in (
            pytest.TestReport("fairtest::gate", location, {}, "failed", text, "call"),
            pytest.TestReport("fairtest::gate", location, {}, "passed", None, "teardown"),
        ):
            junit.pytest_runtest_logreport(report)
