import pandas as pd
import pytest

from fairtest.core.case_file import CaseFile
from fairtest.core.errors import InputError


@pytest.mark.parametrize("workers", [(), ("-n", "2")], ids=["serial", "xdist"])
def test_a_finding_is_recomputed_from_the_cases(study, workers):
    study.audit("", "--fairtest-cases=private/cases.jsonl", *workers, column="biased")
    folder = study.pytester.path / "private"
    assert [path.name for path in folder.iterdir()] == ["cases.jsonl"]
    cases = pd.read_json(folder / "cases.jsonl", lines=True)
    assert not cases.duplicated(["row", "model", "label", "check", "condition"]).any()

    own = cases.query("check == 'tpr_gap'")
    table = pd.read_csv(study.pytester.path / "test.csv")
    assert own["output"].tolist() == pytest.approx(table["biased"][own["row"] - 1].tolist())
    sick = own.query("truth == 1")
    tpr = sick.groupby(sick["groups"].str["site"])["decision"].mean()
    assert tpr["A"] - tpr["B"] == pytest.approx(study.finding("tpr_gap", "site")["estimate"])


@pytest.mark.parametrize(
    ("name", "message"),
    [("report/sub/cases.jsonl", "report's folder"), ("test.csv", "not replaced")],
)
def test_the_cases_replace_no_other_file_and_stay_out_of_the_report(tmp_path, name, message):
    (tmp_path / "test.csv").write_text("a,b\n")
    with pytest.raises(InputError, match=message):
        CaseFile(tmp_path / name, "run").begin(tmp_path / "report")
    assert (tmp_path / "test.csv").read_text() == "a,b\n"


def test_an_earlier_run_leaves_no_case(tmp_path):
    for row in (1, 2):
        file = CaseFile(tmp_path / "cases.jsonl", f"run{row}")
        file.begin(tmp_path / "report")
        file.add([{"row": row, "reply": "line\n\u2028break"}])
        file.finish()
    (case,) = pd.read_json(file.path, lines=True).to_dict("records")
    assert case == {"format": 1, "row": 2, "reply": "line\n\u2028break"}
