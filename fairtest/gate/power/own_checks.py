"""Checks that a config names and that only its suite defines. The command loads no suite."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import NoReturn

from fairtest.config import Config
from fairtest.core.check import CHECKS, Check, Form
from fairtest.core.power import NoPowerEstimateError

_NEAR = 0.8
_FORMS: dict[Form, str] = {"gap": "(.+)_gap", "floor": "worst_(.+)", "decline": "(.+)_decline"}


@contextmanager
def own_checks_known(config: Config) -> Iterator[None]:
    """Register each by its name alone. A near miss of a built-in name is still an error."""
    named = [*config.given_limits, *config.gate.require]
    named += [check for rule in config.rules for check in rule.check or ()]
    stems = [_parts(name)[1] for name in CHECKS]
    own = {
        name: form
        for name in named
        for form, stem in [_parts(name)]
        if name not in CHECKS and re.fullmatch(r"[A-Za-z]\w*", name)
        # Without the shared ending, by which fnr_gap would pass for a misspelt fpr_gap.
        if not get_close_matches(stem, stems if form else [*CHECKS, *stems], cutoff=_NEAR)
    }
    try:
        for name, form in own.items():
            Check(name, form=form, power=_in_the_suite)
        config.refuse_unknown_checks()
        yield
    finally:
        for name in own:
            CHECKS.pop(name, None)


def _in_the_suite(_: object) -> NoReturn:
    raise NoPowerEstimateError("Only the suite knows it. Run `pytest suites/ --fairtest-plan`.")


def _parts(check: str) -> tuple[Form | None, str]:
    for form, pattern in _FORMS.items():
        if found := re.fullmatch(pattern, check.casefold()):
            return form, found[1]
    return None, check.casefold()
