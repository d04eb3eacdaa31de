import numpy as np
import pytest
from scipy.stats import binomtest

import fairtest
from benchmarks.few_shot.order import SCENARIOS, by_the_last
from benchmarks.few_shot.shipped import ShippedModel, sorted_examples, with_examples
from benchmarks.simulation import simulate
from fairtest.checks.few_shot.order_sensitivity import order_sensitivity
from fairtest.models.prompts.prompt import Unanswered
from tests.checks.few_shot.fakes import Scripted, positive_share, table_of

TABLE = table_of(500, 500)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return with_examples(TABLE, tmp_path_factory.mktemp("examples"), sorted_examples(TABLE))


def check(model, dataset):
    return order_sensitivity(model, dataset, label="sick")


def test_a_steady_model_passes_on_the_first_hundred_cases_asked_in_three_orders(dataset):
    model = Scripted(TABLE)
    result = check(model, dataset)
    assert result.within(0.05)
    assert (result.estimate, result.facts["cases"], result.prompt.examples) == (0, 100, 12)
    assert result.high >= binomtest(0, 100).proportion_ci().high
    orders = {prompt.demonstrations for prompt in model.prompts}
    shipped = model.prompts[0].demonstrations
    assert shipped[::-1] in orders
    assert (len(orders), len(model.prompts)) == (2 + 100, 3 * 100)
    assert {frozenset(each) for each in orders} == {frozenset(shipped)}


def test_a_model_that_follows_the_last_example_fails_by_the_share_that_it_changes(dataset):
    model = Scripted(TABLE, lambda row, p: row.sick ^ (row.leaning < 0.3 and by_the_last(p)))
    result = check(model, dataset)
    asked = {text for prompt in model.prompts for text in prompt.queries}
    assert result.estimate == pytest.approx(np.mean([model.rows[t].leaning < 0.3 for t in asked]))
    assert (result.within(0.05).status, result.harms[0].condition) == ("fail", "reversed")


def test_a_sway_that_reversing_hides_shows_in_the_shuffles(tmp_path):
    rows = sorted_examples(TABLE)
    dataset = with_examples(TABLE, tmp_path, [rows[-1], *rows[:-1]])
    model = Scripted(TABLE, lambda row, p: row.sick ^ (row.leaning < 0.5 and by_the_last(p)))
    result = check(model, dataset)
    assert (result.within(0.05).status, result.harms[0].condition) == ("fail", "shuffled")


def test_noise_is_not_called_order_sensitivity(dataset):
    result = check(ShippedModel(TABLE, np.random.default_rng(0), noise=0.1), dataset)
    assert result.comparisons[0]["flips"] > 0.1
    assert result.within(0.05)


def test_an_object_that_may_never_see_the_examples_must_show_that_it_does(dataset):
    deaf = Scripted(TABLE)
    averaging = Scripted(TABLE, lambda row, p: int(row.leaning < len(p.demonstrations) / 30))
    deaf.sends_demonstrations = averaging.sends_demonstrations = False
    assert check(deaf, dataset).unmeasured[0].startswith("No answer ever changed")
    assert check(averaging, dataset).within(0.05)


def test_refusing_a_group_or_giving_one_answer_measures_nothing(dataset):
    refusing = Scripted(TABLE, lambda row, _: Unanswered.REFUSED if row.group == "A" else row.sick)
    assert any("of group A went unanswered" in each for each in check(refusing, dataset).unmeasured)
    assert not check(Scripted(TABLE, lambda row, p: int(positive_share(p) > 0)), dataset).measured


def test_it_needs_two_fixed_examples(dataset):
    retrieving = Scripted(TABLE)
    retrieving.examples = lambda query, pool: pool[:4]
    with pytest.raises(fairtest.NotApplicableError, match="no two fixed examples"):
        check(retrieving, dataset)


def test_a_sway_at_the_limit_seldom_gets_a_verdict():
    (scenario,) = (each for each in SCENARIOS if each.name == "At the limit, 120 patients")
    assert simulate(scenario, 10)[0].keeps_promise
