import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fairtest
from fairtest import InputError, load_dataset
from fairtest.data.groups import joint_codes


@pytest.fixture(params=["file", "DataFrame"])
def column(request, saved):
    """A dataset whose column `x` holds the given cells."""

    def load(cells, **keys):
        frame = pd.DataFrame({"row": range(len(cells)), "x": pd.Series(cells, dtype=object)})
        return load_dataset(saved(frame) if request.param == "file" else frame, **keys)

    return load


def names(data, name="x"):
    attribute = data.attribute(name)
    return [attribute.groups[code] if code >= 0 else None for code in attribute.codes]


def left_out(data):
    return {out.reason: out.rows for out in data.info.left_out}


@pytest.mark.parametrize("blank", ["", "  ", None, np.nan, pd.NA, "Missing"])
def test_blanks_are_a_visible_group_that_comes_last(column, blank):
    data = column(["z", blank, "a"], groups=["x"])
    assert data.attribute("x").groups == ("a", "z", "missing")
    assert data.info.cohort.rows[-1] == ["x", "missing", 1, 1]


@pytest.mark.parametrize("spelt", ["missing", ""])
def test_an_excluded_group_is_counted(column, spelt):
    data = column(["a", "b", "", ""], groups=["x"], exclude={"x": [spelt]})
    assert names(data) == ["a", "b", None, None]
    assert left_out(data) == {"the group 'missing' is excluded (for checks by x)": 2}


def test_spellings_are_merged_under_the_usual_one_with_a_note(column):
    data = column(["Female", "female ", "FEMALE", "Female", "Female.", "Male"], groups=["x"])
    assert names(data) == ["Female"] * 5 + ["Male"]
    assert "'FEMALE', 'Female', 'Female.', 'female' were merged into 'Female'" in data.info.notes[0]


def test_a_note_about_a_column_named_only_in_a_call_still_reaches_the_report(column):
    data = column(["a", "A", "b"])
    assert data.info.notes == []
    data.attribute("x")
    assert "merged" in data.info.notes[0]


def test_accents_stored_apart_are_the_same_group(column):
    assert names(column(["Me\u0301tis", "Métis", "x"])) == ["Métis", "Métis", "x"]


def test_codes_and_markup_are_kept_as_typed(column):
    typed = ["NA", "None", "null", "nan", "012", "12", "56", "12/56", "<script>", "$x$", "=1+1"]
    assert names(column(typed * 2)) == typed * 2


def test_whole_numbers_that_pandas_made_floats_keep_their_spelling():
    data = load_dataset(pd.DataFrame({"x": [12, 56, None, 9]}))
    assert data.attribute("x").groups == ("9", "12", "56", "missing")


@pytest.mark.parametrize(
    ("cells", "keys"), [(["a", "A"], {}), (["", ""], {}), (["a", "b"], {"exclude": {"x": "b"}})]
)
def test_one_group_only_is_an_error(column, cells, keys):
    with pytest.raises(InputError, match="nothing to compare"):
        column(cells, groups=["x"], **keys)


@pytest.mark.parametrize("ages", [range(20, 81), [n + 0.5 for n in range(20, 81)]])
def test_a_continuous_column_shows_the_bands_line(column, ages):
    with pytest.raises(InputError, match=r"bands = \{ x = \[40, 60\] \}"):
        column([*ages, ""], groups=["x"])


def test_empty_bands_say_that_numbers_are_codes(column):
    assert len(column([*range(20)] * 3, bands={"x": []}).attribute("x").groups) == 20


def test_an_edge_opens_its_band(column):
    data = column([100, 39.9, 40, 60, "", "NA"], bands={"x": [40, 60]})
    bands = ("under 40", "40 to under 60", "60 and over", "missing")
    assert data.attribute("x").groups == bands
    assert data.attribute("x").codes.tolist() == [2, 0, 1, 2, 3, 3]


def test_text_among_banded_numbers_is_refused_until_it_is_translated(column):
    with pytest.raises(InputError, match=r"no number in 1 row \(data row 2\)"):
        column([30, "90+"], groups=["x"], bands={"x": [60]})
    data = column([30, "90+"], bands={"x": [60]}, merge={"x": {"90": ["90+"]}})
    assert names(data) == ["under 60", "60 and over"]


def test_groups_merge_by_pattern_and_the_first_match_wins(column):
    data = column(
        ["White, non-Hispanic", "white", "Black or African American", "Pacific Islander", ""] * 2,
        groups=["x"],
        merge={"x": {"White": ["White*"], "Black": ["Black*", "not there"], "Other": ["*"]}},
        exclude={"x": ["Oth*"]},
    )
    assert names(data) == ["White", "White", "Black", None, "missing"] * 2
    assert "'Other' stands for 'Pacific Islander'" in " ".join(data.info.notes)


