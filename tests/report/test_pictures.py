import re
from itertools import combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairtest.core.charts import Chart, Series, histogram, threshold_charts
from fairtest.report import spreadsheets
from fairtest.report.axes import axis_for
from fairtest.report.palette import palette
from fairtest.report.plots import plot
from tests.report.pages import page_of
from tests.report.samples import blocked, failure, finding, harm

numbers = st.floats(-1e6, 1e6).map(lambda value: round(value, 6))


@given(st.lists(numbers, min_size=1), st.sampled_from([0, 0.2]), st.integers(2, 5))
def test_an_axis_holds_its_values_with_a_few_distinct_ticks(values, least_span, steps):
    axis = axis_for(values, least_span=least_span, steps=steps)
    assert all(-1e-6 <= axis.share(value) <= 1 + 1e-6 for value in values)
    assert 2 <= len(axis.ticks) <= steps + 1
    assert len(set(map(axis.label, axis.ticks))) == len(axis.ticks)


def test_a_rates_axis_stays_between_0_and_1():
    assert axis_for([0.99, 1.0], least_span=0.2).end == pytest.approx(1)
    assert axis_for([0.0, 0.01], least_span=0.2).start == 0


def response(y):
    line = Series(name="F", x=[0, 8, 24, 48], y=y)
    return Chart(kind="response", title="", x_label="", y_label="", series=[line])


def test_points_lie_on_the_ticks_of_their_values_and_a_gap_breaks_the_line():
    drawn = plot(response([0.0, 0.2, None, 0.4]))
    x, y = ({label: at for at, label in ticks} for ticks in (drawn.x_ticks, drawn.y_ticks))
    (trace,) = drawn.traces
    assert trace.points == [(x["0"], y["0"]), (x["8"], y["0.2"]), (x["48"], y["0.4"])]
    assert y["0.4"] < y["0"]
    assert trace.line == f"M{x['0']:g} {y['0']:g} {x['8']:g} {y['0.2']:g}"


def test_two_models_responses_share_a_scale():
    flat, steep = response([0.1] * 4), response([0.0, 0.3, 0.6, 1.0])
    assert plot(flat, [steep]).y_ticks == plot(steep, [flat]).y_ticks != plot(flat).y_ticks


@pytest.mark.parametrize(("floor", "allowed"), [(False, (0, 40)), (True, (40, 60))])
def test_the_interval_and_the_limit_are_drawn_to_scale(floor, allowed):
    page = page_of(blocked(failure(higher_is_better=floor)))
    (interval,), (limit,) = page.find("line", "range"), page.find("line", "limit")
    # The axis runs from 0 to 0.25; the interval is 0.13 to 0.21 and the limit 0.10.
    assert (limit["x1"], interval["x1"], interval["x2"]) == ("40.0%", "52.0%", "84.0%")
    (zone,) = page.find("rect", "allowed")
    assert tuple(float(zone.get(key, "0").rstrip("%")) for key in ("x", "width")) == allowed


def test_a_group_keeps_its_style_and_shares_it_with_no_neighbour():
    many = [f"group {n}" for n in range(20)]
    findings = [finding(groups=many), finding(groups=["other", "group 0"]), finding()]
    styles = palette(findings)
    assert len({(styles[name].colour, styles[name].marker) for name in many}) == len(many)
    assert styles["other"].marker != styles["group 0"].marker
    assert styles["other"].dash != styles["group 0"].dash
    assert palette(reversed(findings)) == styles


def test_a_line_does_not_share_its_colour_with_a_group_beside_it():
    line = Series(name="All queries", x=[0, 1], y=[0, 1])
    chart = Chart(kind="response", title="", x_label="", y_label="", series=[line])
    styles = palette([finding(charts=[chart])])
    assert len({styles[name].colour for name in ("F", "M", "All queries")}) == 3


def test_thresholds_stand_evenly_however_they_crowd():
    shares = {"F": [0, 0.25, 0.5, 0.75, 1]}
    misses, _ = threshold_charts([1e-5, 1e-4, 0.001, 0.003, 0.9], shares, shares, {"now": 0.002})
    drawn = plot(misses)
    xs = [x for x, _ in drawn.traces[0].points]
    assert [b - a for a, b in pairwise(xs)] == pytest.approx([xs[1] - xs[0]] * 4)
    assert drawn.lines == [(pytest.approx((xs[2] + xs[3]) / 2, abs=0.1), "now")]


def test_a_histogram_draws_each_groups_shares_as_steps():
    drawn = plot(histogram("Errors", "Years", [0, 5, 10], {"F": [6, 4], "none": [0, 0]}))
    x, y = ({label: at for at, label in ticks} for ticks in (drawn.x_ticks, drawn.y_ticks))
    assert drawn.traces[0].points[:2] == [(x["0"], y["0%"]), (x["0"], y["60%"])]
    assert drawn.traces[0].points[-2:] == [(x["10"], y["40%"]), (x["10"], y["0%"])]
    assert drawn.traces[1].line == ""


def test_many_groups_get_more_than_one_axis():
    page = page_of(blocked(failure("tpr_gap", groups=[f"group {n}" for n in range(12)])))
    assert len(page.find("svg", "scale")) == 2 * len(page.find("figure", "panel"))


def test_periods_are_named_on_their_axis_and_a_level_is_drawn_to_scale():
    months = [f"2026-{month:02}" for month in range(1, 13)]
    line = Series(name="F", x=range(12), y=[0.02] * 11 + [0.1])
    words = {"title": "", "x_label": "", "y_label": ""}
    drawn = plot(
        Chart(kind="response", series=[line], x_names=months, levels={"limit": 0.1}, **words)
    )
    assert [name for _, name in drawn.x_ticks] == ["2026-04", "2026-08", "2026-12"]
    assert drawn.traces[0].points[-1] == (drawn.x_ticks[-1][0], drawn.levels[0][0])


def test_of_many_lines_the_pair_that_matters_is_drawn_and_the_rest_are_in_a_file():
    names = [f"site {n}" for n in range(12)]
    lines = [
        Series(name=f"{a} minus {b}", groups=[a, b], x=[0, 8], y=[0, 0.1])
        for a, b in combinations(names, 2)
    ]
    chart = Chart(kind="response", title="Gap", x_label="Shots", y_label="Gap", series=lines)
    harms = [harm("site 7", "site 3", 0.17, 0.13, 0.21)]
    results = blocked(failure("icl_bias_slope", groups=names, harms=harms, charts=[chart]))
    text = page_of(results).text
    assert "Gap (1 of 66 drawn)" in text
    assert set(re.findall(r"site \d+ minus site \d+", text)) == {"site 3 minus site 7"}
    assert len(spreadsheets.files(results)["curves.csv"].splitlines()) == 1 + 2 * 66


def test_of_many_groups_the_dots_keep_the_pair_and_the_extremes():
    names = [f"site {n}" for n in range(40)]
    harms = [harm("site 21", "site 20", 0.17, 0.13, 0.21)]
    page = page_of(blocked(failure("tpr_gap", groups=names, harms=harms)))
    assert "Sensitivity (TPR) (10 of 40 groups drawn)" in page.text
    assert len(page.find("span", "chief")) == 2
