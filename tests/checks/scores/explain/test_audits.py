import pytest

from tests.plugin.conftest import Study

SLICES = '[performance]\nslice_over = ["sex", "site"]\n'
LAX = "[limits]\nyouden_gap = 0.9\ntpr_gap = 0.9\n"


def test_the_released_starter_files_explain_a_fail(released_project):
    study = Study(released_project)
    run = study.audit('[performance]\nadjust_for = ["sex", "site"]', column="biased")
    found = study.finding("tpr_gap", "site")
    assert (run.ret, found["verdict"], found["case_mix"]["covariates"]) == (1, "fail", ["sex"])
    assert "Adjusted for sex, the gap is 0.400" in (study.folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("config", "verdict"), [(SLICES + LAX, None), (LAX + "worst_slice = 0.1", "fail")]
)
def test_a_slice_gates_only_with_a_limit(project, config, verdict):
    study = Study(project)
    run = study.audit(config, column="biased")
    assert (run.ret, study.finding("worst_slice", None)["verdict"]) == (bool(verdict), verdict)
    assert "Where site = B, 20 more of every 100" in (study.folder / "report.html").read_text()


def test_a_limit_that_no_test_applies_blocks(released_project):
    study = Study(released_project)
    study.assert_blocked(study.audit("[limits]\nworst_slice = 0.1"), "which no test judged")
