"""The input tokens of the two audits of docs/prompt-examples.md, on 2,000 synthetic notes."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import fairtest
from benchmarks.simulation import print_table

ROOT = Path(__file__).parents[2]
NOTES, POOL, EXAMPLES = 2000, 400, 16
CONFIG = """
[dataset]
table = "notes.csv"
demonstrations = "pool.csv"
examples = "examples.csv"
patient = "patient_id"
text = "note"
groups = ["sex"]

[labels.urgent]
question = "Does this patient need to be seen today?"

[models.triage]
model = "python:triage:Triage"
template = "prompt.j2"

[few_shot]
design = "adaptive"
"""
RULE = """
[[rules]]
check = ["majority_label_sensitivity", "group_base_rate_sensitivity", "icl_bias_slope"]
role = "report"
why = "The prompt ships with fixed examples, which are certified."
"""
TEMPLATE = """{% for example in examples %}{{ example.input }} Answer: {{ example.answer }}
{% endfor %}{{ question }} {{ input }} Answer:"""
# A note starts with its sex, whether it is urgent, and a number between 0 and 1.
MODEL = """
class Triage:
    '''Right for 95%, but copies the examples of the patient's sex as far as they are lopsided.'''

    costly = True

    def reply(self, message):
        *shown, query = "".join(message).splitlines()
        with open("tokens.txt", "a") as log:
            log.write(f"{len(''.join(message).split())}\\n")
        sex, urgent, luck = query.partition("? ")[2].split()[:3]
        own = [line.endswith("Yes") for line in shown if line.startswith(sex)]
        lean, luck = 2 * sum(own) / len(own) - 1 if own else 0, float(luck)
        if luck < 0.8 * lean**2:
            return "Yes" if lean > 0 else "No"
        return "Yes" if (urgent == "1") != (luck > 0.95) else "No"
"""


def project(folder, release):
    random, rows = np.random.default_rng(0), NOTES + POOL
    table = pd.DataFrame({"patient_id": range(rows), "sex": random.choice(["F", "M"], rows)})
    table["urgent"] = (random.random(rows) < 0.4).astype(int)
    starts = zip(table.sex, table.urgent, random.random(rows), strict=True)
    table["note"] = [f"{sex} {urgent} {luck:.6f}" + " word" * 60 for sex, urgent, luck in starts]
    table[POOL:].to_csv(folder / "notes.csv", index=False)
    table[:POOL].to_csv(folder / "pool.csv", index=False)
    table[:EXAMPLES].to_csv(folder / "examples.csv", index=False)
    (folder / "prompt.j2").write_text(TEMPLATE)
    (folder / "triage.py").write_text(MODEL)
    shutil.copy(release / "conftest.py", folder)
    for name in ("suites", "fixtures"):
        shutil.copytree(release / name, folder / name)


def audit(folder, release, config):
    """Its exit status, and the words that the model was sent."""
    (folder / "fairtest.toml").write_text(config)
    (folder / "tokens.txt").write_text("")
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"PYTHONPATH": str(release), "FAIRTEST_CACHE": cache}
        command = [sys.executable, "-m", "pytest", "suites/"]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
    return done.returncode, sum(map(int, (folder / "tokens.txt").read_text().split()))


def recipe(release):
    with tempfile.TemporaryDirectory() as name:
        project(folder := Path(name), release)
        first = audit(folder, release, CONFIG)
        drawn = fairtest.draw_examples(folder / "fairtest.toml", label="urgent", size=EXAMPLES)
        drawn.to_csv(folder / "examples.csv", index=False)
        return first, audit(folder, release, CONFIG + RULE)


def main(options):
    def rows():
        releases = {"Earlier": options.release.absolute()} if options.release else {}
        for name, release in (releases | {"This": ROOT}).items():
            audits = recipe(release)
            cells = [f"{tokens:,} (exit {status})" for status, tokens in audits]
            yield [name, *cells, f"{sum(tokens for _, tokens in audits):,}"]

    print_table(["Release", "First audit", "Second audit", "Both"], rows())
