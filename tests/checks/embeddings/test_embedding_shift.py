import numpy as np
import pytest
from scipy.stats import false_discovery_control, ks_2samp
from sklearn.decomposition import PCA

import fairtest
from benchmarks.embeddings.cohorts import Cohort
from fairtest.checks.embeddings import charts as embedding_charts
from fairtest.checks.embeddings import modes as embedding_modes
from fairtest.models.base import Embeddings, Model
from tests.checks.embeddings.cohorts import cohort, interval, shift_of


class Encoder(Model):
    """Hands over its matrix unchecked."""

    def __init__(self, matrix):
        super().__init__("encoder")
        self.matrix = matrix

    def embeddings(self, dataset):
        return Embeddings(self.matrix, np.arange(len(self.matrix)))


def calls_of(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: calls.append(args) or real(*args))
    return calls


def test_is_the_papers_method_with_one_family_for_all_attributes_and_the_contrast():
    table, matrix = cohort({"a": 150, "b": 200, "c": 100}, shift=0.5)
    table["site"] = np.where(np.arange(450) % 2, "x", "y")
    shift = shift_of(table, matrix, keys={"groups": ["site", "group"], "labels": ["ill"]})

    modes = PCA(4).fit_transform(matrix)
    sides = [("group", *pair) for pair in ("ab", "ac", "bc")]
    order = [(mode, side) for mode in range(4) for side in sides]
    order += [(mode, side) for side in [("ill", 0, 1), ("site", "x", "y")] for mode in range(4)]
    tests = [ks_2samp(modes[table[c] == a, m], modes[table[c] == b, m]) for m, (c, a, b) in order]
    adjusted = false_discovery_control([test.pvalue for test in tests], method="by")

    assert [test["p_rows"] for test in shift.comparisons] == pytest.approx(adjusted[:16])
    assert [test["p_patients"] for test in shift.comparisons] == pytest.approx(adjusted[:16])
    assert [test["contrast"] for test in shift.comparisons] == [False] * 12 + [True] * 4
    assert shift.estimate == pytest.approx(max(test.statistic for test in tests[:12]))


def test_the_simulations_measure_the_checks_own_interval():
    simulated = Cohort((200, 200), 0.2, most_rows=20)
    modes, codes, patients = simulated.draw(np.random.default_rng(0))
    table = cohort({"a": len(codes)})[0].assign(group=codes, patient=patients)
    shift = shift_of(table, fairtest.load_model(modes=modes), keys={"patient": "patient"})
    assert interval(shift) == interval(simulated.band(np.random.default_rng(0)))


@pytest.mark.parametrize(
    ("size", "shift", "status"), [(2000, 0, "pass"), (300, 1, "fail"), (100, 0, "inconclusive")]
)
def test_verdicts(size, shift, status):
    assert shift_of(*cohort({"a": size, "b": size}, shift=shift)).within(0.10).status == status


def test_the_disease_contrast_never_gates():
    table, matrix = cohort({"a": 2000, "b": 2000})
    matrix[:, 0] += 5 * table["ill"]
    shift = shift_of(table, matrix, keys={"labels": ["ill"]})
    assert max(test["statistic"] for test in shift.comparisons if test["contrast"]) > 0.9
    assert shift.within(0.10)


@pytest.mark.parametrize("labels", [[], ["ill"]], ids=["no label", "no positives"])
def test_runs_without_a_contrast(labels):
    table, matrix = cohort({"a": 50, "b": 50})
    shift = shift_of(table.assign(ill=0), matrix, keys={"labels": labels})
    assert not any(test["contrast"] for test in shift.comparisons)
    assert any("no disease contrast" in note for note in shift.notes)


@pytest.mark.parametrize("binary", [{}, {"ill": {}}], ids=["alone", "before a binary one"])
def test_a_label_of_another_kind_is_passed_over_for_the_contrast(binary):
    table, matrix = cohort({"a": 300, "b": 300}, shift=2)
    labels = {"age": {"kind": "number"}} | binary
    shift = shift_of(table.assign(age=np.arange(600)), matrix, keys={"labels": labels})
    assert shift.within(0.10).status == "fail"
    assert shift.settings["contrast"] == (["no ill", "ill"] if binary else None)


