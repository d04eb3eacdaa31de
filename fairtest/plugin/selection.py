"""Which tests make up the audit: their parameters, and those that are left out of this run."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from fairtest.core.errors import FairtestError
from fairtest.plugin.audit import Audit

if TYPE_CHECKING:
    from fairtest.core.measurement import Scope

PARAMETERS = tuple(f"fairtest_{x}" for x in ("check", "model", "label", "by", "previous", "swap"))
Row = tuple[str | None, ...]
"""One value for each of the PARAMETERS."""


@dataclass
class LeftOutTests:
    """The gate tests that this run does not run."""

    outcomes: dict[str, str] = field(default_factory=dict)
    uncounted: bool = False
    """True if there may be more, which were never collected."""


def is_gate_test(item: pytest.Item) -> bool:
    """Marked `fairness`, or using fairtest's fixtures: a forgotten mark must not open the gate."""
    marked = item.get_closest_marker("fairness") is not None
    return marked or "fairtest_audit" in getattr(item, "fixturenames", ())


def has_gate_tests(file: Path) -> bool:
    """For a file that was not collected, or could not be."""
    with suppress(OSError):
        source = file.read_bytes()
        return b"mark.fairness" in source or b"fairtest" in source
    return False


def scope_of(item: pytest.Item) -> Scope:
    """What a test is about, as far as its name and its parameters say."""
    from fairtest.core.measurement import Scope

    parameters = getattr(getattr(item, "callspec", None), "params", {})
    check, model, label, by, previous, swap = map(parameters.get, PARAMETERS)
    return Scope(
        check or item.name.partition("[")[0].removeprefix("test_"),
        model,
        label,
        by or swap,
        previous,
    )