def test_an_intersection_has_the_combinations_that_occur():
    frame = pd.DataFrame({"sex": list("FFMMM"), "race": list("abaac")})
    data = load_dataset(frame, groups=["sex*race"], exclude={"race": ["c"]})
    assert names(data, "sex*race") == ["F & a", "F & b", "M & a", "M & a", None]
    assert sum(left_out(data).values()) == 1


def test_thousands_of_groups_are_refused_with_the_limit(column):
    with pytest.raises(InputError, match="3,000 groups, and the limit is 100"):
        column([f"site {n}" for n in range(3000)], groups=["x"])


def test_too_many_combinations_or_comparisons_are_refused():
    frame = pd.DataFrame(
        {
            name: [f"g{n % size}" for n in range(9000)]
            for name, size in {"a": 97, "b": 98, "c": 99}.items()
        }
    )
    with pytest.raises(InputError, match="the limit is 100"):
        load_dataset(frame, groups=["a*b"])
    with pytest.raises(InputError, match="the limit is 10,000"):
        load_dataset(frame, groups=["a", "b", "c"])


@pytest.mark.parametrize(
    ("group", "keys"),
    [
        ("who", {"patient": "who"}),
        ("sex*who", {"patient": "who"}),
        ("MRN", {}),
        ("file", {}),
        ("ref", {}),
    ],
)
def test_identifiers_cannot_be_groups_and_are_not_shown(group, keys):
    few, many = [f"secret{n % 4}" for n in range(20)], [f"secret{n}" for n in range(20)]
    frame = pd.DataFrame({"who": few, "MRN": few, "ref": many, "sex": list("FM") * 10})
    with pytest.raises(InputError, match="cannot be a group") as refusal:
        load_dataset(frame.assign(file=frame.who + ".png"), groups=[group], **keys)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("key", ["bands", "merge", "exclude", "keep"])
def test_a_setting_for_an_unknown_column_is_an_error(key, predictions):
    setting = {"a": ["b"]} if key == "merge" else [1]
    with pytest.raises(InputError, match=r"Unknown column 'rase'.*Did you mean 'race'"):
        load_dataset(predictions, **{key: {"rase": setting}})


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        ([1, 1.0, "1.0", True, "TRUE", "yes", "Y", " y "], [0, 0.0, False, "false", "No", "n"]),
        (["1.000000000000000000e+00", "1E+00", "1,00E+00"], ["0.000000000000000000e+00", "0E+00"]),
        (["T"], ["F"]),
        (["Positive"], ["negative"]),
        (["WAHR"], ["FALSCH"]),
    ],
)
@pytest.mark.parametrize("labels", [(), ["x"]])
def test_yes_and_no_are_read_in_any_spelling(column, yes, no, labels):
    truth = column(yes + no, labels=labels).label("x").truth
    assert truth.tolist() == [1] * len(yes) + [0] * len(no)


@pytest.mark.parametrize("keys", [{}, {"positive": [1]}, {"positive": [1], "negative": [0, -1]}])
def test_label_values_are_listed_with_counts_until_the_config_covers_them(column, keys):
    listing = r"blank \(1 row\), '-1' \(2 rows\), '0' \(1 row\), '1' \(1 row\)"
    with pytest.raises(InputError, match=listing):
        column([1, 0, -1, -1, ""], labels={"x": keys})


def test_label_values_can_be_covered_or_excluded(column):
    data = column(["1.0", "0.0", "-1.0", ""], labels={"x": {"negative": [0, ""], "exclude": [-1]}})
    assert data.label("x").truth.tolist() == [1, 0, -1, 0]
    assert left_out(data) == {"x is -1 (for checks of that label)": 1}


def test_the_config_outranks_the_spelling(column):
    data = column([0, 1, True], labels={"healthy": {"column": "x", "positive": 0, "negative": 1}})
    assert data.label("healthy").truth.tolist() == [1, 0, 0]
    with pytest.raises(InputError, match="what to make of '1'"):
        column([1, 2], labels={"x": {"positive": [2]}})


def test_a_value_cannot_be_both_positive_and_negative(column):
    with pytest.raises(InputError, match="more than one"):
        column([1, 0], labels={"x": {"positive": [1], "negative": [0, 1.0]}})


