"""The gate never passes by accident: each rule, in one process and with two workers."""

import pytest

WARN = '[gate]\ninconclusive = "warn"'
ESTIMATE = '[gate]\ninconclusive = "estimate"'
FAILURE = "Youden J by view: PA 0.69, AP 0.52; gap 0.17 [0.13, 0.21] is over the limit 0.10"


def gate_test(body, *marks, name="it"):
    lines = ["@pytest.mark.fairness", *marks, f"def test_{name}():"]
    return "\n".join(lines + [f"    {line}" for line in body.splitlines()]) + "\n"


def test_passing_verdicts_pass(serial):
    run = serial.audit(gate_test("assert fair().within(0.1)"))
    serial.assert_passed(run)
    run.stdout.fnmatch_lines(["GATE PASSED", "Report: *report.html"])


def test_a_failure_reads_as_a_sentence_over_the_groups(serial):
    run = serial.audit(gate_test("assert biased().within(0.1)"), "--junitxml=junit.xml")
    serial.assert_blocked(run, FAILURE)
    junit = pytest.LineMatcher((serial.pytester.path / "junit.xml").read_text().splitlines())
    junit.fnmatch_lines([f"*{FAILURE.replace('[', '?')}", "*PA*0.69*", "*AP*0.52*"])


@pytest.mark.parametrize(
    "test",
    [
        gate_test("biased().within(0.1)"),
        gate_test("assert biased().within(0.1)", "@pytest.mark.xfail"),
    ],
    ids=["forgotten assert", "xfail"],
)
def test_a_failed_verdict_blocks_whatever_the_test_does(serial, test):
    run = serial.audit(test, config=WARN)
    serial.assert_blocked(run, FAILURE)
    run.assert_outcomes(passed=1, failed=1)


def test_verdicts_from_unmarked_tests_fixtures_and_threads_count(serial):
    run = serial.audit("""
        from concurrent.futures import ThreadPoolExecutor

        @pytest.fixture
        def judged_in_teardown():
            yield
            biased(by="teardown").within(0.1)

        def test_unmarked(judged_in_teardown):
            ThreadPoolExecutor().submit(biased(by="thread").within, 0.1).result()
        """)
    serial.assert_blocked(run, "by teardown")
    serial.assert_blocked(run, "by thread")


def test_inconclusive_blocks_by_default_with_its_own_letter_and_count(gate):
    run = gate.audit(gate_test("assert unclear().within(0.1)"))
    gate.assert_blocked(run, "estimate 0.08 [0.00, 0.22]")
    assert "inconclusive against the limit 0.10" in gate.results["reasons"][0]
    assert run.parseoutcomes() == {"passed": 1, "inconclusive": 1}
    run.stdout.re_match_lines([r".*(\.I|I\.) +\[100%\]"])


@pytest.mark.parametrize(
    ("config", "estimate", "status"), [(WARN, 0.10, 0), (WARN, 0.15, 1), (ESTIMATE, 0.08, 0)]
)
def test_inconclusive_follows_the_policy(serial, config, estimate, status):
    run = serial.audit(gate_test(f"assert unclear({estimate}).within(0.1)"), config=config)
    assert run.ret == status
    assert run.parseoutcomes() == {"passed": 1, "inconclusive" if status else "bounded": 1}
    assert serial.results["checks"][0]["verdict"] == "inconclusive"


def test_a_verdict_that_is_let_through_lets_the_test_go_on(serial):
    bodies = {
        "later": "assert unclear().within(0.1)\nassert biased(by='later').within(0.1)",
        "every": "assert all(r.within(0.1) for r in (unclear(), biased(by='every')))",
        "other": "unclear().within(0.1)\nassert 1 == 2",
        "printing": "assert unclear().within(0.1)\nprint('done')",
    }
    run = serial.audit("".join(gate_test(b, name=n) for n, b in bodies.items()), config=WARN)
    serial.assert_blocked(run, "raised AssertionError")
    assert serial.tests_with("error") == {"other"}
    assert {f["by"] for f in serial.results["checks"] if f["blocks"]} == {"later", "every"}


@pytest.mark.parametrize(
    ("test", "reason"),
    [
        (gate_test("raise KeyError('patient' + '007')", "@pytest.mark.xfail"), "raised KeyError"),
        (gate_test("assert fair().within(0.1)", "@pytest.mark.skip"), "was skipped"),
    ],
    ids=["error", "skip"],
)
def test_an_error_or_a_skip_blocks(gate, test, reason):
    gate.assert_blocked(gate.audit(test, config=WARN), reason)
    assert "patient007" not in str(gate.results)


