import json
from pathlib import Path

import jsonschema
import pytest

from fairtest.cli.main import main
from fairtest.core.errors import InputError
from fairtest.gate.loading import read_results
from fairtest.gate.results import Results
from fairtest.gate.schema import schema_text
from fairtest.report import files, page
from fairtest.report.files import write_report
from tests.report.pages import Page
from tests.report.samples import blocked, everything, finding, passed

SCHEMA = Path(__file__).parents[2] / "docs" / "results.schema.json"
FORMAT_1 = Path(__file__).with_name("results-format-1.json")
FORMAT_2 = Path(__file__).with_name("results-format-2.json")


def names_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_results_come_back_as_they_were_written(tmp_path):
    results = everything(text="two lines\n  -1\n  null")
    write_report(results, tmp_path / "new" / "folder")
    assert read_results(tmp_path / "new" / "folder" / "results.json") == results
    assert read_results(tmp_path / "new" / "folder") == results


def test_the_json_is_strict(tmp_path):
    odd = finding(estimate=float("nan"), facts={"ratio": float("inf")})
    write_report(passed(odd), tmp_path)
    stored = json.loads((tmp_path / "results.json").read_text(), parse_constant=pytest.fail)
    assert stored["checks"][0]["estimate"] is None
    assert stored["checks"][0]["facts"] == {"ratio": None}


def test_an_earlier_runs_files_go_and_the_users_stay(tmp_path):
    write_report(everything(), tmp_path)
    assert "report-tables/checks.csv" in names_in(tmp_path)
    (tmp_path / "mine.csv").write_text("mine")
    write_report(Results(reasons=["The audit did not finish."]), tmp_path)
    assert names_in(tmp_path) == {"results.json", "report.html", "summary.md", "mine.csv"}
    text = Page((tmp_path / "report.html").read_text()).text
    assert "What is wrong with the audit The audit did not finish." in text
    assert "Sign-off" not in text


@pytest.mark.parametrize(
    ("module", "function", "left"),
    [(page, "render", {"results.json", "summary.md"}), (files, "as_json", set())],
)
def test_a_failure_leaves_nothing_that_says_passed(tmp_path, monkeypatch, module, function, left):
    write_report(passed(), tmp_path)
    monkeypatch.setattr(module, function, lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        write_report(blocked(), tmp_path)
    assert names_in(tmp_path) == left
    assert all("blocked" in (tmp_path / name).read_text() for name in left)


def test_a_full_disk_leaves_no_half_written_file(tmp_path, monkeypatch):
    def half(path, data):
        with path.open("wb") as file:
            file.write(data[: len(data) // 2])
        assert not (tmp_path / "results.json").exists()
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", half)
    with pytest.raises(InputError, match=r"Cannot write the report.*No space"):
        write_report(passed(), tmp_path)
    assert names_in(tmp_path) == set()


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (None, "Cannot read"),
        (b"", "not JSON"),
        (b"\xff\x00\xfe", "not JSON"),
        (b'{"format": 1, "gate": "pas', "cut short"),
        (b"[]", "does not hold fairtest's results"),
        (b"{}", "does not hold fairtest's results"),
        (b'{"format": 1}', "does not hold fairtest's results"),
        (b'{"format": 4, "gate": "passed", "checks": []}', "format 4.*Upgrade"),
        (b'{"format": 3, "gate": "passed", "checks": [{}]}', "at checks.0.check"),
    ],
)
def test_a_file_that_is_not_results_is_refused(tmp_path, content, complaint):
    if content is not None:
        (tmp_path / "results.json").write_bytes(content)
    with pytest.raises(InputError, match=complaint):
        read_results(tmp_path / "results.json")


def test_the_published_schema_is_current():
    remedy = "Run: python -m fairtest.gate.schema > docs/results.schema.json"
    assert json.loads(SCHEMA.read_text()) == json.loads(schema_text()), remedy


def test_the_schema_takes_real_results_and_refuses_others(study):
    validator = jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text()))
    stored = json.loads(files.as_json(study(1, 1, 1)))
    validator.validate(stored)
    assert not validator.is_valid({})
    assert not validator.is_valid({"format": 3, "gate": "maybe", "checks": []})


def test_format_1_still_opens(tmp_path):
    """The stored file is never regenerated: users keep theirs as baselines."""
    write_report(read_results(FORMAT_1), tmp_path)
    text = Page((tmp_path / "report.html").read_text()).text
    assert "Gap: 0.170 (0.130 to 0.210); limit 0.10" in text


def test_format_1_says_that_its_threshold_was_automatic(tmp_path, capsys):
    assert main(["report", str(FORMAT_1), "--output", str(tmp_path)]) == 1
    assert "an automatic threshold (effusion 0.1071)" in capsys.readouterr().out


def test_format_2_still_opens_and_gives_the_same_decision(tmp_path):
    """Nor is this one regenerated. It is an audit of synthetic data, less its defaults."""
    assert main(["report", str(FORMAT_2), "--output", str(tmp_path)]) == 1
    screen = Page((tmp_path / "report.html").read_text()).first_screen
    assert "3 findings: 1 failed, 1 inconclusive, 1 waived." in screen
    assert "is M, 26 more of every 100 effusion cases are missed than with v1" in screen
