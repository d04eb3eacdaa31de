"""Synthetic results, made without running a check."""

from datetime import UTC, date, datetime

from fairtest.config.requirement import Requirement
from fairtest.core.charts import (
    AnswerCount,
    Chart,
    Series,
    Table,
    confusion_table,
    histogram,
    threshold_charts,
)
from fairtest.core.check import CHECKS
from fairtest.core.dataset_info import DatasetInfo, LeftOut
from fairtest.core.measurement import CaseMix, GroupValue, Harm, OperatingPoint, PromptInfo
from fairtest.core.model_info import ModelInfo, Usage
from fairtest.gate.judging import finding_of, judge
from fairtest.gate.results import (
    Baseline,
    CollectedTest,
    Finding,
    Inapplicable,
    OwnCheck,
    Plan,
    Planned,
    Policy,
    Problem,
    Product,
    Results,
    RunInfo,
    WaiverRecord,
)

STARTED = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)


def values_of(offset):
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


def finding(check="youden_gap", groups=("F", "M"), waiver=None, **fields):
    defaults = {
        "model": "candidate",
        "label": "effusion",
        "by": "sex",
        "estimate": 0.03,
        "low": 0.0,
        "high": 0.06,
        "limit": 0.1,
        "form": CHECKS[check].form if check in CHECKS else None,
        "groups": {name: values_of(n / 20) for n, name in enumerate(groups)},
    }
    made = Finding(check=check, **defaults | fields)
    return judge(made, [waiver] if waiver else [])


def judged(result, limit=0.1, **requirement):
    """A real check's result, as the gate would record it."""
    return finding_of(result, limit, Requirement(**requirement), Results(), test="")


def failure(check="youden_gap", **fields):
    return finding(check, **{"estimate": 0.17, "low": 0.13, "high": 0.21} | fields)


def harm(group, against, estimate, low, high, **fields):
    return Harm(group=group, against=against, estimate=estimate, low=low, high=high, **fields)


def overall(metric, estimate, low=None, high=None):
    return GroupValue(group="", metric=metric, estimate=estimate, low=low, high=high)


def decline(**fields):
    """F loses 0.06 of sensitivity, and M gains 0.04."""
    harms = [
        harm("F", None, 0.06, 0.03, 0.09, value=0.74, other=0.80),
        harm("M", None, -0.04, -0.07, -0.01, value=0.82, other=0.78),
    ]
    own = {"estimate": 0.06, "low": 0.03, "high": 0.09, "limit": 0.02, "role": "screen"}
    own |= {"harms": harms, "quantity": "decline", "previous": "v1"}
    return failure("tpr_decline", **own | fields)


def waiver_for(check="youden_gap", **fields):
    terms = {"reason": "AP is bedside.", "expires": date(2026, 6, 30), "state": "applied"}
    return WaiverRecord(check=check, **terms | fields)


def passed(*findings, **fields):
    checks = list(findings) or [finding()]
    return Results(gate="passed", checks=checks, runs=[RunInfo(started=STARTED)], **fields)


def stopped(text):
    return Problem(kind="stopped", detail=text)


def blocked(*findings, **fields):
    checks = list(findings) or [failure()]
    return Results(checks=checks, runs=[RunInfo(started=STARTED)], **fields)


def everything(model="candidate", label="effusion", by="sex", groups=("F", "M"), text="Some text."):
    """Results that use every field. The arguments go wherever a user's words can."""
    names = {"model": model, "label": label, "by": by}
    waiver = WaiverRecord(
        check="tpr_gap",
        **names,
        group=[groups[1]],
        limit=0.25,
        reason=text,
        expires=date(2026, 6, 30),
        state="applied",
    )
    response = Series(name=groups[0], x=[0, 8, 24], y=[0.1, None, 0.4], low=[0] * 3, high=[0.5] * 3)
    cloud = [Series(name=name, x=[n, 2, 3], y=[1, n, -2]) for n, name in enumerate(groups)]
    columns = [by, "Asked", "Answered", "Answer rate"]
    rising = {name: [0, 0.1, 0.2 + n / 50, 1] for n, name in enumerate(groups)}
    falling = {name: [1, 0.5, 0.2 + n / 50, 0] for n, name in enumerate(groups)}
    answers = Table(
        title=text,
        columns=columns,
        rows=[[name, 40, 30, 0.75] for name in groups],
        shares=["Answer rate"],
        answers=AnswerCount(asked=80, answered=60),
    )
    shared = names | {"groups": groups, "dataset": "5f1c"}
    checks = [
        failure(
            **shared,
            test=f"suites/test_subgroups.py::test_youden_gap[{model}]",
            title="Youden J",
            summary=f"{groups[0]} 0.60, {groups[1]} 0.43",
            quantity="gap",
            comparisons=[{"groups": list(groups), **difference(0.17, 0.13, 0.21)}],
            harms=[harm(groups[1], groups[0], 0.17, 0.13, 0.21)],
            operating_point=OperatingPoint(source="target_fpr", threshold=0.10712269, target=0.2),
            limit_why=text,
            facts={"threshold": 0.10712269, "worst_group": groups[1]},
            overall=[overall("tpr", 0.8)],
            case_mix=CaseMix(covariates=[by], estimate=0.15, low=0.11, high=0.2),
            settings={"seed": 0, "target_fpr": 0.2, "reference": groups[0]},
            charts=[
                curves(f"ROC curves by {by}", groups, section=text),
                *threshold_charts([0.01, 0.02, 0.1, 0.9], rising, falling, {"judged at": 0.107}),
            ],
            notes=[text],
        ),
        failure("tpr_gap", **shared, harms=[harm(*groups[1::-1], 0.17, 0.13, 0.21)], waiver=waiver),
        finding(
            "icl_bias_slope",
            **shared | {"groups": ()},
            estimate=None,
            low=None,
            high=None,
            unmeasured=[text],
            tables=[answers],
            prompt=PromptInfo(template="3fa9c1d2", examples=8),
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
            caveats=[text],
        ),
        finding(
            "reading_time",
            **shared | {"groups": (), "by": None},
            role="screen",
            high=0.15,
            up_to=0.2,
            why=text,
            tables=[confusion_table(groups[:2], {groups[0]: [[9, 1], [2, 8]]}, by)],
            charts=[histogram(text, label, [0, 1, 2], {name: [3, 1] for name in groups})],
        ),
        finding(
            "attribute_probe",
            **shared | {"groups": (), "label": None},
            limit=None,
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
        problems=[stopped(text)],
        product=Product(name=model, intended_use=text),
        plan=Plan(findings=[Planned(check="auc_gap", **names, role="off", why=text)]),
        own_checks=[OwnCheck(name="reading_time", title="Time to read", asks=text)],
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
        baseline=Baseline(started=STARTED, commit="fedc9876", differences=[text]),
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