def test_an_unknown_label_lists_the_choices(predictions):
    with pytest.raises(InputError, match="Did you mean 'effusion'"):
        load_dataset(predictions).label("efusion")


def test_matches_finds_any_spelling_or_lists_the_values(column):
    data = column(["1.0", "TRUE", "No Finding"])
    assert data.matches("x", 1).tolist() == [True, True, False]
    assert data.matches("x", "no finding").tolist() == [False, False, True]
    with pytest.raises(InputError, match=r"'TRUE' \(1 row\)"):
        data.matches("x", "Effusion")


def test_values_can_be_excluded_before_they_are_banded(column):
    keys = {"bands": {"x": [40, 60, 900]}, "exclude": {"x": [-1, 999, "refused", "60*"]}}
    data = column(["-1.0", 20, 50, 999, "Refused", 70, ""], groups=["x"], **keys)
    assert names(data) == [None, "under 40", "40 to under 60", None, None, None, "missing"]
    assert data.attribute("x").groups == ("under 40", "40 to under 60", "missing")
    assert sorted(left_out(data).values()) == [1, 3]
    assert not data.info.notes


@pytest.mark.parametrize("key", ["exclude", "merge", "keep"])
def test_a_value_that_matches_nothing_gets_a_note(column, key):
    values = {"exclude": ["c", "Asain"], "merge": {"d": ["c", "Asain"]}, "keep": ["*", "Asain"]}
    data = column(["a", "Asian", "c"], groups=["x"], **{key: {"x": values[key]}})
    assert f"In x, `{key}` lists 'Asain', which matched nothing." in data.info.notes


def test_an_id_that_matches_nothing_stays_out_of_the_note(predictions):
    data = load_dataset(predictions, keep={"patient_id": ["00007", "secret"]})
    assert "In patient_id, `keep` lists 1 value, which matched nothing." in data.info.notes


def test_dicom_ages_are_read_in_years(column):
    data = column(["058Y", "011M", "012M", "003D", "060W", "7", ""], bands={"x": [1, 40]})
    young, middle = "under 1", "1 to under 40"
    assert names(data) == ["40 and over", young, middle, young, middle, middle, "missing"]
    with pytest.raises(InputError, match=r"bands = \{ x = \[40, 60\] \}"):
        column([f"{age:03d}Y" for age in range(20, 81)], groups=["x"])


@pytest.mark.parametrize("check", ["youden_gap", "calibration_gap", "embedding_shift"])
def test_values_in_place_of_a_name_show_the_right_form(check, predictions):
    model = fairtest.load_model(scores="score", embeddings=["score", "age"])
    label = {} if check == "embedding_shift" else {"label": "effusion"}
    for by in (predictions.sex, ["sex", "race"], ("sex", "race"), predictions.sex.to_numpy()):
        with pytest.raises(InputError, match=r'by="sex\*race"'):
            getattr(fairtest, check)(model, predictions, by=by, **label)
    with pytest.raises(InputError, match='label="effusion"'):
        fairtest.tpr_gap(model, predictions, label=predictions.effusion, by="sex")


@pytest.mark.parametrize("edges", [[20240101, 20240108], [1.0000001, 1.0000002]])
def test_bands_whose_edges_are_close_stay_apart(edges):
    table = pd.DataFrame({"day": [edges[0] - 1, *edges]})
    low, high = edges
    assert load_dataset(table, bands={"day": edges}).attribute("day").groups == (
        f"under {low}",
        f"{low} to under {high}",
        f"{high} and over",
    )


def test_the_bands_that_an_error_suggests_cut_the_column():
    with pytest.raises(InputError, match=r"day = \[20240110, 20240120\]"):
        load_dataset(pd.DataFrame({"day": 20240101 + np.arange(28).repeat(2)}), groups=["day"])


def test_intersections_of_values_that_hold_an_ampersand_stay_apart():
    table = pd.DataFrame({"a": ["x & y", "x"], "b": ["z", "y & z"]}).loc[[0, 1, 0, 1]]
    assert load_dataset(table).attribute("a*b").groups == ("'x' & 'y & z'", "'x & y' & 'z'")


@pytest.mark.parametrize("highest", [1, 127, 10**9])
@given(data=st.data())
def test_joint_codes_number_the_distinct_rows_in_order(highest, data):
    key = st.integers(-1, highest)
    rows = data.draw(st.lists(st.tuples(key, key), min_size=1, max_size=40))
    keys = np.array(rows, np.min_scalar_type(-highest)).T
    assert joint_codes(list(keys)).tolist() == [sorted(set(rows)).index(row) for row in rows]