@pytest.mark.parametrize(("between", "message"), [((1, 7), "No cell"), ((1, 1), "same rows")])
def test_a_wrong_contrast_is_an_input_error(between, message):
    with pytest.raises(fairtest.InputError, match=message):
        shift_of(*cohort({"a": 20, "b": 20}), contrast={"column": "ill", "between": between})


@pytest.mark.parametrize("size", [1, 9])
def test_a_small_group_is_shown_and_neither_passes_nor_fails(size):
    shift = shift_of(*cohort({"rare": size, "a": 2000, "b": 2000}, shift=9))
    verdict = shift.within(0.10)
    assert verdict.status == "inconclusive"
    assert "rare has too few patients" in repr(verdict)
    assert "in rare" in verdict.advice
    assert shift.groups["rare"]["patients"] == size
    assert not shift.within(1.0)


def test_the_other_groups_can_still_fail():
    shift = shift_of(*cohort({"a": 300, "b": 300, "rare": 2}, shift=2))
    assert shift.within(0.10).status == "fail"


def test_two_groups_of_one_row_get_a_verdict():
    assert shift_of(*cohort({"a": 1, "b": 1})).within(0.10).status == "inconclusive"


def test_a_group_without_rows_is_named():
    table, matrix = cohort({"a": 50, "b": 50, "c": 50})
    dataset = fairtest.load_dataset(table)
    two = fairtest.embedding_shift(
        matrix, dataset.take(np.arange(100), "c"), by="group", tsne=False
    )
    assert two.groups["c"]["rows"] == 0
    assert [each.group for each in two.insufficient] == ["c"]
    one = fairtest.embedding_shift(matrix, dataset.take(np.arange(50), "b and c"), by="group")
    assert not one.measured


@pytest.mark.parametrize("key", ["embeddings", "modes"])
def test_constant_embeddings_measure_nothing(key):
    table, matrix = cohort({"a": 2000, "b": 2000})
    shift = shift_of(table, fairtest.load_model(**{key: np.full_like(matrix, 0.3)}))
    assert "same embedding" in shift.unmeasured[0]
    assert not shift.within(1.0)


@pytest.mark.parametrize("wild", [1e4, 1e7, 1e30])
def test_a_few_wild_rows_cannot_hide_a_shift(wild):
    table, matrix = cohort({"a": 2000, "b": 2000}, shift=2)
    matrix[:4, 2:] = wild * np.diag([1, 2, 3, 4])
    shift = shift_of(table, matrix)
    assert "corrupt embeddings" in shift.unmeasured[0]
    assert not shift.within(0.10)


def test_a_mode_that_one_wild_row_takes_up_stops_a_pass():
    table, matrix = cohort({"a": 2000, "b": 2000})
    matrix[0, 5] = 1000
    shift = shift_of(table, matrix)
    assert "Those modes: 1." in shift.caveats[0]
    assert shift.high < 0.10
    assert not shift.within(0.10)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_non_finite_values_are_an_error_that_names_the_rows(value):
    table, matrix = cohort({"a": 20, "b": 20})
    matrix[[2, 30], 5] = value
    with pytest.raises(fairtest.InputError, match=r"2 rows \(data rows 3, 31\)"):
        shift_of(table, Encoder(matrix))


def test_another_number_of_rows_is_an_error():
    table, matrix = cohort({"a": 20, "b": 20})
    with pytest.raises(fairtest.InputError, match=r"39.* 40 rows"):
        shift_of(table, Encoder(matrix[1:]))


def test_too_many_groups_for_the_modes_are_refused():
    with pytest.raises(fairtest.InputError, match="at most 400"):
        shift_of(*cohort({f"site {n}": 12 for n in range(30)}, dimensions=16), modes=16)


