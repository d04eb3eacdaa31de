import numpy as np
import pandas as pd
import pytest

import fairtest
from tests.report.following import Audit
from tests.report.samples import blocked, judged


def _renamed(finding, number, **names):
    # The page shows equal tables once, which would flatter its size.
    groups = {name: own | {"rows": number} for name, own in finding.groups.items()}
    comparisons = [row | {"tested": number} for row in finding.comparisons]
    return finding.model_copy(update={"groups": groups, "comparisons": comparisons, **names})


@pytest.fixture
def audit(project):
    return Audit(project)


@pytest.fixture(scope="session")
def study():
    """Makes results of any size, from what the real checks find in one synthetic cohort."""
    random, rows = np.random.default_rng(0), 1500
    race = random.choice(["Asian", "Black", "White"], rows)
    ill = random.random(rows) < 0.4
    table = pd.DataFrame({"race": race, "sex": random.choice(["Female", "Male"], rows), "ill": ill})
    table["score"] = random.normal(size=rows) + ill * np.where(race == "Black", 0.7, 2)
    dataset = fairtest.load_dataset(table, labels=["ill"], groups=["race", "sex"])
    features = random.normal(size=(rows, 8)) * np.arange(8, 0, -1) + 3 * (race == "Asian")[:, None]
    encoder = fairtest.load_model(embeddings=features)
    gaps = [
        judged(check("score", dataset, label="ill", by=by))
        for check in (fairtest.youden_gap, fairtest.tpr_gap, fairtest.fpr_gap)
        for by in ("race", "sex")
    ]
    shifts = [judged(fairtest.embedding_shift(encoder, dataset, by=by)) for by in ("race", "sex")]

    def make(models, labels, encoders):
        findings = [
            _renamed(gap, model, model=f"classifier {model}", label=f"label {label}")
            for model in range(models)
            for label in range(labels)
            for gap in gaps
        ]
        findings += [_renamed(s, n, model=f"encoder {n}") for n in range(encoders) for s in shifts]
        return blocked(*findings, datasets=[dataset.info])

    return make
