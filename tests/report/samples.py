"""Synthetic results, made without running a check."""

from datetime import UTC, date, datetime

from fairtest.details import Chart, DatasetInfo, LeftOut, ModelInfo, Series, Table, Usage
from fairtest.gate.results import (
    Baseline,
    Change,
    CollectedTest,
    Finding,
    Inapplicable,
    Policy,
    Results,
    RunInfo,
    WaiverRecord,
)

STARTED = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)


def figures(offset):
    found = {"rows": 1200, "patients": 900, "positives": 300}
    for metric, value in {"youden_j": 0.6, "tpr": 0.8, "fpr": 0.2, "auc": 0.85}.items():
        value = round(value - offset, 4)
        found |= {metric: value, f"{metric}_low": value - 0.03125, f"{metric}_high": value + 0.0625}
    return found | {"youden_j_relative": 0.05 - offset, "auc_relative": 0.02 - offset}


def difference(value, low, high):
    return {"difference": value, "difference_low": low, "difference_high": high}


def curves(title, groups, points=5, **fields):
    xs = [round(i / (points - 1), 4) for i in range(points)]
    series = [
        Series(name=name, x=xs, y=[round(x ** (0.2 + n / 10), 4) for x in xs], mark=(0.25, 0.7))
        for n, name in enumerate(groups)
    ]
    return Chart(kind="curve", title=title, x_label="FPR", y_label="TPR", series=series, **fields)


def finding(check="youden_gap", groups=("F", "M"), **fields):
    defaults = {
        "model": "candidate",
        "label": "effusion",
        "by": "sex",
        "estimate": 0.03,
        "low": 0.0,
        "high": 0.06,
        "limit": 0.1,
        "verdict": "pass",
        "groups": {name: figures(n / 20) for n, name in enumerate(groups)},
    }
    made = Finding(check=check, **defaults | fields)
    return made.model_copy(update={"message": made.message or made.sentence()})


def failure(check="youden_gap", **fields):
    beyond = {"estimate": 0.17, "low": 0.13, "high": 0.21, "verdict": "fail", "blocks": True}
    return finding(check, **beyond | fields)


def passed(*findings, **fields):
    checks = list(findings) or [finding()]
    return Results(gate="passed", checks=checks, runs=[RunInfo(started=STARTED)], **fields)


def blocked(*findings, **fields):
    checks = list(findings) or [failure()]
    reasons = [f"{each.model}, {each.label}: {each.message}" for each in checks if each.blocks]
    return Results(checks=checks, reasons=reasons, runs=[RunInfo(started=STARTED)], **fields)


def everything(model="candidate", label="effusion", by="sex", groups=("F", "M"), text="Some text."):
    """Results that use every field. The arguments go wherever a user's words can."""
    names = {"model": model, "label": label, "by": by}
    waiver = WaiverRecord(
        check="tpr_gap",
        **names,
        test="suites/",
        reason=text,
        expires=date(2026, 6, 30),
        state="applied",
    )
    response = Series(name=groups[0], x=[0, 8, 24], y=[0.1, None, 0.4], low=[0] * 3, high=[0.5] * 3)
    cloud = [Series(name=name, x=[n, 2, 3], y=[1, n, -2]) for n, name in enumerate(groups)]
    columns = [by, "Asked", "Answered", "Answer rate"]
    shared = names | {"groups": groups, "dataset": "5f1c"}
    checks = [
        failure(
            **shared,
            test=f"suites/test_subgroups.py::test_youden_gap[{model}]",
            title="Youden J",
            summary=f"{groups[0]} 0.60, {groups[1]} 0.43",
            quantity="gap",
            comparisons=[{"groups": list(groups), **difference(0.17, 0.13, 0.21)}],
            facts={"threshold": 0.10712269, "worst_group": groups[1]},
            settings={"seed": 0, "target_fpr": 0.2, "reference": groups[0]},
            charts=[curves(f"ROC curves by {by}", groups, section=text)],
            notes=[text],
            change=Change(
                previous_estimate=0.04,
                previous_verdict="pass",
                difference=0.13,
                low=0.07,
                high=0.19,
                beyond_noise=True,
                regression=True,
            ),
        ),
        failure("tpr_gap", **shared, blocks=False, waiver=waiver),
        finding(
            "icl_bias_slope",
            **shared | {"groups": ()},
            estimate=None,
            low=None,
            high=None,
            verdict="inconclusive",
            blocks=True,
            unmeasured=[text],
            tables=[Table(title=text, columns=columns, rows=[[g, 40, 30, 0.75] for g in groups])],
            charts=[Chart(kind="response", title=text, x_label=by, y_label=by, series=[response])],
        ),
        finding(
            "worst_group",
            **shared,
            higher_is_better=True,
            estimate=0.55,
            low=0.45,
            high=0.65,
            limit=0.5,
            verdict="inconclusive",
            blocks=True,
            caveats=[text],
            advice=text,
        ),
        finding("reading_time", **shared | {"groups": (), "by": None}),
        finding(
            "attribute_probe",
            **shared | {"groups": (), "label": None},
            limit=None,
            verdict=None,
            charts=[Chart(kind="scatter", title=label, x_label="1", y_label="2", series=cloud)],
        ),
    ]
    cohort = Table(
        title="Cohort",
        columns=["Attribute", "Group", "Patients", label],
        rows=[[by, group, 900, 300] for group in groups],
    )
    run = RunInfo(
        started=STARTED,
        seconds=12.5,
        command=f"pytest suites/ --model={model}",
        commit="0123abcd",
        packages={"pytest-fairtest": "0.1.0"},
        shard="1/2",
        inputs="9d1e",
        narrowed=True,
        problems=[text],
    )
    return blocked(
        *checks,
        warnings=[text],
        demonstration=True,
        partial=text,
        not_applicable=[Inapplicable(check="embedding_shift", **names, reason=text)],
        tests=[CollectedTest(id=checks[0].test, outcome="skipped", detail=text)],
        policy=Policy(
            inconclusive="estimate",
            require=["youden_gap"],
            regression_margin=0.03,
            limits={"youden_gap": 0.1, "auc_gap": None},
        ),
        waivers=[waiver],
        baseline=Baseline(started=STARTED, commit="fedc9876", mismatches=[text], dropped=[text]),
        datasets=[
            DatasetInfo(
                fingerprint="5f1c",
                synthetic=True,
                rows=2400,
                patients=1800,
                cohort=cohort,
                left_out=[LeftOut(reason=text, rows=17)],
                notes=[text],
            )
        ],
        models=[
            ModelInfo(
                name=model,
                kind="stored outputs",
                synthetic=True,
                versions=[text],
                settings={"temperature": 0.0},
                notes=[text],
            ),
            ModelInfo(name="earlier", kind="stored outputs", reference=True),
        ],
        usage=[
            Usage(
                model=model,
                requests=40,
                cached_requests=10,
                input_tokens=9000,
                output_tokens=800,
                cost=1.25,
            )
        ],
    ).model_copy(update={"runs": [run]})


AWKWARD = {
    "model": "<img src=x onerror=alert(1)>",
    "label": "$x^2$ **bold** | {{ 7*7 }}",
    "by": "</style></svg><script>alert(2)</script>",
    "groups": ('=HYPERLINK("a","b")', "[link](page) `code` &amp; {0} ~~x~~"),
    "text": '@SUM(A1) "><u>line</u>\n# heading',
}
