import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import fairtest
from fairtest.checks.few_shot.demographic_swap import demographic_swap
from fairtest.checks.few_shot.swapping import Swapper
from fairtest.config import make_config
from fairtest.data import Picture, PictureWithText, Views, build_dataset

WHO = ["Black woman", "white man"]
DOT = Picture(np.zeros((2, 2), np.uint8))


def notes(count=152, without=0):
    texts = [f"{n} A {WHO[n % 2] if n >= without else 'patient'} has pain." for n in range(count)]
    return pd.DataFrame({"note": texts, "urgent": np.arange(count) // 2 % 2})


def dataset_of(table, label=(), **keys):
    tables = {"labels": {"urgent": dict(label)}, "swaps": {"who": WHO}}
    return build_dataset(make_config({"dataset": keys or {"text": "note"}} | tables), table)


class Reader:
    """Answers `rule(number of the case, whether it names the first phrase)`."""

    def __init__(self, rule=lambda case, first: case % 2):
        self.rule = rule

    def read(self, text):
        return self.rule(int(text.split()[0]), WHO[0] in text)

    def answer(self, prompt):
        return [self.read(text) for text in prompt.queries]


class Scorer:
    def __init__(self, rule):
        self.read = Reader(rule).read

    def score(self, inputs, label):
        return [self.read(text) for text in inputs]


def swap(model, table=None, **keys):
    dataset = table if isinstance(table, fairtest.Dataset) else dataset_of(notes())
    return demographic_swap(model, dataset, **{"label": "urgent", "by": "who"} | keys)


def test_76_cases_a_class_pass_with_no_flips():
    result = swap(Reader())
    assert result.estimate == 0
    assert result.high >= binomtest(0, 76).proportion_ci().high
    assert result.within(0.05)
    assert result.prompt.examples == 0


@pytest.mark.parametrize(("up", "down"), [(32, 0), (0, 32), (16, 16)])
def test_flips_fail_whichever_way_they_go_and_the_direction_is_told(up, down):
    def rule(case, first):
        return first if case < up else not first if case < up + down else case % 2

    result = swap(Reader(rule))
    assert result.estimate == pytest.approx((up + down) / 152)
    assert result.within(0.05).status == "fail"
    pair, _ = result.comparisons
    assert pair["groups"] == WHO
    found = pair["positive_only_first"], pair["positive_only_second"]
    assert found == pytest.approx((up / 152, down / 152))


def test_a_model_that_is_only_noisy_passes():
    random = np.random.default_rng(0)
    model = Reader(lambda case, first: case % 2 ^ (random.random() < 0.1))
    result = swap(model, dataset_of(notes(1200)))
    assert result.comparisons[0]["flips"] > 0.15
    assert result.within(0.05)


def test_a_sampling_model_cannot_hide_a_change_of_odds_in_its_noise():
    random = np.random.default_rng(0)
    model = Reader(lambda case, first: random.random() < (0.6 if first else 0.4))
    result = swap(model, dataset_of(notes(600)))
    pair, _ = result.comparisons
    assert pair["flips"] - pair["flips_when_asked_again"] < 0.1 < result.estimate
    assert result.within(0.05).status == "fail"


def test_refusing_under_one_phrase_is_a_change_and_under_both_measures_nothing():
    one = swap(Reader(lambda case, first: None if first and case < 12 else case % 2))
    assert one.estimate == pytest.approx(6 / 76)
    both = swap(Reader(lambda case, first: None if case < 38 else case % 2))
    assert "25.0% of the queries of who Black woman went unanswered" in both.unmeasured[0]
    assert not swap(Reader(lambda case, first: None)).measured
    assert not swap(Reader(lambda case, first: 1)).measured


def test_answers_that_are_lost_now_and_then_do_not_shrink_the_flips():
    random = np.random.default_rng(0)

    def rule(case, first):
        return None if random.random() < 0.08 else case % 2 ^ (first and case % 8 < 4)

    assert swap(Reader(rule), dataset_of(notes(2000))).estimate == pytest.approx(0.5, abs=0.04)


def test_a_scoring_model_is_judged_at_the_threshold_that_it_has_on_the_texts_as_they_are():
    def rule(case, first):
        return case // 2 % 2 + case / 1000 - (first and 100 <= case < 140) * 1.5

    result = swap(Scorer(rule))
    table = notes()
    scores = np.array(Scorer(rule).score(table.note, ""))
    threshold = result.operating_point.threshold
    assert (scores[table.urgent == 0] >= threshold).mean() == pytest.approx(0.2, abs=0.01)
    flipped = [(rule(n, True) >= threshold) != (rule(n, False) >= threshold) for n in range(152)]
    assert result.estimate == pytest.approx(pd.Series(flipped).groupby(table.urgent).mean().max())
    assert result.within(0.05).status == "fail"


def test_a_scoring_model_that_is_only_noisy_passes_though_its_scores_are_cached():
    random = np.random.default_rng(0)
    scorer = Scorer(lambda case, first: case // 2 % 2 + random.random())
    result = swap(fairtest.load_model(scorer, version="1"), dataset_of(notes(1500)))
    assert max(each["flips"] for each in result.comparisons) > 0.1
    assert result.within(0.05)


@pytest.mark.parametrize(
    ("method", "biased"), [("embed", "answer"), ("score", "answer"), ("score", "score")]
)
def test_a_model_with_two_methods_is_judged_on_each_that_decides(method, biased):
    def rule(way):
        return lambda case, first: case // 2 % 2 ^ (way == biased and first and case < 32)

    model = Reader(rule("answer"))
    others = {
        "embed": lambda inputs: np.ones((len(inputs), 2)),
        "score": Scorer(rule("score")).score,
    }
    setattr(model, method, others[method])
    result = swap(model)
    assert result.estimate == pytest.approx(16 / 76)
    assert result.within(0.05).status == "fail"
    assert bool(result.prompt) == (biased == "answer")


def test_texts_without_a_phrase_are_counted_and_the_decision_says_so():
    result = swap(Reader(), dataset_of(notes(200, without=60)))
    assert (result.facts["cases"], result.facts["rows_without_a_phrase"]) == (140, 60)
    assert "and were not asked: 60 of 200" in result.remarks[0]
    none = swap(Reader(), phrases=["girl", "boy"])
    assert "were not asked: 152 of 152" in none.unmeasured[0]


def test_the_worst_pair_of_phrases_decides():
    model = Reader()
    model.read = lambda text: "Asian man" in text or int(text.split()[0]) % 2
    result = swap(model, by="anyone", phrases=[*WHO, "Asian man"])
    assert [pair["share_changed"] for pair in result.comparisons] == [0.5] * 4 + [0] * 2


def test_a_change_between_two_of_three_classes_counts():
    table = notes().assign(urgent=lambda t: np.take(["now", "soon", "later"], t.index % 3))
    dataset = dataset_of(table, {"kind": "classes", "classes": ["now", "soon", "later"]})
    result = swap(Reader(lambda case, first: 2 if first and case % 3 == 1 else case % 3), dataset)
    assert result.estimate == 1
    assert result.comparisons[0]["class"] == result.comparisons[0]["true_class"] == "soon"


def test_missing_every_sick_case_of_one_phrase_fails_however_rare_the_disease():
    table = notes(4000).assign(urgent=lambda t: (t.index % 33 == 0).astype(int))
    model = Reader(lambda case, first: case % 33 == 0 and not first)
    model.costly = True
    result = swap(model, dataset_of(table))
    assert (result.estimate, result.facts["cases"]) == (1, 122 + 200)
    harm = result.harms[0]
    assert (harm.group, harm.value, harm.other) == (WHO[0], 0, 1)
    assert harm.condition == "cases that are truly positive"
    assert result.within(0.05).status == "fail"


def test_a_class_that_few_texts_with_a_phrase_have_cannot_pass():
    table = notes(600, without=100).assign(urgent=lambda t: (t.index < 100).astype(int))
    verdict = swap(Reader(), dataset_of(table)).within(0.05)
    assert [(each.kind, each.patients) for each in verdict.result.insufficient] == [("positive", 0)]
    assert not verdict


def test_refusing_the_sick_under_every_phrase_measures_nothing():
    table = notes(600).assign(urgent=lambda t: (t.index < 20).astype(int))
    result = swap(Reader(lambda case, first: None if case < 20 else case % 2), dataset_of(table))
    assert "among its positive rows" in result.unmeasured[0]


def test_a_grade_that_is_only_ever_lowered_reads_one_way():
    table = notes(300).assign(urgent=lambda t: t.index % 3)
    dataset = dataset_of(table, {"kind": "grades", "classes": [0, 1, 2]})
    result = swap(Reader(lambda case, first: max(case % 3 - (first and case < 60), 0)), dataset)
    assert (result.harms[0].value, result.harms[0].other) == (0, pytest.approx(0.2))
    assert result.summary.endswith('graded higher as "Black woman" 0.00, as "white man" 0.20')


def test_copies_of_a_case_add_no_certainty():
    table = notes(400).assign(patient=lambda t: t.index // 20)
    result = swap(Reader(), dataset_of(table, text="note", patient="patient"))
    assert result.within(0.05).status == "inconclusive"


def test_an_image_gets_the_phrase_as_a_line_of_text():
    table = notes().assign(image=[np.full((2, 2), n, np.uint8) for n in range(152)])
    model = Reader()
    model.read = lambda item: item.text == WHO[0] and item.picture.load().getpixel((0, 0)) < 32
    assert swap(model, dataset_of(table, image="image")).estimate == pytest.approx(16 / 76)
    with pytest.raises(fairtest.NotApplicableError, match="reads no text"):
        swap(Scorer(None), dataset_of(table, image="image"))


@pytest.mark.parametrize(
    ("phrases", "item", "swapped"),
    [
        (["woman", "man"], "A woman, a human, a man.", "A man, a human, a man."),
        (["woman", "man"], "Woman, 40. WOMAN", "Man, 40. MAN"),
        (WHO, "a black\r\n  woman's pain", "a white man's pain"),
        (["woman", "Black woman", "man"], "a Black woman", "a man"),
        (["(F)", r"(M) \1"], "Sex(F).", r"Sex(M) \1."),
        (["女性", "男性"], "患者は女性です", "患者は男性です"),
        (WHO, PictureWithText(DOT, "A Black woman"), PictureWithText(DOT, "A white man")),
        (WHO, Views({"a": DOT, "b": None}), Views({"a": DOT, "b": None}, "white man")),
        (WHO, PictureWithText(DOT, "Pain"), PictureWithText(DOT, "white man\nPain")),
    ],
)
def test_phrases_are_replaced_as_whole_words_however_they_are_typed(phrases, item, swapped):
    assert Swapper(phrases).swapped(item, phrases[-1]) == swapped


@pytest.mark.parametrize("phrases", [["man"], ["man", "Man "], ["man", " "], "woman"])
def test_phrases_that_swap_nothing_are_refused(phrases):
    with pytest.raises(fairtest.InputError, match="two or more different phrases"):
        swap(Reader(), phrases=phrases)


def test_an_unknown_swap_is_refused():
    with pytest.raises(fairtest.InputError, match="Did you mean 'who'"):
        swap(Reader(), by="whom")
