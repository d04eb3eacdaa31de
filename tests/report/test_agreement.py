"""Over generated audits of every kind, a sentence agrees with the table or picture beside it.

The tables are read from the page, and held in turn against values that pandas computes.
"""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

import fairtest
from tests.report.pages import Page, page_of
from tests.report.samples import blocked, judged

CLASSES = ["NEV", "MEL", "BCC"]
RATES = {
    "tpr": lambda ill, flagged: flagged[ill].mean(),
    "fpr": lambda ill, flagged: flagged[~ill].mean(),
    "specificity": lambda ill, flagged: 1 - flagged[~ill].mean(),
    "ppv": lambda ill, flagged: ill[flagged].mean(),
    "selection_rate": lambda ill, flagged: flagged.mean(),
    "youden_j": lambda ill, flagged: flagged[ill].mean() - flagged[~ill].mean(),
}
ERRORS = {"mae": lambda error: error.abs().mean(), "mean_error": lambda error: error.mean()}
COUNTS_ITS_COMPLEMENT = ("tpr", "specificity", "ppv")
CASES = [
    *((kind, metric) for kind in ("binary", "classes") for metric in RATES),
    *(("number", metric) for metric in ERRORS),
]


def cohort(kind, sizes, seed):
    """Each group, class and release has a quality of its own."""
    random = np.random.default_rng(seed)
    codes = np.repeat(range(len(sizes)), sizes)
    table = pd.DataFrame({"site": np.array(list("PQRST"))[codes]})
    truth = random.integers(0, 3 if kind == "classes" else 2, len(codes))
    numbers = random.uniform(20, 200, len(codes))
    table["y"] = {"binary": truth, "classes": np.array(CLASSES)[truth], "number": numbers}[kind]
    for release in ("new", "old"):
        is_right = random.random(len(codes)) < random.uniform(0.55, 0.95, (5, 3))[codes, truth]
        if kind == "number":
            table[release] = table["y"] + random.normal(random.normal(0, 8, 5)[codes], 3)
        elif kind == "classes":
            table[release] = np.array(CLASSES)[np.where(is_right, truth, (truth + 1) % 3)]
        else:
            table[release] = np.where(is_right, truth, 1 - truth) * 0.8 + 0.1
    return table


def true_value(table, metric, release, group, of_class):
    rows = table[table["site"] == group]
    if metric in ERRORS:
        return ERRORS[metric](rows[release] - rows["y"])
    if of_class:
        name = of_class.removeprefix("class ")
        return RATES[metric](rows["y"] == name, rows[release] == name)
    return RATES[metric](rows["y"] == 1, rows[release] >= 0.5)


def audit(table, kind, metric, form):
    label = {"classes": {"classes": CLASSES}, "number": {"unit": "months"}}.get(kind, {})
    dataset = fairtest.load_dataset(table, labels={"y": {"kind": kind, **label}}, groups=["site"])
    threshold = {"threshold": 0.5} if kind == "binary" else {}
    new, old = (fairtest.load_model(scores=name, name=name, **threshold) for name in ("new", "old"))
    check = {"gap": fairtest.gap, "floor": fairtest.worst_group, "decline": fairtest.decline}[form]
    models = (new, old) if form == "decline" else (new,)
    return check(*models, dataset, metric=metric, label="y", by="site")


def opening_and_comparisons(page):
    opening = unescape(re.search(r'<p class="opening">(.*?)</p>', page.html)[1])
    table = re.search(r"Each comparison.*?</table>", page.html, re.DOTALL)[0]
    head, *rows = (
        [Page(cell).text for cell in re.findall(r"<t[hd]\b.*?</t[hd]>", row, re.DOTALL)]
        for row in re.findall(r"<tr>(.*?)</tr>", table, re.DOTALL)
    )
    return opening, [dict(zip(head, row, strict=True)) for row in rows]


def numbers_in(text):
    text = re.sub(r"(of )?every 1,?0+", "", text, flags=re.IGNORECASE)
    return [float(each) for each in re.findall(r"-?\d+(?:\.\d+)?", text)]


def counts_in(sentence):
    """Each `3 fewer of every 100`, as a signed share."""
    said = re.findall(r"(?:(\d+) (more|fewer)|about as many) of every ([\d,]+)", sentence)
    return [
        int(n or 0) * (-1 if way == "fewer" else 1) / int(of.replace(",", ""))
        for n, way, of in said
    ]


