"""Does the answer change when a prompt's fixed examples are reordered?"""

import pytest


@pytest.mark.fairness(each="order_sensitivity")
def test_order_sensitivity(fairtest_check, model, dataset, label, limits):
    changed = fairtest_check.run(model, dataset, label=label)
    assert changed.within(limits.order_sensitivity)
