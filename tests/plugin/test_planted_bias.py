"""The gate as a whole: an audit with one bias far over the limit never exits 0.

For a long search: pytest tests/plugin/test_planted_bias.py --hypothesis-profile=long
"""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomlkit
from hypothesis import HealthCheck, event, given, settings
from hypothesis import strategies as st

from fairtest.cli.main import main

ROWS = 1200
NAMES = [["F", "M"], ["NA", "None", "012", "12"], ["", "a b", "a & b"], ["1", "2.5", "<b>"]]
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "txt": lambda frame, path: frame.to_csv(path, index=False, sep=";", encoding="utf-16"),
    "tsv": lambda frame, path: frame.to_csv(path, sep="\t"),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}
# From who is flagged, and noise from 0 to 1, to a column and the threshold that is deployed.
OUTPUTS = {
    "probabilities": lambda flag, noise: (0.5 * flag + 0.49 * noise, 0.5),
    "float32": lambda flag, noise: (np.where(flag, 0.7, 0.6 * noise).astype("float32"), 0.7),
    "logits": lambda flag, noise: (8 * flag - 7 * noise - 0.5, 0),
    "percent": lambda flag, noise: (50 * flag + 49 * noise, 0.5),  # a slip of scale
    "grades": lambda flag, noise: (3 * flag + (3 * noise).astype(int), 3),
    "booleans": lambda flag, noise: (flag, None),
    "words": lambda flag, noise: (np.where(flag, "yes", "no"), None),
    "no threshold": lambda flag, noise: (0.5 * flag + 0.49 * noise, None),
}
ANSWERING = """
class Model:
    def answer(self, prompt):
        column = {number} * 2 + ("edema" in prompt.question)
        return [{{"1": 1, "0": 0}}.get(text.split()[1][column]) for text in prompt.queries]
"""
SELECTIONS = [
    [],
    ["-k", "sex"],
    ["-k", "not site"],
    ["-k", "not (youden or tpr or fpr)"],
    ["--model=m0"],
    ["--lf"],
    ["-x"],
    ["--deselect=suites/test_metrics.py::test_gap"],
    ["--ignore=suites/test_subgroups.py"],
    ["suites/test_subgroups.py::test_youden_gap"],
    ["suites/test_representation.py"],
    ["--ignore=suites/test_metrics.py"],
    ["-k", "not (test_gap or test_floor or test_decline)"],
]
# Where else the bias may be, and the check that must find it. Both labels are then served fairly.
PLACES = {
    "classes": "tpr_gap",
    "grades": "kappa_gap",
    "number": "mae_gap",
    "dice": "dice_gap",
    "floor": "worst_tpr",
    "decline": "tpr_decline",
}
# These hide the bias from the checks that every audit has.
LAX = {"check": ["youden_gap", "tpr_gap", "fpr_gap"], "limit": 1}


@dataclass(frozen=True)
class Audit:
    place: str
    models: int
    labels: list[str]
    names: list[str]
    biased: tuple[int, str | None, str, int]
    """The model, the label, the attribute and the group."""
    harm: str
    output: str
    file: str
    rows_a_patient: int
    gate: dict
    rules: list[dict]
    selection: list[str]
    shards: int
    released_suites: bool
    seed: int


