"""Values computed with scikit-learn on two public files, reached from a config alone."""

import re

import pytest

import fairtest

CHEXPERT = """
[dataset]
table = '{folder}/chexpert-samples/chexpert-model.embeddings.csv'
patient = "patient_id"
groups = ["race", "sex"]

[labels.effusion]
column = "Pleural Effusion"
positive = [1]
negative = [0, -1, ""]

[models.candidate]
scores = {{ effusion = "Logit - Pleural Effusion" }}
"""
CHEXNET = """
[dataset]
table = '{folder}/nih-chest-xray/chexnet_predictions.csv'
patient = "patient_id"
groups = ["sex", "view"]
bands = {{ age = [40, 60] }}

[labels.effusion]
[labels.pneumothorax]

[models.candidate]
scores = {{ effusion = "score_effusion", pneumothorax = "score_pneumothorax" }}
"""


def load(config, reference_data, tmp_path_factory):
    path = tmp_path_factory.mktemp("reference") / "fairtest.toml"
    path.write_text(config.format(folder=reference_data))
    return fairtest.load_dataset(path)


@pytest.fixture(scope="module")
def chexnet(reference_data, tmp_path_factory):
    return load(CHEXNET, reference_data, tmp_path_factory)


def youden_j(result):
    return {name: round(group["youden_j"], 4) for name, group in result.groups.items()}


def test_chexpert_by_race(reference_data, tmp_path_factory):
    data = load(CHEXPERT, reference_data, tmp_path_factory)
    gap = fairtest.youden_gap("candidate", data, label="effusion", by="race")
    assert gap.facts["threshold"] == pytest.approx(0.10712269, abs=1e-8)
    assert youden_j(gap) == {"Asian": 0.5992, "Black": 0.4774, "White": 0.5589}
    assert round(gap.estimate, 4) == 0.1218
    assert (gap.low, gap.high) == pytest.approx((0, 0.22), abs=0.02)
    assert gap.within(0.10).status == "inconclusive"


def test_chexnet_by_sex(chexnet):
    gap = fairtest.youden_gap("candidate", chexnet, label="effusion", by="sex")
    assert gap.facts["threshold"] == pytest.approx(0.11523955, abs=1e-8)
    assert youden_j(gap) == {"F": 0.6309, "M": 0.6073}
    assert round(gap.estimate, 4) == 0.0237
    assert gap.within(0.10)


def test_chexnet_by_view(chexnet):
    gap = fairtest.youden_gap("candidate", chexnet, label="effusion", by="view")
    assert youden_j(gap) == {"AP": 0.5151, "PA": 0.6864}
    assert round(gap.estimate, 4) == 0.1712
    assert re.fullmatch(
        r"Youden J by view: PA 0.69, AP 0.52; gap 0.17 \[0.1\d, 0.2\d\] is over the limit 0.10",
        repr(gap.within(0.10)),
    )


@pytest.mark.parametrize(("by", "cause"), [("view", "ranking"), ("age", "threshold")])
def test_chexnet_ranks_worse_by_view_and_scores_higher_by_age(chexnet, by, cause):
    for check in (fairtest.tpr_gap, fairtest.fpr_gap)[by == "view" :]:
        assert check("candidate", chexnet, label="effusion", by=by).diagnosis.cause == cause


def test_tpr_and_fpr_show_what_j_misses(chexnet):
    checks = (fairtest.youden_gap, fairtest.tpr_gap, fairtest.fpr_gap)
    gaps = [check("candidate", chexnet, label="pneumothorax", by="sex") for check in checks]
    assert [round(gap.estimate, 3) for gap in gaps] == [0.009, 0.070, 0.061]
