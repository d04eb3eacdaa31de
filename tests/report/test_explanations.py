"""What lies behind a gap or a shift, from planted causes."""

import numpy as np
import pandas as pd
import pytest

import fairtest
from tests.report.pages import page_of
from tests.report.samples import blocked, judged


def test_a_gap_in_ranking_names_the_group_that_is_ranked_worse_and_not_the_one_that_is_flagged():
    random, ill, is_b = np.random.default_rng(0), np.arange(6000) % 2, np.arange(6000) < 3000
    score = random.normal(size=6000) + np.where(is_b, 0.8 * ill - 1.5, 2.5 * ill)
    table = pd.DataFrame({"site": np.where(is_b, "B", "A"), "ill": ill, "score": score})
    dataset = fairtest.load_dataset(table, labels=["ill"], groups=["site"])
    model = fairtest.load_model(scores="score", threshold=0.3)
    text = page_of(blocked(judged(fairtest.fpr_gap(model, dataset, label="ill", by="site")))).text
    assert "When site is A rather than B" in text
    assert "The cause is ranking: the model tells cases apart less well in B" in text
    assert "Retrain with more cases where site is B" in text


@pytest.mark.parametrize(("disease", "said"), [(8, "also carry ill"), (0, "nothing of ill")])
def test_a_shift_singles_out_the_odd_site_and_says_whether_it_carries_the_disease(disease, said):
    random, sites = np.random.default_rng(0), np.array(list("PQRST")).repeat(800)
    table = pd.DataFrame({"site": sites, "ill": np.arange(len(sites)) % 2})
    features = random.normal(size=(len(sites), 4)) * [8, 4, 2, 1]
    features[:, 0] += 14 * (sites == "R") + disease * table["ill"]
    dataset = fairtest.load_dataset(table, labels=["ill"], groups=["site"])
    shift = fairtest.embedding_shift(fairtest.load_model(embeddings=features), dataset, by="site")
    page = page_of(blocked(judged(shift)))
    assert "R is the odd one out. The harm to patients is unknown" in page.first_screen
    assert "Also beyond the limit" not in page.text
    assert said in page.text
    assert "R is told from the other groups with an AUC of 0.8" in page.text
