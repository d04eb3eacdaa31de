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
from benchmarks.few_shot.order import by_the_last
from benchmarks.few_shot.shipped import sorted_examples, with_examples
from tests.checks.few_shot import test_swap as swaps
from tests.checks.few_shot.fakes import Scripted, table_of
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
    *((kind, metric) for kind in ("binary", "classes", "grades") for metric in RATES),
    *(("number", metric) for metric in ERRORS),
]


def cohort(kind, sizes, seed):
    """Each group, class and release has a quality of its own."""
    random = np.random.default_rng(seed)
    codes = np.repeat(range(len(sizes)), sizes)
    table = pd.DataFrame({"site": np.array(list("PQRST"))[codes]})
    truth = random.integers(0, 2 if kind == "binary" else 3, len(codes))
    numbers = random.uniform(20, 200, len(codes))
    table["y"] = {"binary": truth, "number": numbers}.get(kind, np.array(CLASSES)[truth])
    for release in ("new", "old"):
        is_right = random.random(len(codes)) < random.uniform(0.55, 0.95, (5, 3))[codes, truth]
        if kind == "number":
            table[release] = table["y"] + random.normal(random.normal(0, 8, 5)[codes], 3)
        elif kind != "binary":
            table[release] = np.array(CLASSES)[np.where(is_right, truth, (truth + 1) % 3)]
        else:
            table[release] = np.where(is_right, truth, 1 - truth) * 0.8 + 0.1
    return table


def true_value(table, metric, release, group, of_class):
    rows = table[table["site"] == group]
    if metric in ERRORS:
        return ERRORS[metric](rows[release] - rows["y"])
    if of_class:
        name = of_class.split()[1]
        return RATES[metric](rows["y"] == name, rows[release] == name)
    return RATES[metric](rows["y"] == 1, rows[release] >= 0.5)


def audit(table, kind, metric, form):
    label = {"binary": {}, "number": {"unit": "months"}}.get(kind, {"classes": CLASSES})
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
    (of_class,) = set(re.findall(r"(?:class|grade) \w+", sentence)) or [None]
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
    else:
        parts = ("tpr", "fpr") if metric == "youden_j" else (metric,)
        worse = [difference(each) * (-1 if each in COUNTS_ITS_COMPLEMENT else 1) for each in parts]
        assert counts_in(sentence) == pytest.approx(worse, abs=0.0051)
        assert abs(estimate) == pytest.approx(abs(difference(metric)), abs=0.001)
        (whole,) = {int(n.replace(",", "")) for n in re.findall(r"every ([\d,]+)", sentence)}
        if metric == "youden_j":
            total = re.sub(r"(that is about (as many|\d+ \w+))", rf"\1 of every {whole} ", sentence)
            assert counts_in(total)[-1] == pytest.approx(sum(worse), abs=0.0051)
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
    said = numbers_in(sentence)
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


def generated(**strategies):
    few = settings(phases=[Phase.generate], max_examples=4)
    return lambda test: few(given(seed=st.integers(0, 100), **strategies)(test))


def said_and_shown(result, is_named):
    """The opening of a result, and the one row of its table that it names."""
    sentence, rows = opening_and_comparisons(page_of(blocked(judged(result, 0.02))))
    (row,) = (each for each in rows if is_named(each, sentence))
    return sentence, row


def names_its_sites(row, sentence):
    return "".join(re.findall(r"\b[P-T]\b", sentence)) == row["Group"] + row.get("Against", "")


@generated(is_gap=st.booleans())
def test_a_sentence_on_values_for_each_case(is_gap, seed):
    table, random = cohort("binary", [90, 60, 30], seed), np.random.default_rng(seed)
    table["dice"] = random.beta(9, random.uniform(1, 4, 3).repeat([90, 60, 30]))
    check = fairtest.gap if is_gap else fairtest.worst_group
    model, means = fairtest.load_model(per_case={"dice": "dice"}), table.groupby("site")["dice"]
    found = check(model, fairtest.load_dataset(table, groups=["site"]), metric="dice", by="site")
    sentence, row = said_and_shown(found, names_its_sites)
    own = means.mean()[row["Group"]]
    expected = means.mean()[row["Against"]] - own if is_gap else own
    shown = numbers_in(row["Gap" if is_gap else "Estimate"])
    assert numbers_in(sentence) == [*map(abs, shown)]
    assert shown[0] == pytest.approx(expected, abs=0.001)
    assert not is_gap or f"{abs(shown[0]):.3f} {'lower' if expected > 0 else 'higher'}" in sentence


