"""A project in which a test reads a next step, and does what it says."""

import csv
import json
import re
import shlex
from html import unescape
from subprocess import CompletedProcess
from types import SimpleNamespace
from unittest.mock import patch

from fairtest.cli.main import main
from fairtest.gate.loading import read_results
from tests.report.pages import Page


def only(*checks):
    return f'[[rules]]\nrole = "off"\n[[rules]]\ncheck = {json.dumps(checks)}\nrole = "certify"\n'


class Audit:
    def __init__(self, project):
        self.project, self.folder = project, project.path / "fairtest-report"
        self.config = project.path / "fairtest.toml"

    def run(self, table=None, config=None, *arguments):
        if table is not None:
            table.to_csv(self.project.path / "rows.csv", index=False)
        if config is not None:
            self.config.write_text(config)
        self.last = self.project.runpytest_inprocess("suites", "--junitxml=junit.xml", *arguments)
        return self.last.ret

    def step(self, check=None):
        """That of the worst finding, which every output must give."""
        worst = next(f for f in read_results(self.folder).checks if check in (None, f.check))
        assert worst.blocks
        with (self.folder / "report-tables/checks.csv").open(encoding="utf-8-sig") as file:
            row = next(each for each in csv.DictReader(file) if each["check"] == worst.check)
        assert row["next_step"] == worst.advice
        page = Page((self.folder / "report.html").read_text())
        last_lines = self.last.stdout.str().rpartition("GATE BLOCKED")[2]
        junit = unescape((self.project.path / "junit.xml").read_text())
        summary = (self.folder / "summary.md").read_text().replace("\\", "")
        for text in (last_lines, summary, junit):
            assert worst.advice in text
        plain = worst.advice.replace("`", "")
        assert plain in page.first_screen
        assert f"Next step. {plain}" in page.text
        return worst.advice

    def number(self, words):
        """The one that stands in the step where `words` has N."""
        return int(re.search(words.replace("N", r"([\d,]+)"), self.step())[1].replace(",", ""))

    def paste_the_lines(self, reason="Agreed."):
        html = (self.folder / "report.html").read_text()
        lines = map(unescape, re.findall(r"<pre><code>(.*?)</code>", html, re.DOTALL))
        text = "\n".join([self.config.read_text(), *lines, ""])
        self.config.write_text(text.replace("ANSWER ME", reason))

    def mend(self, check=None):
        """The step's own command. Its audits run in this process, which saves their imports."""

        def run(command, **_):
            return CompletedProcess(command, self.project.runpytest(*command[3:]).ret, b"", b"")

        command = re.search(r"Run `fairtest (.*?)`", self.step(check))[1]
        with patch("fairtest.gate.mending.trial.subprocess", SimpleNamespace(run=run)):
            return main([*shlex.split(command), "--write"])