class Selection:
    def __init__(self, audit: Audit) -> None:
        self._audit = audit
        self._made: list[pytest.Item] = []
        self._files_read: set[Path] = set()
        self.is_audit = audit.options.any_given
        self.left_out = LeftOutTests()

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        asked = [fixture for fixture in PARAMETERS if fixture in metafunc.fixturenames]
        mark = metafunc.definition.get_closest_marker("fairness")
        try:
            if "fairtest_check" in asked:
                rows = list(self._planned_rows(mark))
            else:
                rows = list(
                    product(*(self._values(f) if f in asked else [None] for f in PARAMETERS))
                )
                asked = [f for f in asked if rows[0][PARAMETERS.index(f)] is not None]
        except FairtestError as error:
            if self._audit.options.only_lists:
                pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)
            return  # the first test raises it again, by the road that all mistakes take
        cases = list(dict.fromkeys(tuple(row[PARAMETERS.index(f)] for f in asked) for row in rows))
        if asked and cases:
            # The only previous release needs no naming.
            is_only = len(self._audit.config.gate.previous) == 1
            shown = [i for i, f in enumerate(asked) if not (is_only and f == "fairtest_previous")]
            ids = ["-".join(filter(None, (case[i] for i in shown))) for case in cases]
            metafunc.parametrize(asked, cases, indirect=True, ids=ids)

    def _values(self, fixture: str) -> Sequence[str | None]:
        if fixture == "fairtest_model":
            return self._audit.model_names
        config = self._audit.config
        names = {"fairtest_label": list(config.labels), "fairtest_swap": list(config.swaps)}
        names["fairtest_previous"] = config.gate.previous
        return list(dict.fromkeys(names.get(fixture, config.dataset.groups))) or [None]

    def _planned_rows(self, mark: pytest.Mark | None) -> Iterator[Row]:
        from fairtest.core.check import CHECKS

        asked = mark.kwargs if mark else {}
        return (
            (*each.scope, None)
            for check in list(CHECKS.values())
            if asked.get("each", "") in (check.form, check.name)
            if check.name != asked.get("besides")
            for each in self._audit.planned(check)
            # A user's own test may name the limit of a user's own metric.
            if each.limit is not None or check.builtin
        )

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(
        self, collector: pytest.Collector
    ) -> Generator[None, object, object]:
        made = yield
        self._files_read.add(collector.path)
        if isinstance(made, list):
            made = [node for node in made if self._is_switched_on(node)]
            # Here, since test ids and --last-failed drop tests before any other hook sees them.
            self._made += filter(is_gate_test, made)
        return made

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None]:
        collected = [item for item in items if is_gate_test(item)]
        yield
        selected = [item for item in items if is_gate_test(item)]
        # `-m "not fairness"` is a run of other tests; a -k that leaves nothing is an empty audit.
        self.is_audit |= bool(selected or (collected and not items))
        if not self.is_audit:
            return
        typed = [str(argument) for argument in config.invocation_params.args]
        if config.option.collectonly and not any(re.match("--co($|llect)", x) for x in typed):
            raise pytest.UsageError(
                "--collect-only comes from PYTEST_ADDOPTS or `addopts`, so the audit would exit 0 "
                "with nothing measured. Remove it there, or type it in the command."
            )
        every = {item.nodeid for item in (*self._made, *collected)}
        self._leave_out(every - {item.nodeid for item in selected}, "deselected")
        self.left_out.uncounted = _picks_tests(config) or self._has_unread_suite(selected)
        if self._audit.options.partial:  # The other files may be in another folder.
            self.left_out.uncounted |= any(name.endswith(".py") for name in config.args)
        if self._audit.options.shard:
            others = set(selected) - set(_shard_of(selected, *self._audit.options.shard))
            self._leave_out({item.nodeid for item in others}, "other shard")
            items[:] = [item for item in items if item not in others]
            config.hook.pytest_deselected(items=list(others))

    def _leave_out(self, tests: set[str], outcome: str) -> None:
        self.left_out.outcomes |= dict.fromkeys(sorted(tests), outcome)

    def _has_unread_suite(self, selected: list[pytest.Item]) -> bool:
        folders = {item.path.parent for item in selected}
        unread = {
            path for folder in folders for path in folder.glob("test_*.py")
        } - self._files_read
        return any(map(has_gate_tests, unread))

    def _is_switched_on(self, item: pytest.Item) -> bool:
        mark = item.get_closest_marker("fairness")
        key = mark.kwargs.get("when") if mark else None
        keys = key if isinstance(key, list) else [key]
        with suppress(FairtestError):  # a broken config is reported by the first test
            if "fairtest_check" in getattr(item, "fixturenames", ()):
                return next(self._planned_rows(mark), None) is not None
            try:
                return key is None or any(self._has(str(each), item) for each in keys)
            except AttributeError:
                raise pytest.Collector.CollectError(
                    f"{item.nodeid}: when={key!r} is no key of the config. "
                    "Write it as table.key, such as 'limits.auc_gap'."
                ) from None
        return True

    def _has(self, key: str, item: pytest.Item) -> bool:
        """A rule may give a check its limit for some findings only."""
        from fairtest.core.check import CHECKS

        table, _, check = key.partition(".")
        if self._audit.config.has(key) or table != "limits":
            return self._audit.config.has(key)
        scope = scope_of(item)._replace(check=check)
        planned = self._audit.planned(CHECKS[check])
        return any(each.limit is not None and scope.meets(each.scope) for each in planned)


def _picks_tests(config: pytest.Config) -> bool:
    cache = getattr(config, "cache", None)
    last_failed = config.getoption("lf", False) and cache and cache.get("cache/lastfailed", None)
    return bool(last_failed) or any("::" in argument for argument in config.args)


def _shard_of(items: Sequence[pytest.Item], part: int, parts: int) -> Sequence[pytest.Item]:
    """Cut by id, so that a plugin which shuffles tests cannot give two machines other cuts."""
    ordered = sorted(items, key=lambda item: item.nodeid)
    return ordered[len(ordered) * (part - 1) // parts : len(ordered) * part // parts]
