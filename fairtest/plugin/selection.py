"""Which tests make up the audit: their parameters, and those that are left out of this run."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import suppress
from functools import reduce

import pytest

from fairtest.errors import FairtestError
from fairtest.plugin.audit import Audit


def is_gate_test(item: pytest.Item) -> bool:
    """Marked `fairness`, or using fairtest's fixtures: a forgotten mark must not open the gate."""
    marked = item.get_closest_marker("fairness") is not None
    return marked or "fairtest_audit" in getattr(item, "fixturenames", ())


class Selection:
    def __init__(self, audit: Audit) -> None:
        self._audit = audit
        self.is_audit = audit.options.any_given
        self.left_out: dict[str, str] = {}
        """Gate tests that this run does not run, with their outcome."""

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        audit = self._audit
        parameters: dict[str, Callable[[], Iterable[str]]] = {
            "fairtest_model": lambda: audit.model_names,
            "fairtest_label": lambda: audit.config.labels,
            "fairtest_by": lambda: audit.config.dataset.groups,
        }
        for fixture, values in parameters.items():
            if fixture not in metafunc.fixturenames:
                continue
            try:
                names = list(dict.fromkeys(values()))
            except FairtestError as error:
                if audit.options.only_lists:
                    pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)
                return  # the first test raises it again, by the road that all mistakes take
            if names:
                metafunc.parametrize(fixture, names, indirect=True)

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(self) -> Generator[None, object, object]:
        made = yield
        if isinstance(made, list):
            return [node for node in made if self._is_switched_on(node)]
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
        self._leave_out(set(collected) - set(selected), "deselected")
        if self._audit.options.shard:
            others = set(selected) - set(_shard_of(selected, *self._audit.options.shard))
            self._leave_out(others, "other shard")
            items[:] = [item for item in items if item not in others]
            config.hook.pytest_deselected(items=list(others))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._audit.options.is_worker and self.is_audit:
            session.config.workeroutput["fairtest"] = self.left_out  # type: ignore[attr-defined]

    def _leave_out(self, items: set[pytest.Item], outcome: str) -> None:
        self.left_out |= dict.fromkeys(sorted(item.nodeid for item in items), outcome)

    def _is_switched_on(self, item: pytest.Item) -> bool:
        mark = item.get_closest_marker("fairness")
        key = mark.kwargs.get("when") if mark else None
        if key is None:
            return True
        with suppress(FairtestError):  # a broken config is reported by the first test
            try:
                return reduce(getattr, key.split("."), self._audit.config) is not None
            except AttributeError:
                raise pytest.Collector.CollectError(
                    f"{item.nodeid}: when={key!r} is no key of the config. "
                    "Write it as table.key, such as 'limits.auc_gap'."
                ) from None
        return True


def _shard_of(items: Sequence[pytest.Item], part: int, parts: int) -> Sequence[pytest.Item]:
    """Cut by id, so that a plugin which shuffles tests cannot give two machines other cuts."""
    ordered = sorted(items, key=lambda item: item.nodeid)
    return ordered[len(ordered) * (part - 1) // parts : len(ordered) * part // parts]