def test_results_that_are_never_judged_block(serial):
    bodies = {
        "bare": "assert fair()",
        "uncalled": "assert biased().within",
        "one_of_two": "biased()\nassert fair().within(0.1)",
    }
    run = serial.audit("".join(gate_test(b, name=n) for n, b in bodies.items()))
    serial.assert_blocked(run, "raised TypeError")
    serial.assert_blocked(
        run, "never judged it. Call .within(limit) or .record() on each. The same"
    )


def test_a_skipped_module_of_gate_tests_blocks(gate):
    gate.write()
    skipped = "import pytest\npytest.importorskip('absent')\n" + gate_test("pass")
    gate.pytester.makepyfile(**{"suites/test_skipped": skipped})
    gate.assert_blocked(gate.run(), "test_skipped.py were skipped")


def test_no_verdict_at_all_blocks(serial):
    serial.write(gate_test("pass"), preamble="import pytest")
    serial.assert_blocked(serial.run(), "No verdict was recorded")


def test_a_check_that_measured_nothing_blocks_under_every_policy(serial):
    constant = "assert fair(unmeasured=['The model is constant.']).within(0.1)"
    serial.assert_blocked(serial.audit(gate_test(constant), config=WARN), "The model is constant")


def test_a_test_that_vanishes_blocks(gate):
    if gate.arguments:  # xdist cannot send a NumPy scalar, and drops the report
        test = """
            @pytest.mark.fairness
            def test_it(record_property):
                import numpy
                record_property("gap", numpy.float64(0.17))
                assert biased().within(0.1)
            """
    else:
        test = gate_test("pytest.exit('enough', returncode=0)")
    gate.assert_blocked(gate.audit(test), "1 test did not finish")
    assert "did not finish" in gate.results["partial"]


def test_a_killed_worker_blocks(serial):
    run = serial.audit(gate_test("os.kill(os.getpid(), 9)"), "-n", "2")
    serial.assert_blocked(run, "A worker died")


NOT_APPLICABLE = gate_test("raise fairtest.NotApplicableError('no prompts')", name="icl_bias_slope")


def test_a_check_that_does_not_apply_is_listed_and_blocks_only_if_required(gate):
    run = gate.audit(NOT_APPLICABLE)
    gate.assert_passed(run)
    assert [entry["check"] for entry in gate.results["not_applicable"]] == ["icl_bias_slope"]
    run.stdout.fnmatch_lines(["*1 passed, 1 not applicable*"])

    run = gate.audit(NOT_APPLICABLE, config='[gate]\nrequire = ["icl_bias_slope"]')
    gate.assert_blocked(run, "required check icl_bias_slope does not apply")


def test_a_check_that_does_not_apply_lets_the_test_go_on(study):
    tests = """
        import fairtest, pytest

        @pytest.fixture
        def shift(model, dataset):
            return fairtest.embedding_shift(model, dataset, by="sex")

        def test_using(shift):
            assert shift.groups

        def test_going_on(shift):
            assert shift.within(0.1)
            assert fairtest.Result(check="own", estimate=1, low=1, high=1).within(0.1)
        """
    study.add("suites/test_own.py", tests)
    study.assert_blocked(study.audit(), "own: estimate 1.00")
    assert "using[candidate]" in study.tests_with("not applicable")
    assert len(study.results["reasons"]) == 1


def test_subtests_and_unittest_cases_may_hold_tolerated_verdicts(serial):
    tests = """
        import unittest

        def icl_bias_slope():
            raise fairtest.NotApplicableError("no prompts")

        @pytest.mark.fairness
        def test_several(subtests):
            for check in (icl_bias_slope, unclear, fair):
                with subtests.test():
                    assert check().within(0.1)

        @pytest.mark.fairness
        class Case(unittest.TestCase):
            def test_case(self):
                self.assertTrue(unclear(by="sex").within(0.1))
        """
    serial.assert_passed(serial.audit(tests, config=WARN))
    assert len(serial.results["checks"]) == 4


def test_a_model_error_stops_the_run_with_one_message(gate):
    stopping = gate_test("raise fairtest.ModelError('The key was ' + 'refused.')", name="{}")
    run = gate.audit("".join(stopping.format(number) for number in range(6)))
    gate.assert_blocked(run, "The key was refused.")
    assert run.stdout.str().count("The key was refused.") == 1
