"""Examples that belong to a model: its own table, a retriever, and those that `mend` chooses."""

import numpy as np
import pandas as pd
import pytest

import fairtest
from benchmarks.few_shot.mend import HARMS, outcome
from benchmarks.few_shot.shipped import ShippedModel, sorted_examples, with_examples
from fairtest.checks.few_shot.choose_examples import propose
from fairtest.core.measurement import Scope
from tests.checks.few_shot.fakes import THREE, Scripted, configured, run, table_of

TABLE = table_of(300, 300)
POOL = TABLE[TABLE.part == "pool"]
GAP = [Scope("tpr_gap", "shipped", "sick", "group")]


@pytest.fixture
def dataset(tmp_path):
    return with_examples(TABLE, tmp_path, sorted_examples(TABLE))


def test_a_models_own_table_is_sent_in_place_of_the_datasets(dataset, tmp_path):
    model = Scripted(TABLE)
    model.examples = tmp_path / "own.csv"
    POOL.iloc[[70, 3, 190]].to_csv(model.examples, index=False)
    assert run("tpr_gap", model, dataset).prompt.examples == 3
    assert [each.item for each in model.prompts[0].demonstrations] == ["670", "603", "790"]


@pytest.mark.parametrize(
    ("check", "keys", "sizes"),
    [
        (0, {}, {12}),
        (1, {}, {12}),
        (2, {}, {0, 12}),
        (0, {"demonstrations": 20}, {20}),
        (0, {"design": "paper"}, {80}),
    ],
)
def test_the_checks_default_to_the_shipped_number_of_examples(check, keys, sizes, dataset):
    run(THREE[check], model := Scripted(TABLE), dataset, **keys)
    assert {len(prompt.demonstrations) for prompt in model.prompts} == sizes


def test_a_retriever_chooses_for_each_query_and_its_harm_is_found(dataset):
    def pick(query, pool):
        pool.sort(key=lambda each: each.answer)
        return pool[:2] if model.rows[query].group == "A" else pool[-2:]

    model = Scripted(TABLE, lambda row, prompt: row.sick * prompt.demonstrations[0].answer)
    model.examples = pick
    result = run("tpr_gap", model, dataset)
    assert (result.estimate, result.prompt.examples, len(model.prompts)) == (1, 2, 2)
    said = fairtest.outputs(model, dataset, label="sick").decisions
    assert said.tolist() == ((TABLE.sick == 1) & (TABLE.group == "B"))[:600].tolist()


def test_a_swap_finds_a_retriever_that_goes_by_the_phrase(tmp_path):
    class Copying:
        def answer(self, prompt):
            return [prompt.demonstrations[0].answer] * len(prompt.queries)

    def pick(query, pool):
        return [each for each in pool if each.answer == ("woman" in query)][:1]

    table = TABLE.assign(text=TABLE.text + " man")
    model = fairtest.load_model(Copying(), examples=pick)
    result = run("demographic_swap", model, configured(table), phrases=["woman", "man"], by="who")
    assert result.estimate == 1


def test_a_retriever_needs_a_pool_and_must_return_demonstrations(dataset):
    model = Scripted(TABLE)
    model.examples = lambda query, pool: [each.item for each in pool[:2]]
    with pytest.raises(fairtest.ModelError, match="list of the pool's Demonstrations"):
        run("tpr_gap", model, dataset)
    with pytest.raises(fairtest.InputError, match="A retriever needs a pool"):
        run("tpr_gap", model, configured(TABLE, dataset={"split": None}))


@pytest.mark.parametrize(
    ("v1", "previous", "status"), [(True, [], "fail"), (True, ["v1"], "pass"), (False, [], "fail")]
)
def test_the_base_rates_of_every_table_that_is_released_are_judged(v1, previous, status, tmp_path):
    table = table_of(2000, 2000, prevalence=0.5)
    table.loc[sorted_examples(table)].to_csv(matched := tmp_path / "matched.csv", index=False)
    table.loc[sorted_examples(table)[:6]].to_csv(skewed := tmp_path / "skewed.csv", index=False)
    models = {"v1": {"model": "demo:fair"}, "v2": {"model": "demo:fair", "examples": matched}}
    if not v1:  # --model may name a model that is not configured.
        del models["v1"]
    dataset = configured(table, {"examples": skewed}, models=models, gate={"previous": previous})
    result = fairtest.example_base_rates(dataset.examples(), dataset, label="sick", by="group")
    assert result.within(0.1).status == status


def test_mend_chooses_examples_without_asking_a_test_row(tmp_path):
    table = table_of(2000, 2000, pool=[(200, 200)] * 2)
    dataset = with_examples(table, tmp_path, sorted_examples(table))
    model = Scripted(table)
    (proposal,) = propose(model, dataset, GAP)
    asked = {text for prompt in model.prompts for text in prompt.queries}
    shown = {each.item for prompt in model.prompts for each in prompt.demonstrations}
    assert {model.rows[text].part for text in asked | shown} == {"pool"}
    assert asked.isdisjoint(shown)
    (path := tmp_path / proposal.value).write_text(proposal.files[proposal.value])
    assert fairtest.example_base_rates(pd.read_csv(path), dataset, label="sick", by="group").within(
        0.1
    )

    harm = HARMS["0.30 if the last example is positive"]
    assert outcome(harm, np.random.default_rng(0), table, dataset, tmp_path) == "green"


def test_mend_says_what_examples_cannot_mend(dataset):
    model = ShippedModel(TABLE, np.random.default_rng(0))
    with pytest.raises(fairtest.NotApplicableError, match="tries the worst examples"):
        propose(model, dataset, [*GAP, Scope(THREE[0], "shipped", "sick")])
    with pytest.raises(fairtest.NotApplicableError, match="Name their table"):
        propose(model, configured(TABLE, dataset={"split": None}), GAP)