def test_does_not_apply_to_scores():
    table, matrix = cohort({"a": 20, "b": 20})
    with pytest.raises(fairtest.NotApplicableError):
        shift_of(table, matrix[:, 0])


def test_fewer_modes_than_asked_for_are_noted():
    shift = shift_of(*cohort({"a": 50, "b": 50}, dimensions=2), modes=3)
    assert [test["mode"] for test in shift.comparisons] == [1, 2]
    assert "The embeddings have fewer modes than were asked for: 2 of 3." in shift.notes


def test_only_the_groups_that_lack_patients_must_grow():
    needed = shift_of(*cohort({"few": 300, "many": 5000})).precision.required_sample(0.10).groups
    assert needed["few"] > 400
    assert needed["many"] == 5000


def test_a_study_of_the_required_size_has_80_percent_power_and_little_to_spare():
    precision = shift_of(*cohort({"a": 300, "b": 300})).precision
    for truth in (0, 0.05):
        grown = Cohort((precision.required_sample(0.10, truth / 0.10).total // 2,) * 2, truth)
        highs = [grown.band(np.random.default_rng(seed)).high for seed in range(60)]
        # The bound nears the truth as the root of the size, so this is required over really needed.
        assert 1 <= ((0.10 - truth) / (np.quantile(highs, 0.8) - truth)) ** 2 < 1.5


def test_harms_name_the_groups_that_differ_surest_first():
    shift = shift_of(*cohort({"a": 1000, "b": 1000, "c": 1000, "rare": 2}, shift=1))
    first, *_, last = shift.harms
    for harm in shift.harms:
        pair = sorted([harm.group, harm.against])
        own = [test["statistic"] for test in shift.comparisons if test["groups"] == pair]
        assert harm.estimate == max(own)
    assert "a" in (first.group, first.against)
    assert (first.low, last.low) == (shift.low, 0)
    assert max(harm.high for harm in shift.harms) == shift.high


def test_charts_are_capped_and_show_small_groups():
    table, matrix = cohort({"rare": 30, "a": 1500, "b": 1500})
    shift = shift_of(table, matrix, keys={"groups": ["group"], "labels": ["ill"]}, tsne=True)
    titles = ["Mode 1", "Mode 2", "Mode 3", "Mode 4", "PCA, modes 1 and 2", "PCA, modes 3 and 4"]
    titles += ["t-SNE", "t-SNE axis 1", "t-SNE axis 2"]
    assert [chart.title for chart in shift.charts] == titles * 2
    points = {series.name: len(series.x) for series in shift.charts[6].series}
    assert (points["rare"], sum(points.values())) == (30, 600)
    for series in shift.charts[0].series:
        assert np.trapezoid(series.y, series.x) == pytest.approx(1, abs=0.05)
    shares = [row[1] for row in shift.tables[0].rows]
    assert shares == pytest.approx(PCA(4).fit(matrix).explained_variance_ratio_, abs=1e-4)


def test_pca_runs_once_a_dataset_and_tsne_once_for_good(monkeypatch, empty_cache):
    pcas = calls_of(monkeypatch, embedding_modes, "principal_components")
    tsnes = calls_of(monkeypatch, embedding_charts, "_tsne")
    table, matrix = cohort({"a": 20, "b": 20})
    for _ in range(2):
        dataset = fairtest.load_dataset(table, groups=["group", "ill"])
        for by in dataset.attributes:
            fairtest.embedding_shift(matrix, dataset, by=by)
    assert (len(pcas), len(tsnes)) == (2, 1)


def test_a_model_that_changes_under_one_name_is_measured_anew():
    table, matrix = cohort({"a": 200, "b": 200})
    dataset, model = fairtest.load_dataset(table), Encoder(matrix)
    before = fairtest.embedding_shift(model, dataset, by="group", tsne=False)
    matrix[:200, 0] += 9
    after = fairtest.embedding_shift(model, dataset, by="group", tsne=False)
    assert (before.estimate < 0.2, after.estimate) == (True, 1)
