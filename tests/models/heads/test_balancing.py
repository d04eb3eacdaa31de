import numpy as np
import pandas as pd
import pytest

from benchmarks.embeddings.balancing import cohort, judged
from fairtest import InputError, NotApplicableError
from fairtest.core.measurement import Scope
from fairtest.models.families import audited_names
from fairtest.models.heads.balancing import propose
from fairtest.models.heads.targets import balancing_weights, targets_of
from fairtest.models.loading import dataset_of

pytest.importorskip("torch", reason="needs the torch extra")

from fairtest.models.heads import training

STORED = 'embeddings = ["e1", "e2"]\nheads = "linear"\n'


def test_weights_make_each_label_independent_of_the_group(study):
    dataset = study.dataset(kinds=True)
    targets = targets_of(dataset)
    for target, weights in zip(targets, balancing_weights(targets, dataset, "sex").T, strict=True):
        label = dataset.label(target.label)
        groups, values = study.table.sex[label.known].to_numpy(), label.strata[label.known]
        counts = pd.crosstab(groups, values).to_numpy()
        weighted = pd.crosstab(groups, values, weights[label.known], aggfunc="sum").to_numpy()
        assert weighted == pytest.approx(
            np.outer(counts.sum(1), counts.sum(0)) / counts.sum(), 1e-5
        )


def test_a_planted_shortcut_is_closed(tmp_path, monkeypatch, empty_cache):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(training, "LEARNING_RATES", (0.01,))
    table = cohort((0.45, 0.15), np.random.default_rng(0), rows=5000)
    (gap, auc), (balanced_gap, balanced_auc) = judged(table, False), judged(table, True)
    assert gap > 0.08 > 0.05 > balanced_gap
    assert balanced_auc > auc - 0.03


def test_mend_is_offered_the_blocked_attributes(study):
    def proposed(keys, name, *attributes):
        model, _ = study.load(STORED + keys, name)
        config = study.config()
        both = config.dataset.model_copy(update={"groups": ["sex", "lesion"]})
        dataset = dataset_of(config.model_copy(update={"dataset": both}))
        blocked = [Scope("fpr_gap", name, "sick", by) for by in attributes]
        return [(each.model, each.value) for each in propose(model, dataset, blocked)]

    assert proposed("", "m+linear", "sex", "sex") == [("m", "sex")]
    assert [value for _, value in proposed("", "m+linear", "lesion", "sex", "sex")] == [
        "sex*lesion",
        "sex",
        "lesion",
    ]
    assert proposed('balance_by = "sex"', "m+linear", "lesion") == [("m", "sex*lesion")]
    assert proposed("", "m", "sex") == proposed("", "m+baseline", "sex") == []
    with pytest.raises(NotApplicableError, match="balanced by sex already"):
        proposed('balance_by = "sex"', "m+linear", "sex")


def test_it_is_never_ignored(study):
    with pytest.raises(InputError, match="has none"):
        audited_names("m", study.config('[models.m]\nembeddings = "e*"\nbalance_by = "sex"'))
    model, dataset = study.load(STORED + 'balance_by = "sexx"', "m+linear")
    with pytest.raises(InputError, match="Did you mean 'sex'"):
        model.scores(model.audited_rows(dataset), "sick")
    assert model.info.settings["balanced by"] == "sexx"
