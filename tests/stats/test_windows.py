import numpy as np
import pytest
from scipy import stats

from fairtest.core.metrics import METRICS
from fairtest.stats.resampling import Resamples
from fairtest.stats.score_binary import bootstrap_binary
from fairtest.stats.score_tallies import Cases
from fairtest.stats.windows import LENGTHS, WindowValues, critical_value, window_tallies


@pytest.mark.parametrize("metric", ["tpr", "youden_j", "ppv"])
def test_each_window_has_the_interval_of_an_audit_of_its_rows(metric):
    rng, rows, looks = np.random.default_rng(0), 3000, 14
    patients, groups = rng.zipf(1.3, rows) % 900, rng.integers(-1, 3, rows)
    truth, period = rng.random(rows) < 0.4, rng.choice([0, 1, 2, 4, 5, 9, 12, 13], rows)
    flagged, resamples = rng.random(rows) < 0.2 + 0.6 * truth, Resamples(900, 200, 0)

    def cases(own):
        return Cases(truth[own], 1.0 * flagged[own], patients[own], groups[own], 3, resamples)

    tallies = window_tallies(cases(slice(None)), flagged, period, looks)
    found = WindowValues.of(METRICS[metric].estimates(tallies), 3)
    assert np.isnan(found.value[8, :2]).all()
    for look, window in [(0, 3), (5, 1), (9, 0), (13, 2), (13, 3)]:
        own = (period <= look) & (period > look - LENGTHS[window])
        audit = METRICS[metric].estimates(bootstrap_binary(cases(own), flagged[own]).groups)
        expected = WindowValues.from_bounds(audit.value, *audit.bounds())
        for part in ("value", "below", "above"):
            assert getattr(found, part)[look, window] == pytest.approx(getattr(expected, part))


def test_the_error_rate_is_shared_among_looks_windows_and_comparisons():
    assert stats.t.sf(critical_value(36, 2), 500) * 36 * 3 * 2 == pytest.approx(0.05)