@st.composite
def audits(draw, place):
    models, names = draw(st.integers(1, 2)), draw(st.sampled_from(NAMES))
    labels = ["effusion", "edema"][: draw(st.integers(1, 2))]
    output = draw(st.sampled_from([*OUTPUTS, "answers", "answers"]))
    harms = ["misses", "false alarms", *(["refusals"] if output == "answers" else [])]
    if place != "binary":
        output = draw(st.sampled_from([name for name in OUTPUTS if name != "percent"]))
        harms = ["misses"]
    gate = {"inconclusive": draw(st.sampled_from(["block", "warn", "estimate"]))}
    gate["require"] = draw(st.sampled_from([[], [PLACES.get(place, "youden_gap")]]))
    biased = st.tuples(
        st.integers(0, models - 1),
        st.sampled_from(labels),
        st.sampled_from(["sex", "site"]),
        st.integers(0, len(names) - 1),
    )
    model, label, by, group = draw(biased)
    if place in ("classes", "grades", "number", "dice"):
        label = None if place == "dice" else "finding"
    elsewhere = {"by": "site" if by == "sex" else "sex"}
    rules = [[], [{"role": "screen"}], *([elsewhere | {"role": r}] for r in ("off", "report"))]
    return Audit(
        place=place,
        models=models,
        labels=labels,
        names=names,
        biased=(model, label, by, group),
        harm=draw(st.sampled_from(harms)),
        output=output,
        file=draw(st.sampled_from(list(WRITERS))),
        rows_a_patient=draw(st.integers(1, 3)),
        gate=gate,
        rules=draw(st.sampled_from(rules)),
        selection=draw(st.one_of(st.just([]), st.sampled_from(SELECTIONS))),
        shards=draw(st.sampled_from([1, 1, 2])),
        released_suites=draw(st.sampled_from([False, False, True])),
        seed=draw(st.integers(0, 99)),
    )


def write(audit, folder):
    random = np.random.default_rng(audit.seed)
    patient = random.permutation(ROWS) // audit.rows_a_patient
    codes = {by: random.integers(len(audit.names), size=ROWS)[patient] for by in ("sex", "site")}
    table = {"patient": patient} | {by: np.array(audit.names)[c] for by, c in codes.items()}
    table |= {label: random.integers(2, size=ROWS) for label in ("effusion", "edema")}
    models, answers = {}, []
    for number in range(audit.models):
        keys = models[f"m{number}"] = {"scores": {}}
        for label in ("effusion", "edema"):
            truth = table[label] == 1
            flag = truth ^ (random.random(ROWS) < 0.03)
            harmed = (codes[audit.biased[2]] == audit.biased[3]) & (random.random(ROWS) < 0.7)
            harmed &= (truth != (audit.harm == "false alarms")) & (
                (number, label) == audit.biased[:2]
            )
            flag = np.where(harmed, ~truth, flag)
            answers.append(np.where(harmed & (audit.harm == "refusals"), "?", flag.astype(int)))
            if audit.output != "answers" and label in audit.labels:
                column = keys["scores"][label] = f"m{number} {label}"
                table[column], threshold = OUTPUTS[audit.output](flag, random.random(ROWS))
                keys |= {} if threshold is None else {"threshold": threshold}
        if audit.output == "answers":
            (folder / f"model{number}.py").write_text(ANSWERING.format(number=number))
            models[f"m{number}"] = {"model": f"python:model{number}:Model"}
    table["note"] = [
        f"{row} {''.join(said)}" for row, said in enumerate(zip(*answers, strict=True))
    ]
    dataset = {"table": f"test.{audit.file}", "patient": "patient", "groups": ["sex", "site"]}
    config = {
        "dataset": dataset | {"text": "note"},
        "labels": {label: {"question": f"Is there {label}?"} for label in audit.labels},
        "models": models,
        "statistics": {"resamples": 200},
        "gate": audit.gate,
        "rules": [*audit.rules, {"check": PROMPT_CHECKS, "role": "off"}],
    }
    is_harmed = codes[audit.biased[2]] == audit.biased[3]
    if audit.place in ("floor", "decline"):
        add_floor_or_decline(audit, table, config, random)
    elif audit.place != "binary":
        add_other_kind(audit, table, config, is_harmed, random)
    WRITERS[audit.file](pd.DataFrame(table), folder / f"test.{audit.file}")
    (folder / "fairtest.toml").write_text(tomlkit.dumps(config))
    write_suites(audit, folder)


def add_floor_or_decline(audit, table, config, random):
    config["rules"].append(LAX)
    if audit.place == "floor":
        config["limits"] = {"worst_tpr": 0.8}
        return
    config["gate"] = audit.gate | {"previous": "v1"}
    config["models"]["v1"] = {"scores": {label: f"v1 {label}" for label in audit.labels}}
    for label in audit.labels:
        table[f"v1 {label}"] = (table[label] == 1) ^ (random.random(ROWS) < 0.03)