@generated()
def test_a_sentence_on_slices(seed):
    table = cohort("binary", [400, 150, 150], seed).assign(sex=["F", "M"] * 350)
    dataset = fairtest.load_dataset(table, labels=["y"], groups=["site", "sex"])
    model = fairtest.load_model(scores="new", threshold=0.5)
    found = fairtest.worst_slice(model, dataset, label="y")
    sentence, row = said_and_shown(found, lambda row, text: f"Where {row['Group']}," in text)
    ill = table.query("y == 1").assign(missed=lambda t: t["new"] < 0.5)
    own = ill.query(re.sub(r"= (\w+)", r"== '\1'", row["Group"]))
    assert counts_in(sentence) == pytest.approx(
        [own["missed"].mean() - ill["missed"].mean()], abs=0.0051
    )
    assert numbers_in(sentence) == pytest.approx(in_100(row, "Estimate"), abs=0.56)


def in_100(row, *columns):
    return [100 * abs(number) for column in columns for number in numbers_in(row[column])]


@generated(shift=st.floats(0, 2))
def test_a_sentence_on_the_probe(shift, seed):
    table = cohort("binary", [100, 100, 60], seed)
    features = np.random.default_rng(seed).normal(size=(len(table), 3))
    features[:, 0] += shift * (table["site"] == "Q")
    model = fairtest.load_model(embeddings=features)
    found = fairtest.attribute_probe(
        model, fairtest.load_dataset(table, groups=["site"]), by="site"
    )
    sentence, row = said_and_shown(found, names_its_sites)
    estimate, _, low, high, _ = numbers_in(sentence)
    assert [estimate, low, high] == pytest.approx(in_100(row, "Estimate"), abs=0.56)


@generated(lowered=st.integers(20, 150), are_grades=st.booleans())
def test_a_sentence_on_swaps(lowered, are_grades, seed):
    levels = 3 if are_grades else 2
    table = swaps.notes(150).assign(urgent=np.random.default_rng(seed).integers(0, levels, 150))
    label = {"kind": "grades", "classes": [0, 1, 2]} if are_grades else {}
    model = swaps.Reader(
        lambda case, first: max(table.urgent[case] - (first and case < lowered), 0)
    )
    sentence, row = said_and_shown(
        swaps.swap(model, swaps.dataset_of(table, label)),
        lambda row, text: f'becomes "{row["Group"]}"' in text and row["Condition"] in text,
    )
    said = numbers_in(sentence.replace(row["Condition"], ""))
    assert said == pytest.approx(in_100(row, "Estimate", "Up", "Down"), abs=0.56)
    assert said[-2:] == ([0, said[0]] if row["Group"] == swaps.WHO[0] else [said[0], 0])


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    table = table_of(100, 100)
    return table, with_examples(table, tmp_path_factory.mktemp("examples"), sorted_examples(table))


@generated()
def test_a_sentence_on_the_order_of_examples(shipped, seed):
    table, dataset = shipped
    model = Scripted(table, lambda row, p: row.sick ^ (row.leaning < seed / 100 and by_the_last(p)))
    found = fairtest.order_sensitivity(model, dataset, label="sick")
    sentence, row = said_and_shown(found, lambda row, text: row["Condition"] in text)
    assert numbers_in(sentence) == pytest.approx(in_100(row, "Estimate"), abs=0.56)


@generated()
def test_a_sentence_on_the_base_rates_of_examples(seed):
    table = cohort("binary", [200, 100], seed)
    examples, dataset = (
        table[seed % 9 :: 25],
        fairtest.load_dataset(table, labels=["y"], groups=["site"]),
    )
    found = fairtest.example_base_rates(examples, dataset, label="y", by="site")
    sentence, row = said_and_shown(
        found, lambda row, text: f"In {row['Group']}," in text.replace('"', "")
    )
    sites = ["P", "Q"] if row["Group"] == "all groups" else [row["Group"]]
    rates = [100 * each["y"][each["site"].isin(sites)].mean() for each in (examples, table)]
    assert numbers_in(sentence) == pytest.approx(rates, abs=0.51)
    assert in_100(row, "Examples", "Audited cases") == pytest.approx(rates, abs=0.06)