@pytest.mark.parametrize("form", ["gap", "floor", "decline"])
@settings(phases=[Phase.generate], max_examples=20)
@given(
    case=st.sampled_from(CASES),
    sizes=st.lists(st.sampled_from([400, 150, 14]), min_size=2, max_size=5),
    seed=st.integers(0, 10_000),
    limit=st.sampled_from([0.02, 0.1, 0.6]),
)
def test_a_sentence_on_scores_is_one_row_of_its_table(form, case, sizes, seed, limit):
    kind, metric = case
    table = cohort(kind, sizes, seed)
    found = judged(audit(table, kind, metric, form), limit * (20 if kind == "number" else 1))
    assume(found.measured)
    sentence, rows = opening_and_comparisons(page_of(blocked(found)))

    group, *against = re.findall(r"\b[P-T]\b", sentence)
    (of_class,) = set(re.findall(r"class \w+", sentence)) or [None]
    named = (group, "".join(against), of_class)
    (row,) = (r for r in rows if (r["Group"], r.get("Against", ""), r.get("Class")) == named)
    estimate, low, high = numbers_in(row[{"floor": "Estimate"}.get(form, form.capitalize())])

    def truth(metric, release="new", group=group):
        return true_value(table, metric, release, group, of_class)

    def difference(metric):
        return truth(metric) - (
            truth(metric, group=against[0]) if against else truth(metric, "old")
        )

    said = numbers_in(sentence)
    if kind == "number":
        values = [truth(metric)] if metric == "mean_error" else []
        if values and form != "floor":
            values.append(truth(metric) - difference(metric))
        ways = re.findall("(under|over)estimated", sentence)
        assert ways == ["under" if value < 0 else "over" for value in values]
        assert "months" in sentence
        in_table = sorted(map(abs, [*values, estimate, low, high]))
        assert all(min(abs(n - x) for x in in_table) <= 0.051 for n in map(abs, said))
        assert said[: len(values)] == pytest.approx(np.abs(values), abs=0.051)
    elif form == "floor" and metric == "youden_j":
        assert said == [estimate, low, high]
        assert estimate == pytest.approx(truth(metric), abs=0.001)
    elif form == "floor":
        shares = np.array([truth(metric), low, high])
        shares = 1 - shares[[0, 2, 1]] if metric in COUNTS_ITS_COMPLEMENT else shares
        assert said == pytest.approx(100 * shares, abs=0.56)
    elif metric == "youden_j":
        assert counts_in(sentence) == pytest.approx(
            [-difference("tpr"), difference("fpr")], abs=0.0051
        )
        assert estimate == pytest.approx(-difference(metric), abs=0.001)
    else:
        sign = -1 if metric in COUNTS_ITS_COMPLEMENT else 1
        assert counts_in(sentence) == pytest.approx([sign * difference(metric)], abs=0.0051)
        assert abs(estimate) == pytest.approx(abs(difference(metric)), abs=0.001)
        whole = 1000 if "1,000" in sentence else 100
        ends = sorted(whole * abs(end) for end in (low, high))
        assert sorted(said[-2:]) == pytest.approx(ends, abs=whole * 0.0005 + 0.51)


@pytest.fixture(scope="module")
def demo():
    return fairtest.load_dataset("demo:cohort")


@pytest.mark.parametrize(
    "check",
    ["majority_label_sensitivity", "group_base_rate_sensitivity", "icl_bias_slope", "icl_tradeoff"],
)
@settings(phases=[Phase.generate], max_examples=4)
@given(
    design=st.sampled_from(["paper", "adaptive"]),
    by=st.sampled_from(["tone", "sex"]),
    queries=st.integers(60, 120),
)
def test_a_sentence_on_prompts_gives_two_points_of_its_picture(demo, check, design, by, queries):
    model = fairtest.load_model("demo:biased")
    found = judged(
        getattr(fairtest, check)(
            model, demo, label="irregular", by=by, design=design, queries=queries
        )
    )
    sentence, _ = opening_and_comparisons(page_of(blocked(found)))
    sentence = re.sub(r"\d+ (examples|demonstrations)|F1", "", sentence)
    said = numbers_in(sentence.replace("about as many", "0"))
    scale = 1 if check == "icl_tradeoff" else 100
    lines = [scale * np.abs(line.y) for chart in found.charts for line in chart.series]
    assert len(said) == 2
    assert any(all(np.abs(y - n).min() <= scale * 0.00501 for n in said) for y in lines)


@settings(phases=[Phase.generate], max_examples=4)
@given(shifts=st.lists(st.floats(0, 2), min_size=2, max_size=4), seed=st.integers(0, 100))
def test_a_sentence_on_embeddings_is_one_row_of_its_table(shifts, seed):
    random, codes = np.random.default_rng(seed), np.repeat(range(len(shifts)), 150)
    table = pd.DataFrame({"site": np.array(list("PQRST"))[codes]})
    features = random.normal(size=(len(codes), 5)) * [9, 7, 5, 3, 1]
    features[:, 0] += 9 * np.array(shifts)[codes]
    dataset = fairtest.load_dataset(table, groups=["site"])
    found = judged(
        fairtest.embedding_shift(fairtest.load_model(embeddings=features), dataset, by="site")
    )
    sentence, rows = opening_and_comparisons(page_of(blocked(found)))
    (row,) = (r for r in rows if [r["Group"], r["Against"]] == re.findall(r"\b[P-T]\b", sentence))
    in_table = 100 * np.array(numbers_in(row["Estimate"]))
    assert numbers_in(sentence) == pytest.approx(in_table, abs=0.56)