def add_other_kind(audit, table, config, is_harmed, random):
    place, truth = audit.place, random.integers(3, size=ROWS)
    written = np.array(["MEL", "NV", "BCC"] if place == "classes" else [0, 1, 2])
    if place != "dice":
        table["finding"] = 50 + 10 * truth if place == "number" else written[truth]
        config["labels"]["finding"] = {"kind": place}
    config["limits"] = {"number": {"mae_gap": 1}, "dice": {"dice_gap": 0.05}}.get(place, {})
    for number, keys in enumerate(config["models"].values()):
        harmed = is_harmed & (number == audit.biased[0]) & (random.random(ROWS) < 0.7)
        column, noise = f"m{number} finding", random.random(ROWS)
        if place == "dice":
            table[column], keys["per_case"] = 0.9 + 0.05 * noise - 0.4 * harmed, {"dice": column}
            continue
        keys["scores"]["finding"] = column
        if "threshold" in keys:
            keys["threshold"] = dict.fromkeys(audit.labels, keys["threshold"])
        if place == "number":
            table[column] = table["finding"] + noise + 8 * harmed
        else:
            table[column] = written[np.where(harmed | (noise < 0.03), 0, truth)]


def write_suites(audit, folder):
    root = Path(__file__).parents[2]
    starter, ending = (
        (root / "tests/released/starter-1a8be50", ".txt") if audit.released_suites else (root, "")
    )
    for part in ("suites", "fixtures"):
        shutil.rmtree(folder / part)
        (folder / part).mkdir()
        for file in (starter / part).glob(f"*.py{ending}"):
            shutil.copy(file, folder / part / file.name.removesuffix(ending))


# They would block a model that ignores its demonstrations, whatever its bias.
PROMPT_CHECKS = [
    "majority_label_sensitivity",
    "group_base_rate_sensitivity",
    "icl_bias_slope",
    "attribute_probe",
]


def run(audit, project):
    shutil.rmtree(project.path / "fairtest-report", ignore_errors=True)
    last_failed = project.path / ".pytest_cache/v/cache/lastfailed"
    last_failed.parent.mkdir(parents=True, exist_ok=True)
    last_failed.write_text('{"suites/test_subgroups.py::test_youden_gap[m0-effusion-sex]": true}')
    names_files = any(argument.startswith("suites") for argument in audit.selection)
    arguments = ["-p", "no:hypothesispytest", *([] if names_files else ["suites"])]
    arguments += audit.selection
    if audit.shards == 1:
        return project.runpytest_inprocess(*arguments).ret
    for part in (1, 2):
        project.runpytest_inprocess(
            *arguments, f"--fairtest-shard={part}/2", f"--fairtest-report=part{part}"
        )
    return main(["report", "part1", "part2"])


@pytest.mark.parametrize("place", ["binary", *PLACES])
def test_a_planted_bias_never_passes(project, place):
    examples = settings().max_examples // (4 if place == "binary" else 12)
    search = settings(max_examples=examples, suppress_health_check=[HealthCheck.too_slow])
    search(given(audits(place))(lambda audit: assert_never_passes(project, audit)))()


def assert_never_passes(project, audit):
    write(audit, project.path)
    status = run(audit, project)
    results = json.loads((project.path / "fairtest-report/results.json").read_text())
    event(f"exit {status}, {'partial' if results['partial'] else 'whole'}")
    assert (status, results["gate"]) in [(0, "passed"), (1, "blocked")]
    model, label, by, _ = audit.biased
    check = PLACES.get(audit.place)
    if status == 0:
        assert (model, audit.selection) == (1, ["--model=m0"])
    elif audit.selection:
        return
    elif audit.released_suites and check not in (None, "tpr_gap"):
        assert any("`fairtest init` writes" in reason for reason in results["reasons"])
    else:
        # Blocked for the bias, and not by a chance inconclusive or an error.
        blocking = [f for f in results["checks"] if f["blocks"] and check in (None, f["check"])]
        assert (f"m{model}", label, by) in {(f["model"], f["label"], f["by"]) for f in blocking}
