import csv
import io
import re

from markdown_it import MarkdownIt

from fairtest import Result
from fairtest.core.charts import Table
from fairtest.report import spreadsheets
from fairtest.report.markdown import escape, summary
from fairtest.report.text import groups_table
from tests.report.pages import Page
from tests.report.samples import AWKWARD, blocked, curves, everything, failure, finding, values_of

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def sheets(results):
    return {
        name: list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline="")))
        for name, text in spreadsheets.files(results).items()
    }


def test_the_summary_gives_the_decision_and_each_finding():
    text = Page(MARKDOWN.render(summary(everything()))).text
    assert text.startswith("✕ fairtest: Release blocked Demonstration.")
    assert "Partial run. Some text." in text
    assert "Fail Youden J gap candidate effusion sex 0.170 0.130 to 0.210 0.10" in text
    assert "Waived Sensitivity (TPR) gap" in text
    assert "Worst group candidate effusion sex 0.550 0.450 to 0.650 ≥ 0.50" in text


def test_names_stay_text_in_the_summary():
    source = summary(everything(**AWKWARD))
    plain, awkward = Page(MARKDOWN.render(summary(everything()))), Page(MARKDOWN.render(source))
    assert awkward.elements == plain.elements
    for name in (AWKWARD["model"], AWKWARD["label"], AWKWARD["by"], *AWKWARD["groups"]):
        assert name in awkward.text
    assert not re.search(r"(?<!\\)\$", source), "GitHub would typeset it as maths"


def test_a_sentence_cannot_start_a_list_of_its_own():
    for text in ("- a", "+ a", "1. a", "2) a", "> a", "# a", "---", "    a"):
        assert MARKDOWN.render(escape(text)).startswith("<p>")


def test_the_summary_fits_githubs_limit_and_says_what_it_leaves_out():
    text = summary(blocked(*(failure(model="𝕞" * 300, label=f"{n}" * 300) for n in range(1000))))
    assert len(text.encode()) < 200_000
    assert "Also: 990 failed." in text
    assert "And 900 more" in text


def test_the_tables_hold_unrounded_values():
    tables = sheets(everything())
    assert set(tables) == {
        f"{name}.csv"
        for name in ("checks", "groups", "comparisons", "cohort", "left-out", "table-some-text")
    } | {"table-confusion-table.csv", "switched-off.csv", "harms.csv", "curves.csv"}
    first = tables["checks.csv"][0]
    assert (first["check"], first["verdict"], first["low"]) == ("youden_gap", "fail", "0.13")
    assert [(row["role"], row["state"]) for row in tables["checks.csv"][3:5]] == [
        ("certify", "inconclusive"),
        ("screen", "bounded"),
    ]
    assert tables["harms.csv"][0]["against"] == "F"
    assert tables["checks.csv"][2]["estimate"] == ""
    assert tables["groups.csv"][0]["youden_j_low"] == "0.56875"
    assert tables["left-out.csv"] == [{"dataset": "5f1c", "reason": "Some text.", "rows": "17"}]


def test_a_spreadsheet_runs_no_name_but_keeps_negative_numbers():
    results = everything(**AWKWARD | {"model": "-2+3", "label": "+x", "by": " =1"})
    texts = spreadsheets.files(results).values()
    cells = [cell for text in texts for row in csv.reader(io.StringIO(text)) for cell in row]
    live = [cell for cell in cells if re.match(r"\s*[=+\-@]", cell)]
    assert live
    assert all(float(cell) < 0 for cell in live)
    assert "'" + AWKWARD["groups"][0] in cells


def test_a_tables_title_and_columns_cannot_displace_others():
    tables = [Table(title=title, columns=["model"], rows=[["own"]]) for title in ("../checks", "")]
    found = sheets(blocked(failure(tables=tables)))
    assert set(found) == {"checks.csv", "groups.csv", "table-checks.csv", "table-other.csv"}
    (row,) = found["table-checks.csv"]
    assert (row["model"], row["model_"]) == ("candidate", "own")


def test_the_terminals_table_leads_with_the_checks_own_metric():
    assert groups_table(finding("fpr_gap")).splitlines() == [
        "sex                   FPR   Rows  Patients  Positives  Youden J    TPR    AUC",
        "F    0.200 [0.169, 0.263]  1,200       900        300     0.600  0.800  0.850",
        "M    0.150 [0.119, 0.212]  1,200       900        300     0.550  0.750  0.800",
    ]
    assert groups_table(finding(groups=())) == ""


def test_a_name_cannot_steer_the_terminal():
    table = groups_table(finding(groups=["\x1b[2Jone\ntwo", "M"]))
    assert "\x1b" not in table
    assert len(table.splitlines()) == 3


def test_a_notebook_shows_the_table_and_the_plot_and_styles_nothing_else():
    name = AWKWARD["by"]
    result = Result(
        check="youden_gap",
        estimate=0.17,
        low=0.13,
        high=0.21,
        groups={name: values_of(0), "M": values_of(0.1)},
        charts=[curves("ROC", [name, "M"])],
        caveats=["M is too small."],
    )
    page = Page(result._repr_html_())
    assert f"{name} 1,200 900 300 0.600 0.569 to 0.662" in page.text
    assert "Cannot pass. M is too small." in page.text
    assert len(page.find("figure", "chart")) == len(page.find("line", "range")) == 1
    assert not page.find("script")
    css = re.sub(r"/\*.*?\*/", "", re.search(r"<style>(.*?)</style>", page.html, re.DOTALL)[1])
    selectors = [each for rule in re.findall(r"([^{}]+)\{", css) for each in rule.split(",")]
    assert {selector.split()[0] for selector in selectors} == {".fairtest"}


def test_a_notebook_shows_a_result_that_measured_nothing():
    result = Result(check="mine", estimate=None, low=None, high=None, unmeasured=["No rows."])
    assert "Not measured. No rows." in Page(result._repr_html_()).text
